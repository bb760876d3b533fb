"""Finding the known category that a cell means. The exported guards use the same tables."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from domcon_app.data.reading.cells import EXACT, GAP_WORDS, GAPS, TRUTHS
from domcon_app.data.schema import Feature, number_in, number_text

Key = TypeVar("Key")
Stem = Callable[[str], str]
"""What two spellings of one category have in common."""


def plain_stem(value: str) -> str:
    return " ".join(value.casefold().split())


def class_stem(value: str) -> str:
    """Some files end each line, and so each class, with a full stop."""
    return plain_stem(value).removesuffix(".")


def case_matters(values: Sequence[str]) -> bool:
    """Whether the values are flags or letters, such as ShR and SHR, and not words retyped."""
    alike: dict[str, set[str]] = {}
    for value in values:
        alike.setdefault(value.casefold(), set()).add(value)
    return any(
        (len(stem) == 1 and len(alike) > 4)
        or not all(f in (stem, stem.upper(), stem.title(), stem.capitalize()) for f in forms)
        for stem, forms in alike.items()
        if len(forms) > 1
    )


@dataclass(frozen=True)
class CategoryMatcher:
    values: frozenset[str]
    by_number: Mapping[float, str]
    """The values that spell a number which no other does. True and False spell 1 and 0."""
    by_stem: Mapping[str, str]
    all_numbers: bool
    """Every value is written in digits, so that words such as NA mark a gap."""
    has_infinite: bool
    stem: Stem

    @classmethod
    def of(cls, feature: Feature, stem: Stem = plain_stem) -> "CategoryMatcher":
        values = feature.values
        sizes = [(TRUTHS.get(value.lower(), number_in(value)), value) for value in values]
        return cls(
            frozenset(values),
            _unambiguous((size, value) for size, value in sizes if abs(size) < EXACT),
            {} if case_matters(values) else _unambiguous((stem(value), value) for value in values),
            not any(math.isnan(number_in(value)) for value in values),
            feature.has_infinite,
            stem,
        )

    def value(self, text: str, number: float) -> str | None:
        """None for a gap. `text` has no padding, and `number` is what it spells, or NaN."""
        if text in self.values:
            return text
        marks_a_gap = text.lower() in GAP_WORDS or (self.has_infinite and math.isinf(number))
        if text in GAPS or (self.all_numbers and marks_a_gap):
            return None
        number = TRUTHS.get(text.lower(), number)
        plain = number_text(number) if self.all_numbers and abs(number) < EXACT else text
        return self.by_number.get(number) or self.by_stem.get(self.stem(plain)) or plain


def _unambiguous(pairs: Iterable[tuple[Key, str]]) -> dict[Key, str]:
    pairs = list(pairs)
    uses = Counter(key for key, _ in pairs)
    return {key: value for key, value in pairs if uses[key] == 1}
