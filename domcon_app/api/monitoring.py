"""Testing a later table for bad data and for drift."""

from typing import Any

from domcon_app.api.tables import Data, PandasTable, Table, table_of
from domcon_app.api.theories import TheoryOrFile, theory_of
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Notice
from domcon_app.data.frames import frame_like
from domcon_app.data.source import Source
from domcon_app.theory.drift import Breaches, Drift
from domcon_app.theory.drift import monitor as monitor_rows
from domcon_app.theory.language import sentence
from domcon_app.theory.sources import monitor_source
from domcon_app.theory.theory import Theory


def monitor(theory: TheoryOrFile, data: Data, *, progress: Progress = quiet) -> dict[str, Any]:
    """Whether a later table breaks more laws, formulas or habits than chance explains."""
    theory = theory_of(theory)
    return drift_record(theory, drift_in(theory, table_of(data), progress)[0])


def drift_in(theory: Theory, table: Table, progress: Progress) -> tuple[Drift, tuple[Notice, ...]]:
    if isinstance(table, Source):
        return monitor_source(theory, table, progress)
    if isinstance(table, PandasTable):
        return monitor_rows(theory, frame_like(table.frame, theory.schema), progress), ()
    from domcon_app.spark import counting

    return counting.monitor(theory, table, progress), ()


def drift_record(theory: Theory, drift: Drift) -> dict[str, Any]:
    def record(breaches: Breaches) -> dict[str, Any]:
        rules = [
            {
                "id": one.rule.id,
                "text": sentence(one.rule, theory.schema),
                "rows": one.count,
                "expected": round(one.expected, 2),
                "excessive": one.excessive,
            }
            for one in breaches.rules
        ]
        return {
            "rows": breaches.count,
            "share": breaches.share,
            "expected_share": breaches.expected,
            "alarm": breaches.alarm,
            "from_row": breaches.onset,
            "verdict": breaches.verdict,
            "rules": rules,
        }

    counts = {"rows": drift.laws.rows, "unreadable": drift.unreadable, "drifted": drift.drifted}
    grades = {"laws": drift.laws, "formulas": drift.formulas, "habits": drift.habits}
    return counts | {name: record(breaches) for name, breaches in grades.items()}
