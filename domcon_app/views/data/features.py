"""The Data page's list of a table's columns."""

from dataclasses import replace

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Column, Dataset
from domcon_app.data.schema import Feature
from domcon_app.study.settings import Study
from domcon_app.views.columns import ViewColumn
from domcon_app.views.data.importing import overview_columns
from domcon_app.views.documents import source_title
from domcon_app.views.scales import short_number


def table_summary(table: Dataset, study: Study) -> str:
    schema, tests = table.schema, 0 if table.is_test is None else int(table.is_test.sum())
    classes = counted(len(schema.classes), "class", "classes") if schema.label else "no label"
    parts = [source_title(study.source) if study.source else table.name]
    parts += [f"{counted(len(table), 'row')} ({tests:,} for testing)"]
    parts += [f"{table.rows_set_aside:,} set aside"] if table.rows_set_aside else []
    return "  ·  ".join([*parts, counted(len(schema), "feature"), classes])


def listed_columns(table: Dataset) -> list[Column]:
    """The features, in which one-hot columns count once, then the label and what is ignored."""
    features = [Column(f.name, f.kind, "feature") for f in table.schema.features]
    return features + [c for role in ("label", "ignored") for c in table.columns if c.role == role]


def feature_columns(table: Dataset, protected: tuple[str, ...]) -> list[ViewColumn]:
    columns = listed_columns(table)
    notes = [notices_on(table, column.name) for column in columns]
    name, kind, role = overview_columns(columns)

    def icon(row: int) -> str | None:
        if notes[row]:
            return "information-outline"
        return "shield-account-outline" if columns[row].name in protected else None

    def tip(row: int) -> str:
        shield = ["Protected"] if columns[row].name in protected else []
        return "\n".join([columns[row].name, *shield, *notes[row]])

    ranges = [_range_text(table, column) for column in columns]
    return [
        replace(name, icon=icon, cell_tip=tip),
        kind,
        role,
        ViewColumn("Range", ranges, tone=name.tone, width=118),
    ]


def _range_text(table: Dataset, column: Column) -> str:
    if column.role == "label":
        return counted(len(table.schema.classes), "class", "classes")
    if column.role == "ignored":
        return ""
    return range_text(table.schema[column.name])


def range_text(feature: Feature) -> str:
    if feature.categorical:
        return counted(len(feature.values), "value")
    return f"{short_number(feature.low)} to {short_number(feature.high)}"


def notices_on(table: Dataset, name: str) -> list[str]:
    return [notice.text for notice in table.notices if notice.column == name]


def protected_names(table: Dataset, study: Study) -> tuple[str, ...]:
    if study.protected is not None:
        return study.protected
    return tuple(feature.name for feature in table.schema.features if feature.protected)


def with_protection(table: Dataset, study: Study, name: str, protected: bool) -> Study:
    names = set(protected_names(table, study)) - {name} | ({name} if protected else set())
    return replace(study, protected=tuple(one for one in table.schema.names if one in names))
