"""Giving each column of a table its kind and its role."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, numbered, quoted
from domcon_app.data.dataset import UNREAD_LINE, Dataset, Notice
from domcon_app.data.reading import kinds, label, limits, one_hot
from domcon_app.data.reading.assemble import assemble, original_of
from domcon_app.data.reading.cells import among
from domcon_app.data.reading.coding import (
    Coded,
    as_categories,
    as_known_categories,
    as_numbers,
    count_values,
    without_mixed_truths,
)
from domcon_app.data.reading.conform import known_names, with_known_names
from domcon_app.data.reading.matching import class_stem
from domcon_app.data.reading.names import find, match
from domcon_app.data.reading.part import Tick
from domcon_app.data.reading.table import Table
from domcon_app.data.schema import MOST_CODES, Feature, Kind, number_text
from domcon_app.data.source import ReadOptions, Role
from domcon_app.data.threads import in_threads

# A column of whole numbers that the user calls real may change by hundredths.
REAL_DECIMALS = 2


def build(table: Table, options: ReadOptions, tick: Tick, curated: bool = False) -> Dataset:
    """In a `curated` table every column is a feature, and of numbers only 0 and 1 are codes."""
    names = known_names(table.name, list(table.columns), options.known)
    table = with_known_names(table, options.known)
    columns = {name: without_mixed_truths(cells) for name, cells in table.columns.items()}
    table, exported = replace(table, columns=columns), _exported_columns(table)
    name, notices, candidates = _label_name(table, options, exported)
    classes = None
    if name is not None:
        table, classes = _labelled(table, name, notices)
    groups = [] if curated else _groups(table, options, name)
    choices = _Choices.of(options, [*table.columns, *(one.feature.name for one in groups)], name)
    grouped = {column: group for group in groups for column in group.feature.one_hot}
    # Groups are coded already, and single columns are None.
    kept: dict[str, Coded | None] = {}
    for own in choices.features or table.columns:
        tick()
        group = grouped.get(own) or next((g for g in groups if g.feature.name == own), None)
        own = own if group is None else group.feature.name
        if own == name or choices.roles.get(own) == "ignored":
            continue
        if group is not None:
            kept[own] = group
        elif curated or choices.is_wanted(own) or _is_feature(table, own, exported, notices):
            kept[own] = None
    coded = in_threads(
        lambda own: kept[own] or _coded(table, own, choices, curated), kept, lambda _: tick()
    )
    features = dict(zip(kept, coded, strict=True))
    if classes is not None and not curated:
        _drop_leaks(features, classes, choices, notices, tick)
    if not features:
        causes = " ".join(notice.text for notice in notices[:5])
        single = len(table.columns) == 1
        causes += " If it has several columns, set the separator." * single
        text = f"{table.name} has no column that can be a feature. {causes}"
        raise DomconError(text.strip(), ["--separator"] * single)
    whole = [one.feature for one in features.values() if not one.feature.has_missing]
    if constant := [feature.name for feature in whole if feature.constant]:
        text = f"The same in every row, so never changed by an attack: {quoted(constant, 20)}."
        notices.append(Notice("constant", text))
    resolved = replace(
        table.options,
        label=name,
        no_label=name is None,
        features=options.features,
        kinds=options.kinds,
        roles=options.roles,
        unknown=options.unknown,
        guess_unknown=options.guess_unknown,
    )
    data = assemble(table, list(features.values()), classes, resolved, notices, tick)
    known = (
        one for own, one in features.items() if own in choices.known and one.feature.categorical
    )
    return replace(
        data,
        label_candidates=candidates,
        file_names=tuple((new, own) for new, own in names.items() if new != own),
        file_spellings=tuple(
            (one.feature.name, spelt)
            for one in known
            if (spelt := _file_spelling(table, one)) != one.feature.values
        ),
    )


def _file_spelling(table: Table, coded: Coded) -> tuple[str, ...]:
    """Each of the feature's categories as the file alone would give it."""
    own = as_categories(coded.feature.name, table.columns[coded.feature.name])
    firsts = np.unique(coded.column, return_index=True)[1]
    pairs = zip(coded.feature.values, own.column[firsts], strict=False)
    return tuple(own.feature.text(cell) or value for value, cell in pairs)


