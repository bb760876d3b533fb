"""The choices of the import preview. Options hold only what the user has said."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from domcon_app.data.dataset import Column as FileColumn
from domcon_app.data.schema import Kind, number_text
from domcon_app.data.source import ReadOptions, Role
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
# The longer phrases come first.
FIELD_NAMES = {
    "--label or --no-label": "the label",
    "--no-label": "to none",
    "--label": "the label",
    '--decimal "." or --decimal ","': "point or comma",
    '--decimal ","': "the decimal mark to comma",
    "--separator": "the separator",
    "--header-row": "the header row",
    "--sheet": "the sheet field",
}


def reworded(message: str) -> str:
    """The reader's message, with the preview's fields in place of the command line's options."""
    for option, field in FIELD_NAMES.items():
        message = message.replace(f" {option}", f" {field}")
    return message


def with_layout(options: ReadOptions, **layout: Any) -> ReadOptions:
    """Another separator, header row or sheet makes other columns, so choices by name go."""
    if all(getattr(options, name) == value for name, value in layout.items()):
        return options
    return replace(options, label=None, features=(), kinds=(), roles=(), **layout)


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


def label_of(columns: Iterable[FileColumn]) -> str | None:
    return next((column.name for column in columns if column.role == "label"), None)


def overview_columns(columns: Sequence[FileColumn]) -> list[ViewColumn]:
    def tone(row: int) -> Tone | None:
        return ROLE_TONES[columns[row].role]

    return [
        ViewColumn("Column", [column.name for column in columns], tone=tone, stretch=True),
        ViewColumn("Kind", [KINDS[c.kind] for c in columns], tip="Kind", tone=tone, width=112),
        ViewColumn("Role", [ROLES[c.role] for c in columns], tip="Role", tone=tone, width=68),
    ]


def frame_columns(frame: pd.DataFrame, columns: Iterable[FileColumn]) -> list[ViewColumn]:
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
