"""What the columns of a table are.

Rows travel as one float64 matrix in a schema's order: numbers in real units, a category as its
position in `Feature.values`, and NaN for a missing cell.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import listed

Kind = Literal["categorical", "integer", "real"]

# A column of unrounded floats is taken to be recorded to this many digits of its largest value.
SIGNIFICANT_DIGITS = 10

# A gap that stands for a code carries the code's position in the NaN's spare bits. So it stays with
# the cell through every copy of a row, and to all other code it is a gap like any other.
MOST_CODES = 15
_NAN_BITS, _MARK_SHIFT = 0x7FF8 << 48, 44

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Edge(NamedTuple):
    """A cut in the number line, just after `value` or just before it. Edges sort along the line."""

    value: float
    after: bool

    @property
    def threshold(self) -> float:
        """The least float that lies above the cut."""
        return math.nextafter(self.value, math.inf) if self.after else self.value


BOTTOM = Edge(-math.inf, False)
TOP = Edge(math.inf, True)


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def number_in(text: str) -> float:
    """The number that a category spells, or NaN."""
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """Categories as a feature lists them: numbers by size, and then the words."""

    def place(value: str) -> tuple[float, str]:
        return (math.inf if math.isnan(number := number_in(value)) else number), value

    return tuple(sorted(set(values), key=place))


def decimals_of(numbers: np.ndarray) -> int:
    """How many decimals these finite numbers are recorded to."""
    largest = float(max(numbers.max(initial=0), -numbers.min(initial=0)))
    most = max(1, SIGNIFICANT_DIGITS - math.ceil(math.log10(largest))) if largest else 0
    decimals = 0
    # A slice at a time stays in the cache, and all but the first are rounded about once.
    for rest in np.array_split(numbers, 1 + len(numbers) // 20_000):
        while decimals < most and (rest := rest[np.round(rest, decimals) != rest]).size:
            decimals += 1
    return decimals


def _marked_gap(position: int) -> np.float64:
    """A NaN that tells which of a feature's codes it stands for."""
    return np.uint64(_NAN_BITS | (position + 1) << _MARK_SHIFT).view(np.float64)


