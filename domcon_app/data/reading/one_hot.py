"""A category that the file spreads over columns of 0 and 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from domcon_app.common.wording import numbered
from domcon_app.data.dataset import Notice
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.coding import Coded, with_values
from domcon_app.data.reading.spelling import SAMPLE
from domcon_app.data.schema import Feature, in_order

JOINS = "_=:.- "
NOT_ONE = "(not exactly one)"
# Columns with nothing in common but their sum need this many rows to show that it is no chance.
UNNAMED_ROWS = 30


def bits(cells: Cells) -> np.ndarray:
    """[row]: the cell's number, with True and False as 1 and 0, and any other word as 2."""
    cells = cells.with_truths()
    if not cells.is_word.any():
        return cells.floats
    return np.where(cells.by_row(cells.is_word, False), 2, cells.floats)


def find_groups(columns: Mapping[str, Cells], taken: Sequence[str]) -> list[Coded]:
    """The sets of columns of which each row sets exactly one. No set gets a `taken` name."""
    flags = {name: flag for name, cells in columns.items() if (flag := _flags(cells)) is not None}
    stems: dict[str, list[str]] = {}
    for name in flags:
        for stem in _stems(name):
            stems.setdefault(stem, []).append(name)
    groups: list[Coded] = []

    def add(names: list[str]) -> None:
        used = [*taken, *(group.feature.name for group in groups)]
        groups.append(_group(names, [flags.pop(name) for name in names], used))

    for stem in sorted(stems, key=len):
        names = [name for name in stems[stem] if name in flags]
        if len(names) > 1 and _run([flags[name] for name in names]) == len(names):
            add(names)
    order = list(flags)
    for start, name in enumerate(order):
        if name in flags and flags[name].max() == 1:
            names = order[start : start + _run([flags.get(one) for one in order[start:]])]
            telling = len(names) > 2 or (len(names) == 2 and _stem(names))
            if telling and len(flags[name]) >= UNNAMED_ROWS:
                add(names)
    return groups


def group_of(name: str, columns: Mapping[str, Cells]) -> Feature | None:
    """The set of like-named columns that this one belongs to."""
    kin = {own: cells for own, cells in columns.items() if _stem([name, own])}
    groups = (group.feature for group in find_groups(kin, list(columns)))
    return next((group for group in groups if name in group.one_hot), None)


def _flags(cells: Cells) -> np.ndarray | None:
    """[row]: 0, 1, or -1 for a gap; None if the column holds anything else."""
    head = np.arange(min(len(cells), SAMPLE))
    if len(cells.texts) > SAMPLE or not _is_binary(bits(cells.take(head))):
        return None
    column = bits(cells)
    return np.nan_to_num(column, nan=-1).astype(np.int8) if _is_binary(column) else None


def _is_binary(column: np.ndarray) -> bool:
    return bool(((column == 0) | (column == 1) | np.isnan(column)).all())


def _run(flags: Sequence[np.ndarray | None]) -> int:
    """How many of the first columns, at most, set exactly one in each row that has no gap."""
    if flags[0] is None:
        return 0
    gaps = flags[0] < 0
    covered, used, length = gaps.copy(), 0, 0
    for count, flag in enumerate(flags, 1):
        if flag is None or ((flag < 0) != gaps).any() or (covered & (flag > 0)).any():
            break
        covered |= flag > 0
        used += int(flag.max() > 0)
        if covered.all() and used > 1:
            length = count
    return length


def _stem(names: Sequence[str]) -> str:
    """What the names start with, up to the last joining character."""
    shared = (stem for stem in _stems(names[0]) if all(stem in _stems(name) for name in names))
    return max(shared, key=len, default="")


def _stems(name: str) -> list[str]:
    return [name[: at + 1] for at in range(1, len(name) - 1) if name[at] in JOINS]


def _group(names: list[str], flags: list[np.ndarray], used: list[str]) -> Coded:
    stem = _stem(names)
    by_value = {name[len(stem) :]: (name, flag) for name, flag in zip(names, flags, strict=True)}
    values = in_order(by_value)
    column = np.full(len(flags[0]), np.nan)
    for code, value in enumerate(values):
        column[by_value[value][1] > 0] = code
    name = stem.rstrip(JOINS) or f"{names[0]} to {names[-1]}"
    while name in used:
        name += " (one-hot)"
    own = tuple(by_value[value][0] for value in values)
    text = f'The {len(names)} columns "{names[0]}" to "{names[-1]}" are one category, "{name}".'
    feature = Feature(name, "categorical", values, one_hot=own).seen_in(column)
    return Coded(feature, column, (Notice("one-hot", text, name),))


def as_known_group(known: Feature, columns: Mapping[str, Cells], rows: np.ndarray) -> Coded:
    """A column that is absent is all 0. A row that does not set exactly one has a new category."""
    column, total = np.full(len(rows), np.nan), np.zeros(len(rows))
    filled = np.zeros(len(rows), dtype=bool)
    for code, name in enumerate(known.one_hot):
        if name in columns:
            flag = bits(columns[name])
            column[flag == 1] = code
            total += np.where(flag == 1, 1, 2 * (np.abs(flag) > 0))
            filled |= ~np.isnan(flag)
    notices: tuple[Notice, ...] = ()
    if (odd := filled & (total != 1)).any():
        known = with_values(known, [NOT_ONE])
        column[odd] = known.values.index(NOT_ONE)
        text = f'Not exactly one column of "{known.name}" is 1 in {numbered("row", rows[odd])}.'
        notices = (Notice("unseen", text, known.name),)
    return Coded(known.seen_in(column), column, notices)