@dataclass(frozen=True)
class _Choices:
    """What the user asked for, under the table's own names."""

    features: tuple[str, ...]
    kinds: dict[str, Kind]
    roles: dict[str, Role]
    unknown: dict[str, tuple[float, ...]]
    guess_unknown: bool
    known: dict[str, Feature]

    @classmethod
    def of(cls, options: ReadOptions, names: list[str], label_name: str | None) -> "_Choices":
        features = tuple(find(name, names, "for a feature") for name in options.features)
        for chosen, known, what in ((options.kinds, Kind, "kind"), (options.roles, Role, "role")):
            if wrong := [one for _, one in chosen if one not in get_args(known)]:
                raise DomconError(
                    f'"{wrong[0]}" is no {what}. There are {quoted(get_args(known))}.'
                )
        for name, codes in options.unknown:
            if len(codes) > MOST_CODES or not np.isfinite(codes).all():
                raise DomconError(
                    f'The codes for unknown of "{name}" must be numbers, {MOST_CODES} at most.'
                )
        if label_name in features:
            raise DomconError(f'"{label_name}" cannot be both the label and a feature.')
        return cls(
            features,
            {find(name, names, "to set the kind of"): kind for name, kind in options.kinds},
            {find(name, names, "to set the role of"): role for name, role in options.roles},
            {find(name, names, "to set the codes of"): codes for name, codes in options.unknown},
            options.guess_unknown,
            {feature.name: feature for feature in options.known if not feature.one_hot},
        )

    def is_wanted(self, name: str) -> bool:
        named = name in self.features or name in self.kinds or name in self.known
        return named or self.roles.get(name) == "feature"


def _label_name(table: Table, options: ReadOptions, exported: Collection[str]) -> label.FoundLabel:
    if options.no_label:
        return label.FoundLabel(None, [])
    by_role = [name for name, role in options.roles if role == "label"]
    if len(by_role) > 1:
        raise DomconError(f"Only one column can be the label, not {quoted(by_role)}.")
    if (wanted := by_role[0] if by_role else options.label) is not None:
        return label.FoundLabel(label.named_label(str(wanted), list(table.columns)), [])
    taken = match([*options.features, *dict(options.roles)], table.columns).values()
    known = (name for feature in options.known for name in feature.file_columns)
    return label.likely_label(table, {*taken, *exported, *known})


def _labelled(table: Table, name: str, notices: list[Notice]) -> tuple[Table, Coded]:
    """The rows that have a label, and their classes."""
    table.require([name])
    label.check_classes(name, table.columns[name])
    classes = as_categories(name, table.columns[name], class_stem)
    if (unlabelled := np.isnan(classes.column)).any():
        where = numbered("row", table.numbers[unlabelled])
        text = f'Set aside {counted(unlabelled.sum(), "row")} with no label in "{name}": {where}.'
        notices.append(Notice("unlabelled", text, name))
        table = table.without(unlabelled)
        classes = replace(classes, column=classes.column[~unlabelled])
    labels = classes.column.astype(np.intp)
    notices += [*classes.notices, *label.class_notices(name, classes.feature.values, labels)]
    return table, classes


def _exported_columns(table: Table) -> list[str]:
    """The columns that domcon itself puts after the user's, in examples and in repaired rows."""
    names = list(table.columns)
    plain = [re.sub("^(domcon_)+", "", name) for name in names]
    if plain[-2:] in (["source_row", "attack"], [UNREAD_LINE, "status"]):
        return names[-2:]
    texts = table.columns[names[-1]].texts
    if plain[-1] != "status" or not len(texts):
        return []
    ours = among(texts, ["valid", "projected", "failed", "unreadable"]).all()
    # Valid and failed alone may well be the user's own classes.
    telling = among(texts, ["projected", "unreadable"]).any() or among(texts, ["valid"]).all()
    return names[-1:] if ours and (telling or names[-1] != "status") else []


def _groups(table: Table, options: ReadOptions, label_name: str | None) -> list[Coded]:
    """A column that the user has given a kind or a role stays on its own."""
    apart = {
        label_name,
        *match([*dict(options.kinds), *dict(options.roles)], table.columns).values(),
        *(feature.name for feature in options.known if not feature.one_hot),
    }
    columns = {name: cells for name, cells in table.columns.items() if name not in apart}
    groups = one_hot.find_groups(columns, list(table.columns))
    chosen = set(match(options.features, table.columns).values())
    return [
        g for g in groups if len(chosen & set(g.feature.one_hot)) in (0, len(g.feature.one_hot))
    ]


