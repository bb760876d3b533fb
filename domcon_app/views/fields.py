"""Numbers and lists of names as they are typed into a field, and as they are shown there."""

import csv
import math
from collections.abc import Sequence

from domcon_app.common.errors import DomconError
from domcon_app.data.schema import number_in, number_text


def typed_number(text: str) -> float | None:
    """None for an empty field."""
    if not (text := text.strip()):
        return None
    if not math.isfinite(number := number_in(text)):
        raise DomconError(f'"{text}" is not a number. Write it like 2.5 or 1000, with no commas.')
    return number


def typed_count(text: str, least: int = 0) -> int | None:
    if (number := typed_number(text)) is None:
        return None
    if number % 1 or number < least:
        raise DomconError(f'"{text.strip()}" is not a whole number from {least} up.')
    return int(number)


def typed_share(text: str) -> float | None:
    """Of a percentage."""
    if (number := typed_number(text.strip().removesuffix("%"))) is None:
        return None
    if number < 0:
        raise DomconError(f'"{text.strip()}" is not a percentage from 0 up.')
    return round(number / 100, 12)


def field_text(number: float | None) -> str:
    return "" if number is None else number_text(number)


def share_text(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.10g}%"


def names_in(text: str) -> tuple[str, ...]:
    """Names with commas between, as in the first line of a CSV file."""
    names = next(csv.reader([" ".join(text.splitlines()).strip()], skipinitialspace=True), [])
    return tuple(name.strip() for name in names)


def names_text(names: Sequence[str]) -> str:
    quoted = ('"' + name.replace('"', '""') + '"' if {*name} & {*',"'} else name for name in names)
    return ", ".join(quoted)
