"""One column as a file holds it, before anything is decided about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
# From here on a float cannot hold every whole number.
EXACT = 2.0**53

# These mark a gap in any column.
GAPS = ("", "?", "NaN", "nan", "\\N", "#N/A", "<NA>")
# These do so only among numbers, in any letter case: NA is also a region, and None an answer.
GAP_WORDS = frozenset(
    {gap.lower() for gap in GAPS}
    | {"na", "n/a", "n.a.", "null", "none", "nil", "missing", "unknown", "-nan", "(blank)"}
    | {"-", "--", "–", "—", ".", ".."}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Longer ones are hashes and addresses, which a float cannot hold.
HEXADECIMAL = r"^0[xX][0-9a-fA-F]{1,13}$"
TRUTHS = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True, eq=False)
class Cells:
    """Each cell is a number, a text or empty. At least one of `numbers` and `codes` is given."""

    numbers: np.ndarray | None = None
    """[row]: NaN unless the cell came as a number."""
    codes: np.ndarray | None = None
    """[row]: the cell's position in `texts`, or -1."""
    texts: pa.Array = field(default_factory=lambda: pa.array([], TEXT))
    """Each is used by some row, and may be listed more than once."""
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    """[text]: the number that it spells, or NaN. Empty until `spelling` has read the texts."""

    @classmethod
    def empty(cls, rows: int) -> "Cells":
        return cls(np.full(rows, np.nan))

    @classmethod
    def of(cls, array: pa.Array) -> "Cells":
        """From floats, texts, or texts that are coded already."""
        if pa.types.is_floating(array.type):
            return cls(array.to_numpy(zero_copy_only=False))
        coded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
        codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
        return cls(None, codes.to_numpy(), coded.dictionary.cast(TEXT))

    @classmethod
    def join(cls, pieces: Sequence["Cells"]) -> "Cells":
        if len(pieces) == 1:
            return pieces[0]
        ends = np.cumsum([len(piece) for piece in pieces])
        numbers = codes = None
        if any(piece.numbers is not None for piece in pieces):
            numbers = np.empty(ends[-1])
            for piece, end in zip(pieces, ends, strict=True):
                numbers[end - len(piece) : end] = np.nan if piece.numbers is None else piece.numbers
        if any(piece.codes is not None for piece in pieces):
            codes, offset = np.full(ends[-1], -1, np.int32), 0
            for piece, end in zip(pieces, ends, strict=True):
                if piece.codes is not None:
                    own = codes[end - len(piece) : end]
                    np.add(piece.codes, offset, out=own)
                    own[piece.codes < 0] = -1
                    offset += len(piece.texts)
        texts = pa.concat_arrays([piece.texts for piece in pieces])
        return cls(numbers, codes, texts, np.concatenate([piece.values for piece in pieces]))

    def __len__(self) -> int:
        return next(len(part) for part in (self.numbers, self.codes) if part is not None)

    def take(self, index: np.ndarray) -> "Cells":
        numbers = None if self.numbers is None else self.numbers[index]
        if self.codes is None:
            return Cells(numbers)
        codes = self.codes[index]
        used = np.zeros(len(self.texts) + 1, dtype=bool)
        used[codes] = True
        used = used[:-1]
        renumbered = np.append(np.cumsum(used) - 1, -1).astype(np.int32)
        values = self.values[used] if self.values.size else self.values
        return Cells(numbers, renumbered[codes], self.texts.filter(used), values)

    def by_row(self, per_text: np.ndarray, otherwise: float) -> np.ndarray:
        """[row]: what `per_text` says of the cell's text."""
        if self.codes is None:
            return np.full(len(self), otherwise, per_text.dtype)
        return np.append(per_text, np.array(otherwise, per_text.dtype)).take(self.codes)

    @cached_property
    def floats(self) -> np.ndarray:
        """[row]: the number that the cell is or spells, or NaN."""
        if self.numbers is None:
            return self.by_row(self.values, np.nan)
        if not len(self.texts):
            return self.numbers
        return np.where(np.isnan(self.numbers), self.by_row(self.values, np.nan), self.numbers)

    def with_truths(self) -> "Cells":
        """With True and False read as 1 and 0."""
        if not self.is_word.any():
            return self
        lower = pc.utf8_lower(self.texts)
        spelt = [among(lower, [word]) for word in TRUTHS]
        return replace(self, values=np.select(spelt, list(TRUTHS.values()), self.values))

    @cached_property
    def is_word(self) -> np.ndarray:
        """[text]: it is neither a number nor a way to mark a missing one."""
        return np.isnan(self.values) & ~among(pc.utf8_lower(self.texts), GAP_WORDS)

    @cached_property
    def has_numbers(self) -> bool:
        typed = self.numbers is not None and not np.isnan(self.numbers).all()
        return typed or not np.isnan(self.values).all()

    @property
    def blank(self) -> bool:
        return not self.has_numbers and bool(among(self.texts, GAPS).all())

    @cached_property
    def is_huge(self) -> np.ndarray:
        """[text]: it is a whole number with more digits than a float keeps."""
        huge = np.abs(self.values) >= EXACT
        return huge & matches(self.texts, r"^[+-]?\d+$") if huge.any() else huge

    @cached_property
    def is_padded(self) -> np.ndarray:
        """[text]: it is digits with a zero in front, like a postcode."""
        return matches(self.texts, r"^0\d+$")


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    if not len(texts):
        return np.zeros(0, dtype=bool)
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def among(texts: pa.Array, listed: Sequence[str] | frozenset[str]) -> np.ndarray:
    return pc.is_in(texts, pa.array(list(listed), TEXT)).to_numpy(zero_copy_only=False)