def _is_feature(table: Table, name: str, exported: Collection[str], notices: list[Notice]) -> bool:
    header, cells = table.header[name], table.columns[name]
    if not header and cells.blank:
        return False
    cause: tuple[str, str] | None
    if name in exported:
        cause = ("exported", "domcon added it to an export")
    elif first := original_of(table, name):
        cause = ("repeated", f'it repeats "{first}"')
    else:
        cause = kinds.why_no_feature(name, header, cells, table.numbers)
    if cause:
        notices.append(Notice(cause[0], f'Set aside "{name}": {cause[1]}.', name))
    elif header and header != name:
        text = f'Two columns are called "{header}", and they differ. The later is now "{name}".'
        notices.append(Notice("renamed", text, name))
    return not cause


def _coded(table: Table, name: str, choices: _Choices, curated: bool) -> Coded:
    table.require([name])
    cells, kind, known = table.columns[name], choices.kinds.get(name), choices.known.get(name)
    if known is not None and known.categorical and kind in (None, "categorical"):
        return _only_seen(as_known_categories(known, cells, table.numbers))
    unknown = choices.unknown.get(name, None if known is None else known.unknown)
    if unknown is None and (curated or not choices.guess_unknown):
        unknown = ()
    guessed = (kind, known) == (None, None) and not unknown and _holds_codes(table, name, curated)
    if kind == "categorical" or guessed:
        if (count := count_values(cells)) > limits.MOST_CATEGORIES:
            if kind is None and cells.has_numbers and not cells.is_word.any():
                return as_numbers(name, cells, table.numbers)
            raise limits.too_many_categories(name, count)
        coded = as_categories(name, cells)
        values = coded.feature.values
        numerical = cells.has_numbers or kinds.measure_among(cells)
        if guessed and numerical and values != ("0", "1") and name not in table.declared:
            text = f'"{name}" is read as categories, not as amounts: {quoted(values, 5)}.'
            return replace(coded, notices=(*coded.notices, Notice("codes", text, name)))
        return coded
    coded = as_numbers(name, cells, table.numbers, known, unknown)
    if kind == "integer" and coded.feature.kind == "real":
        at = np.flatnonzero(coded.column % 1 > 0)[0]
        found = f"row {table.numbers[at]:,} has {number_text(coded.column[at])}"
        raise DomconError(f'"{name}" cannot be read as whole numbers: {found}.')
    if kind == "real" and coded.feature.kind == "integer":
        return replace(coded, feature=replace(coded.feature, kind="real", decimals=REAL_DECIMALS))
    return coded


def _holds_codes(table: Table, name: str, curated: bool) -> bool:
    only_flags = curated or name in table.numeric
    return name in table.declared or kinds.is_categorical(name, table.columns[name], only_flags)


def _only_seen(coded: Coded) -> Coded:
    """Without the known categories that this table lacks."""
    present = ~np.isnan(coded.column)
    column = coded.column.copy()
    used, column[present] = np.unique(column[present], return_inverse=True)
    feature = replace(coded.feature, values=tuple(map(coded.feature.text, used)))
    return replace(coded, feature=replace(feature, protected=False), column=column)


def _drop_leaks(
    features: dict[str, Coded], classes: Coded, choices: _Choices, notices: list[Notice], tick: Tick
) -> None:
    labels, telling = classes.column.astype(np.intp), []
    for name, coded in list(features.items()):
        tick()
        leak = label.leak(coded, labels, len(classes.feature.values))
        if leak == "copy" and not choices.is_wanted(name) and len(features) > 2:
            del features[name]
            text = f'Set aside "{name}": it gives the label "{classes.feature.name}" away.'
            notices.append(Notice("leak", text, name))
        elif leak:
            telling.append(name)
    if telling:
        text = (
            f"Enough on its own to give the label away: {quoted(telling)}. If that is not known "
            "when a row is classified, set it aside."
        )
        notices.append(Notice("telling", text))
