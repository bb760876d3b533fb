"""TabularBench's metadata table, read as limits: feature, type, mutable, min and max."""

import csv
import io
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from domcon_app.adversary.threat import Limit, Threat, category_numbers
from domcon_app.common.errors import DomconError
from domcon_app.common.files import read_text
from domcon_app.common.wording import listed
from domcon_app.data.schema import Feature, Schema

LAYOUT = "feature, type, mutable, min, max"
MUTABLE = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
# TabularBench writes "dynamic" for a bound that it takes from the row in hand.
NO_BOUND = ("", "nan", "dynamic")

Line = dict[str, str]


def read_metadata(
    path: str | Path, schema: Schema, threat: Threat = Threat()
) -> tuple[Threat, tuple[str, ...]]:
    """`threat` with the file's locks and bounds, and notices of what did not fit the table.
    A direction or a largest change that `threat` gives a mutable feature stays."""
    lines = _lines(path)
    limits, used, unlisted, fractional, partly = [], {schema.label}, [], [], []
    for feature in schema.features:
        names = [name for name in (feature.name, *feature.one_hot) if name.strip() in lines]
        own = [lines[name.strip()] for name in names]
        used.update(name.strip() for name in names)
        if not own:
            unlisted.append(feature.name)
            continue
        limit, mutable = threat.limit(feature.name), [_mutable(path, line) for line in own]
        if not all(mutable):
            limit = replace(limit, direction="fixed")
            partly += [feature.name] * any(mutable)
        limits.append(_bounded(path, limit, feature, own[0]) if feature.name in names else limit)
        fractional += [feature.name] * (own[0].get("type") == "int" and feature.kind == "real")
    if not limits:
        raise DomconError(
            f"{path} lists none of the table's features. It lists {listed(list(lines))}; "
            f"the table has {listed(schema.names)}."
        )
    remarks = {
        "lists these, which are not features of the table": [n for n in lines if n not in used],
        "does not list these features, so their limits stay as they were": unlisted,
        "calls these features whole, but the table has fractions in them": fractional,
        "locks some of the columns of these categories, so all are locked": partly,
    }
    notices = (f"{Path(path).name} {text}: {listed(own)}." for text, own in remarks.items() if own)
    return threat.with_limits(*limits), tuple(notices)


def _lines(path: str | Path) -> dict[str, Line]:
    """By feature, each line's cells under the names of their columns."""
    text = (read_text(path) or "").strip()
    separator = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error as error:
        raise DomconError(f"{path} is not a CSV file: {error}.") from error
    header = [cell.strip().lower() for cell in rows[0]] if rows else []
    for needed in ("feature", "mutable"):
        if needed not in header:
            raise DomconError(f'{path} has no column "{needed}". Its first line must be: {LAYOUT}.')
    lines = []
    for number, row in enumerate(rows[1:], 2):
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise DomconError(f"Line {number} of {path} has more cells than there are columns.")
        if any(cells):
            lines.append(dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)))
    if not lines:
        raise DomconError(f"{path} lists no features.")
    for name, count in Counter(line["feature"] for line in lines).items():
        if count > 1:
            raise DomconError(f'{path} lists "{name}" {count} times. Keep one of the lines.')
    return {line["feature"]: line for line in lines}


def _mutable(path: str | Path, line: Line) -> bool:
    if (word := line["mutable"].lower()) not in MUTABLE:
        raise DomconError(
            f'In {path}, "mutable" of "{line["feature"]}" is "{line["mutable"]}". '
            "It must be True or False."
        )
    return MUTABLE[word]


def _bounded(path: str | Path, limit: Limit, feature: Feature, line: Line) -> Limit:
    """For categories that are words, the file's bounds are on codes that only it knows."""
    if not feature.categorical or category_numbers(feature) is not None:
        low, high = _bound(path, line, "min", -math.inf), _bound(path, line, "max", math.inf)
        return replace(
            limit, low=limit.low if low is None else low, high=limit.high if high is None else high
        )
    return limit


def _bound(path: str | Path, line: Line, column: str, endless: float) -> float | None:
    text = line.get(column, "")
    if text.lower() in NO_BOUND:
        return None
    # A comma may be a decimal mark, but in 1,000 it may as well part the thousands.
    plain = text if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text) else text.replace(",", ".")
    try:
        number = float(plain)
    except ValueError:
        raise DomconError(
            f'In {path}, "{column}" of "{line["feature"]}" is "{text}", not a plain number.'
        ) from None
    return None if number == endless else number
