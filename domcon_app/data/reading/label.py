"""Finding the label column, reading its classes, and finding what gives it away."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, listed, quoted
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.reading import limits, one_hot
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.coding import Coded, as_categories, count_values, is_textual
from domcon_app.data.reading.kinds import FEW_VALUES, TELLING_ROWS, few_values, why_no_feature
from domcon_app.data.reading.names import LABEL_NAMES, find, key, words
from domcon_app.data.reading.spelling import SAMPLE
from domcon_app.data.reading.table import Table

# Usual for a label, but for a feature too. Each may have "is" in front, or "flag" behind.
OUTCOME_NAMES = (
    *("outcome", "diagnosis", "survived", "churn", "churned", "exited", "attrition", "approved"),
    *(
        "default",
        "defaulted",
        "defaulter",
        "defaultstatus",
        "bad",
        "badloan",
        "loanstatus",
        "creditrisk",
    ),
    *("fraud", "fraudulent", "attack", "malicious", "malware", "phishing", "spam", "anomaly"),
    *("result", "verdict"),
)
LABEL_FLAGS = ("--label", "--no-label")
LABEL_WORDS = {"label", "labels", "class", "target", "attack", "verdict", "outcome"}
RARE_ROWS = 5
# Rows without a label are set aside, so a mere guess must not fall on a column of remarks.
MOST_UNLABELLED = 0.25
# With fewer rows, or rows to a value, a column may go with the label by chance.
LEAK_ROWS, LEAK_ROWS_A_VALUE = 50, 5


def named_label(wanted: str, names: list[str]) -> str:
    """A column by its name, or by its position from 1."""
    if wanted.strip().isdecimal() and wanted not in names:
        if not 1 <= int(wanted) <= len(names):
            columns = counted(len(names), "column")
            raise DomconError(f"There is no column {wanted} for the label: there are {columns}.")
        return names[int(wanted) - 1]
    return find(wanted, names, "for the label")


class FoundLabel(NamedTuple):
    name: str | None
    notices: list[Notice]
    candidates: tuple[str, ...] | None = None
    """See `Dataset.label_candidates`."""


def likely_label(table: Table, taken: Collection[str]) -> FoundLabel:
    """A column with a usual name, or else the last. Those that are `taken` have other roles."""
    names = [name for name, cells in table.columns.items() if not cells.blank]
    free = [name for name in names if name not in taken]
    for usual in LABEL_NAMES:
        for name in free:
            if key(name) == usual and (usual != "y" or _holds_classes(table, name)):
                return FoundLabel(name, [])
    if empty := [name for name in table.columns.keys() - names if key(name) in LABEL_NAMES]:
        text = f'No row has a label: "{min(empty)}" is empty.'
        return FoundLabel(None, [Notice("no-label", text)])
    if len(names) < 2 or not free:
        return FoundLabel(None, [])
    last = free[-1]
    named = [name for name in free if _names_an_outcome(name) and _has_few_classes(table, name)]
    if last in named:
        return FoundLabel(last, [])
    if len(named) == 1:
        return FoundLabel(named[0], [_guessed(named[0], "by its name")])
    has_names = any(not (given or "0").isdecimal() for given in table.header.values())
    candidates = _candidates(table, free, named) if has_names else None
    if named:
        return FoundLabel(named[0], [_guessed(named[0], "by its name")], candidates)
    if not (misfit := _why_no_label(table, last)):
        return FoundLabel(last, [_guessed(last, "as the last column")], candidates)
    text = (
        f'No column is the label: none has a usual name, and the last, "{last}", {misfit}. '
        "Rules need no label. To train and attack a model, set the label."
    )
    return FoundLabel(None, [Notice("no-label", text, flags=("--label",))], candidates)


def require_named_label(data: Dataset) -> None:
    """Refuse a label that is only a guess, and list the columns that might be it."""
    if data.label_candidates is not None:
        some = data.label_candidates
        hint = f"These hold classes: {quoted(some, 12)}." if some else "No column holds classes."
        text = f"The names in {data.name} do not say which column is the label. Set the label."
        raise DomconError(f"{text} {hint}", ["--label"])


def _names_an_outcome(name: str) -> bool:
    own = words(name)
    plain = key(name).removeprefix("is").removesuffix("flag")
    return (
        plain in OUTCOME_NAMES
        or own[-1] in ("label", "target")
        or own[:2] == ["default", "payment"]
    )


def _has_few_classes(table: Table, name: str) -> bool:
    """Unlike an age, whose values are few enough for a label but hardly meant as one."""
    cells = table.columns[name]
    return _holds_classes(table, name) and (is_textual(cells) or count_values(cells) <= FEW_VALUES)


def _candidates(table: Table, free: list[str], named: list[str]) -> tuple[str, ...]:
    """The likeliest first: by name, then by how few classes they have, then from the right."""
    counts = {
        name: count_values(table.columns[name])
        for name in reversed(free)
        if _has_few_classes(table, name)
    }
    several = [name for name, count in counts.items() if count > 1]
    return tuple(sorted(several, key=lambda name: (name not in named, counts[name])))


def _guessed(name: str, how: str) -> Notice:
    text = f'"{name}" is taken to be the label, {how}. If it is not, set the label.'
    return Notice("label", text, name, LABEL_FLAGS)


def _why_no_label(table: Table, name: str) -> str | None:
    """What speaks against a column that has only its place to say that it is the label."""
    if not _holds_classes(table, name):
        return f"does not hold classes (the limit is {limits.MOST_CLASSES})"
    classes = as_categories(name, table.columns[name])
    if (gaps := int(np.isnan(classes.column).sum())) > MOST_UNLABELLED * len(table):
        return f"is empty in {counted(gaps, 'row')}"
    if group := one_hot.group_of(name, table.columns):
        return f'is one of the columns of the category "{group.name}"'
    return None


def _holds_classes(table: Table, name: str) -> bool:
    cells = table.columns[name]
    if why_no_feature(name, table.header[name], cells, table.numbers):
        return False
    if cells.is_word.any() or not cells.has_numbers:
        return count_values(cells) <= limits.MOST_CLASSES
    counts = few_values(cells.floats, limits.MOST_CLASSES)
    if counts is None or (len(counts) > 2 and (counts.index != np.floor(counts.index)).any()):
        return False
    return len(counts) <= max(TELLING_ROWS // 2, len(cells) / 5)


def check_classes(name: str, cells: Cells) -> None:
    if cells.blank:
        raise DomconError(
            f'The label "{name}" is empty in every row. Set another label, or none.', LABEL_FLAGS
        )
    if (count := count_values(cells)) > limits.MOST_CLASSES:
        raise DomconError(
            f'The label "{name}" has {count:,} different values, and the limit is '
            f"{limits.MOST_CLASSES} classes. Set the label to a column of classes, or to none.",
            LABEL_FLAGS,
        )


def class_notices(name: str, classes: tuple[str, ...], labels: np.ndarray) -> list[Notice]:
    if len(classes) == 1:
        text = (
            f'The label "{name}" is {quoted(classes)} in every row. Rules can be learned, but a '
            "model needs two classes."
        )
        return [Notice("one-class", text, name)]
    counts = zip(classes, np.bincount(labels).tolist(), strict=True)
    rare = [f"{quoted([own])} ({counted(n, 'row')})" for own, n in counts if n < RARE_ROWS]
    text = f"Too rare for a model to learn, or to be tested on: the class {listed(rare, 12)}."
    return [Notice("rare-class", text, name)] if rare else []


def leak(coded: Coded, labels: np.ndarray, classes: int) -> str | None:
    """Whether the column is a "copy" of the label under another name, or "telling" of it."""
    if classes < 2 or len(labels) < LEAK_ROWS or coded.feature.constant:
        return None
    step = 1 + len(labels) // SAMPLE
    some = coded.column[::step], labels[::step]
    if _values_if_pure(*some, classes) and (
        count := _values_if_pure(coded.column, labels, classes)
    ):
        named = not LABEL_WORDS.isdisjoint(words(coded.feature.name))
        return "copy" if named or count == classes else "telling"
    if coded.feature.categorical or not _lie_apart(*some, classes):
        return None
    return "telling" if _lie_apart(coded.column, labels, classes) else None


def _values_if_pure(column: np.ndarray, labels: np.ndarray, classes: int) -> int:
    """How many values there are, if each goes with one class only; else 0."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    pure = len(pd.unique(codes * classes + labels)) == len(values)
    return len(values) if pure and 1 < len(values) <= len(labels) / LEAK_ROWS_A_VALUE else 0


def _lie_apart(column: np.ndarray, labels: np.ndarray, classes: int) -> bool:
    """Whether each class has a stretch of the numbers to itself."""
    low, high = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.fmin.at(low, labels, column)
    np.fmax.at(high, labels, column)
    order = np.argsort(low)[: np.isfinite(low).sum()]
    return len(order) > 1 and bool((high[order][:-1] < low[order][1:]).all())