def _present(column: np.ndarray) -> np.ndarray:
    missing = np.isnan(column)
    return column[~missing] if missing.any() else column


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    values: tuple[str, ...] = ()
    """The categories, sorted; those that are numbers by size, and spelt by `number_text`."""
    low: float = 0.0
    high: float = 0.0
    decimals: int = 0
    """A changed number is rounded to this, so that it looks like the column's others."""
    has_missing: bool = False
    edges: tuple[Edge, ...] = ()
    """The cuts between a numeric feature's bins, once a learner has chosen them."""
    one_hot: tuple[str, ...] = ()
    """If the file spreads this feature over 0/1 columns: the columns of the first `values`."""
    protected: bool = False
    typical: float = 0.0
    """About the median of a numeric feature: a gap that must be filled gets a value near it."""
    unknown: tuple[float, ...] = ()
    """The numbers that the file writes for "unknown", such as 99999999. In rows they are gaps."""
    has_blanks: bool = False
    """Beside such codes, it has cells that are really empty."""
    has_infinite: bool = False
    """Some of its gaps are infinite in the file, so a later row may be too."""
    percent: bool = False
    """The file writes 0.12 as 12%."""

    @classmethod
    def of_numbers(cls, name: str, column: np.ndarray) -> "Feature":
        present = _present(column)
        decimals, some = decimals_of(present), np.sort(present[:: 1 + len(present) // 10_000])
        typical = float(some[len(some) // 2]) + 0.0 if some.size else 0.0
        kind: Kind = "real" if decimals else "integer"
        return cls(name, kind, decimals=decimals, typical=typical).seen_in(column)

    def seen_in(self, column: np.ndarray) -> "Feature":
        """This feature with the range and gaps of `column`. Category codes stay as they are."""
        present = _present(column)
        feature = replace(self, has_missing=present.size < column.size)
        if self.categorical or not present.size:
            return feature
        return replace(feature, low=float(present.min()), high=float(present.max()))

    def widened(self, other: "Feature") -> "Feature":
        """This feature with room for the range, decimals and gaps of `other` too."""
        return replace(
            self,
            kind="real" if other.kind == "real" else self.kind,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            decimals=max(self.decimals, other.decimals),
            has_missing=self.has_missing or other.has_missing,
            has_blanks=self.has_blanks or other.has_blanks,
            has_infinite=self.has_infinite or other.has_infinite,
        )

    def without_codes(self, column: np.ndarray) -> np.ndarray:
        """With a gap for each code for "unknown"."""
        for position, code in enumerate(self.unknown):
            column = np.where(column == code, _marked_gap(position), column)
        return column

    def with_codes(self, column: np.ndarray) -> np.ndarray:
        """As the file has it. A plain gap is the first code, unless the file has empty cells."""
        if not self.unknown:
            return column
        column = np.asarray(column, dtype=np.float64)
        marks = np.where(np.isnan(column), column.view(np.uint64) >> _MARK_SHIFT & MOST_CODES, 0)
        codes = np.full(MOST_CODES + 1, np.nan if self.has_blanks else self.unknown[0])
        codes[1 : len(self.unknown) + 1] = self.unknown
        return np.where(np.isnan(column), codes[marks.astype(np.intp)], column)

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def file_columns(self) -> tuple[str, ...]:
        """The names of the columns that hold this feature in a file."""
        return self.one_hot or (self.name,)

    @property
    def constant(self) -> bool:
        return len(self.values) < 2 if self.categorical else self.low == self.high

    @cached_property
    def numbers(self) -> np.ndarray:
        """By code, the number that a category spells; NaN for a word, and last for a gap."""
        return np.array([*map(number_in, self.values), math.nan])

    @property
    def has_arithmetic(self) -> bool:
        """It holds numbers, or categories that all spell one, such as a term of 36 or 60 months."""
        return not np.isnan(self.numbers[:-1]).any()

    @property
    def step(self) -> float:
        """The least change that the column can record."""
        return 10.0**-self.decimals

    @property
    def span(self) -> float:
        """The length that scaled distances call 1."""
        return 1.0 if self.categorical else (self.high - self.low) or 1.0

    def round_up(self, numbers: np.ndarray) -> np.ndarray:
        """The least recordable numbers that are at least `numbers`."""
        near = np.round(numbers, self.decimals)
        return np.where(near < numbers, np.round(near + self.step, self.decimals), near) + 0.0

    def round_down(self, numbers: np.ndarray) -> np.ndarray:
        return 0.0 - self.round_up(-numbers)

    def last_below(self, cuts: np.ndarray) -> np.ndarray:
        """The greatest recordable numbers that are less than `cuts`."""
        return self.round_down(np.nextafter(cuts, -np.inf))

    def text(self, cell: float) -> str:
        """A cell as the user knows it; empty when it is missing."""
        if math.isnan(cell):
            code = float(self.with_codes(np.array(cell)))
            return "" if math.isnan(code) else number_text(code)
        return self.values[int(cell)] if self.categorical else number_text(cell)


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    label: str | None = None
    classes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([feature.categorical for feature in self.features], dtype=bool)

    @cached_property
    def spans(self) -> np.ndarray:
        return np.array([feature.span for feature in self.features])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def with_codes(self, rows: np.ndarray) -> np.ndarray:
        """The rows with their codes for "unknown" put back, as a user's own model knows them."""
        coded = [at for at, feature in enumerate(self.features) if feature.unknown]
        rows = np.array(rows, dtype=np.float64) if coded else rows
        for at in coded:
            rows[..., at] = self.features[at].with_codes(rows[..., at])
        return rows

    def narrowed(self, rows: np.ndarray, names: Iterable[str]) -> tuple["Schema", np.ndarray]:
        """Only these features, and a copy of their columns."""
        positions = [self.index(name) for name in names]
        return Schema(tuple(self.features[at] for at in positions)), rows.T[positions].T

    def index(self, name: str) -> int:
        if name not in self._positions:
            shown = listed(self.names, 12)
            raise DomconError(f'There is no feature "{name}". The features are: {shown}.')
        return self._positions[name]

    def __getitem__(self, name: str) -> Feature:
        return self.features[self.index(name)]

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __len__(self) -> int:
        return len(self.features)
