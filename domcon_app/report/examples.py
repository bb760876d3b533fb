"""A few records that fooled the model, and how noticeable the attacks' changes are."""

from collections.abc import Iterator

import numpy as np

from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.common.wording import clipped
from domcon_app.report.blocks import Block, Cell, ReportColumn, ReportTable, Text, text_column
from domcon_app.study.audit import Audit
from domcon_app.theory.reach import changed
from domcon_app.views.titles import attack_title, figure_text

MOST_EXAMPLES, MOST_CELLS = 8, 8
ATTACKS_A_TABLE = 5


def examples(audit: Audit) -> Iterator[Block]:
    if chosen := _chosen_rows(audit):
        yield Text(
            "Real test records, and the changes that made the model answer wrongly. Each changed"
            " record breaks no rule. These are among the smallest changes found, and only the"
            " changed cells are shown."
        )
        texts = map(text_column, ("Row", "The model’s answer", "Feature"), (0.55, 1.9, 1.7))
        columns = *texts, ReportColumn("Real"), ReportColumn("Sent"), ReportColumn("Change", 0.7)
        yield ReportTable(columns, [line for row in chosen for line in _example(audit, row)])


def _chosen_rows(audit: Audit) -> list[int]:
    """The smallest changes, with as many different classes and features among them as can be."""
    broken, records, schema = audit.passes, audit.best[1], audit.attacked.schema
    moved = audit.arena.reach.moved(records)
    sizes = np.nan_to_num(np.abs(records - audit.attacked.rows) / schema.spans)
    distance = np.where(schema.categorical, moved, sizes * moved).sum(axis=1)
    order = np.lexsort((distance, moved.sum(axis=1)))
    by_class: dict[int, int] = {}
    by_features: dict[bytes, int] = {}
    for row in order[(broken & moved.any(axis=1))[order]].tolist():
        by_class.setdefault(audit.arena.labels[row], row)
        by_features.setdefault(moved[row].tobytes(), row)
    return list(dict.fromkeys([*by_class.values(), *by_features.values()]))[:MOST_EXAMPLES]


def _example(audit: Audit, row: int) -> Iterator[tuple[str | Cell, ...]]:
    """A line for each changed cell. The first also says what became of the row."""
    schema, pair = audit.attacked.schema, np.stack([audit.attacked.rows[row], audit.best[1][row]])
    answers = audit.arena.model.predict(pair)
    was, now = (clipped(audit.threat.title(schema.classes[one])) for one in answers)
    start = str(audit.attacked.source_rows[row]), f"{was} → {now}"
    chosen = audit.arena.reach.take(np.array([row])).moved(pair[1:])[0]
    moved = sorted(np.flatnonzero(changed(pair[:1], pair[1:])[0]), key=lambda at: not chosen[at])
    for position in moved[:MOST_CELLS]:
        feature, (old, new) = schema.features[position], pair[:, position]
        note, tone = "protected" * feature.protected, "bad"
        if not chosen[position]:
            note, tone = "follows", "text"
        name, sent = Cell(clipped(feature.name), note), clipped(feature.text(new)) or "(blank)"
        numbers = not (feature.categorical or np.isnan(new - old))
        change = f"{round(new - old, feature.decimals):+.10g}" if numbers else ""
        yield *start, name, clipped(feature.text(old)), Cell(sent, tone=tone), change
        start = "", ""
    if len(moved) > MOST_CELLS:
        yield *start, Cell(f"and {len(moved) - MOST_CELLS:,} more", tone="muted"), "", "", ""


def imperceptibility(audit: Audit) -> Iterator[Block]:
    yield Text(
        "Means over each attack’s last records that fooled the model, before any repair. Lower is"
        " harder to notice. A dash means that the attack had no such record."
    )
    names = list(audit.results)
    for start in range(0, len(names), ATTACKS_A_TABLE):
        means = {name: audit.imperceptibility(name) for name in names[start:][:ATTACKS_A_TABLE]}
        rows: list[tuple[str | Cell, ...]] = []
        for figure in FIGURES:
            title = Cell(figure.title, "" if start else figure.explanation)
            rows.append((title, *(figure_text(figure, own[figure.name]) for own in means.values())))
        attacks = (ReportColumn(attack_title(name)) for name in means)
        yield ReportTable((text_column("Figure", 4.5), *attacks), rows)
