"""The choices of the import preview. Options hold only what the user has said."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from domcon_app.common.wording import counted, quoted
from domcon_app.data.dataset import Column
from domcon_app.data.preview import Preview
from domcon_app.data.schema import Kind, number_text
from domcon_app.data.source import ReadOptions, Role, codes_from
from domcon_app.views.columns import Tone, ViewColumn

KINDS: dict[Kind, str] = {
    "categorical": "Category",
    "integer": "Whole number",
    "real": "Decimal",
}
ROLES: dict[Role, str] = {"feature": "Feature", "label": "Label", "ignored": "Ignored"}
ROLE_TONES: dict[Role, Tone | None] = {"feature": None, "label": "accent", "ignored": "muted"}
SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}
DECIMALS = {".": "Point, as in 1.5", ",": "Comma, as in 1,5"}


def with_layout(options: ReadOptions, **layout: Any) -> ReadOptions:
    """Another separator, header row or sheet makes other columns, so choices by name go."""
    if all(getattr(options, name) == value for name, value in layout.items()):
        return options
    return replace(options, label=None, features=(), kinds=(), roles=(), unknown=(), **layout)


def with_label(options: ReadOptions, name: str | None) -> ReadOptions:
    return replace(
        options,
        label=name,
        no_label=name is None,
        features=tuple(one for one in options.features if one != name),
        roles=tuple(pair for pair in options.roles if pair[0] != name and pair[1] != "label"),
    )


def with_kind(options: ReadOptions, names: Iterable[str], kind: Kind) -> ReadOptions:
    return replace(options, kinds=tuple((dict(options.kinds) | dict.fromkeys(names, kind)).items()))


def with_unknown(options: ReadOptions, names: Iterable[str], text: str) -> ReadOptions:
    """`text` lists the codes for "unknown". If it is empty, every number is an amount."""
    chosen = dict(options.unknown) | dict.fromkeys(names, codes_from(text))
    return replace(options, unknown=tuple(chosen.items()))


def codes_text(found: Preview, name: str) -> str | None:
    """None for a column that is no feature of numbers."""
    codes = dict(found.unknown).get(name)
    return None if codes is None else ", ".join(map(number_text, codes))


def summary(found: Preview) -> str:
    if found.error:
        return ""
    if not found.whole:
        return f"Reading the rest of about {counted(found.rows, 'row')}…"
    features = counted(sum(one.role == "feature" for one in found.columns), "feature")
    aside = f" ({found.rows_set_aside:,} more set aside)" if found.rows_set_aside else ""
    return f"{counted(found.rows, 'row')}{aside}, with {features}"


def label_question(found: Preview) -> str:
    """What to ask when the header does not say which column is the label."""
    if not found.label_candidates or not found.whole:
        return ""
    label = label_of(found.columns)
    guess = f'"{label}" is only a guess. ' if label else ""
    return (
        f"Which column is the label? {guess}These hold classes: {quoted(found.label_candidates)}."
    )


def with_role(
    options: ReadOptions, names: Sequence[str], role: Role, label: str | None
) -> ReadOptions:
    """`label` is the column that is the label now."""
    if role == "label":
        return with_label(options, names[0])
    # The label is settled too, or ignoring a column could make another the label unasked.
    options = with_label(options, None if label in names else label)
    features = tuple(name for name in options.features if name not in names)
    if options.features and role == "feature":
        features += tuple(names)
    roles = dict(options.roles) | dict.fromkeys(names, role)
    return replace(options, features=features, roles=tuple(roles.items()))


def label_of(columns: Iterable[Column]) -> str | None:
    return next((column.name for column in columns if column.role == "label"), None)


def overview_columns(columns: Sequence[Column], settled: bool = True) -> list[ViewColumn]:
    """Kinds and roles are shown only once they are `settled` by all the rows."""

    def tone(row: int) -> Tone | None:
        return ROLE_TONES[columns[row].role]

    kinds = [KINDS[column.kind] if settled else "…" for column in columns]
    roles = [ROLES[column.role] if settled else "…" for column in columns]
    return [
        ViewColumn("Column", [column.name for column in columns], tone=tone, stretch=True),
        ViewColumn("Kind", kinds, tip="Kind", tone=tone, width=112),
        ViewColumn("Role", roles, tip="Role", tone=tone, width=68),
    ]


def frame_columns(frame: pd.DataFrame, columns: Iterable[Column]) -> list[ViewColumn]:
    tones = {column.name: ROLE_TONES[column.role] for column in columns}

    def shown(name: str, cells: pd.Series) -> ViewColumn:
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
            values: Any = cells.to_numpy(dtype=float, na_value=float("nan"))
        else:
            values = ["" if pd.isna(cell) else _text(cell) for cell in cells]
        return ViewColumn(name, values, tone=lambda _: tones.get(name))

    return [shown(str(name), cells) for name, cells in frame.items()]


def _text(cell: object) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)
