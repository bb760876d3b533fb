"""Where a table comes from, and the user's say in how it is read."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Feature, Kind, number_in

Role = Literal["feature", "label", "ignored"]


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left as None or empty is worked out from the file."""

    label: str | None = None
    """A column's name, or its position from 1."""
    no_label: bool = False
    features: tuple[str, ...] = ()
    separator: str | None = None
    header_row: int | None = None
    """The line of the column names, from 1; 0 when there is none."""
    decimal: str | None = None
    sheet: str | None = None
    kinds: tuple[tuple[str, Kind], ...] = ()
    roles: tuple[tuple[str, Role], ...] = ()
    unknown: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """By column: the numbers that are codes for "unknown". None listed makes all amounts."""
    guess_unknown: bool = True
    """Whether such codes are looked for in the other columns."""
    known: tuple[Feature, ...] = ()
    """A theory's features. Their columns are found, and their cells spelt, as `check` does it."""
    known_columns: tuple[str, ...] = ()
    """The columns of that theory's table, in order, for a file that has no header."""

    @property
    def names_label(self) -> bool:
        """The user has said which column is the label."""
        return self.label is not None or "label" in dict(self.roles).values()

    def with_kinds(self, kinds: Iterable[tuple[str, Kind]]) -> "ReadOptions":
        return replace(self, kinds=(*self.kinds, *kinds))


@dataclass(frozen=True)
class Source:
    files: tuple[str, ...]
    """Paths read as one table, or one name from the catalogue."""
    test_file: str | None = None
    options: ReadOptions = ReadOptions()


def codes_from(text: str) -> tuple[float, ...]:
    """Codes for "unknown" as a user lists them: "-9999, 99999999", or "none"."""
    words = [] if text.strip().lower() == "none" else re.findall(r"[^\s,;]+", text)
    if wrong := [word for word in words if not math.isfinite(number_in(word))]:
        raise DomconError(f'A code for unknown must be a number, not "{wrong[0]}".')
    return tuple(dict.fromkeys(map(number_in, words)))
