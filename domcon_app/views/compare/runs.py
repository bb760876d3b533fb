"""The project's runs as a list, and two of them held against each other."""

from collections.abc import Sequence

import numpy as np

from domcon_app.study.runs import Run, RunComparison, differences
from domcon_app.views.columns import Tone, ViewColumn, share_column
from domcon_app.views.selection import Rows, keys_of_test_rows

TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unclear": "accent"}
MOST_DIFFERENCES = 3


def _differed(old: Run, new: Run, most: int | None = None) -> str:
    found = differences(old, new) or ("the attacks or the proof",)
    more = len(found) - len(found[:most])
    text = "; ".join(found[:most]) + (f"; and {more} more" if more else "")
    return text[0].upper() + text[1:]


def run_columns(runs: Sequence[Run]) -> list[ViewColumn]:
    models = [run.model for run in runs]
    changes = [
        _differed(runs[at - 1], run, MOST_DIFFERENCES) if at else "The first run"
        for at, run in enumerate(runs)
    ]
    return [
        ViewColumn("Run", np.arange(1, len(runs) + 1), cell_tip=lambda at: runs[at].date, width=48),
        ViewColumn("Model", models, cell_tip=lambda at: runs[at].date, width=130, wrap=True),
        share_column("Robust", [run.robust_accuracy for run in runs], tip="Robust accuracy"),
        ViewColumn("What differed from the run before", changes, stretch=True, wrap=True),
    ]


def pair_of(selected: Sequence[int], count: int) -> tuple[int, int] | None:
    """The older and the newer: the outermost two selected, or one and the run before it."""
    newer = max(selected, default=count - 1)
    older = min(selected) if len(selected) > 1 else newer - 1
    return (older, newer) if older >= 0 else None


def findings(found: RunComparison) -> list[str]:
    return [
        f"What differed: {_differed(found.old, found.new)}.",
        *(f"A recipe that came: {text}" for text in found.recipes_came),
        *(f"A recipe that went: {text}" for text in found.recipes_gone),
    ]


def changed_rows(source_rows: Sequence[int], about: str) -> Rows:
    return Rows.keyed(keys_of_test_rows(np.array(source_rows)), about)
