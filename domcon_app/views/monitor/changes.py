"""The rows that are absorbed or retracted, and how two theories differ."""

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.study.workspace import Workspace
from domcon_app.theory.diff import TheoryDiff
from domcon_app.views.columns import Tone, ViewColumn

CHANGE_TONES: dict[str, Tone] = {"added": "good", "removed": "bad", "adjusted": "warning"}


def training_rows_between(table: Dataset, first: int, last: int) -> np.ndarray:
    """The positions of the training rows with these numbers in their file."""
    inside = (first <= table.source_rows) & (table.source_rows <= last)
    return np.flatnonzero(inside if table.is_test is None else inside & ~table.is_test)


def learned_from_text(work: Workspace) -> str:
    """Which rows the rules are learned from, where that is not just the training rows."""
    absorbed = sum(len(more.cells) for more in work.study.absorbed)
    counts = {"absorbed": absorbed, "retracted": len(work.study.retracted)}
    return ", ".join(f"{counted(count, 'row')} {what}" for what, count in counts.items() if count)


def change_columns(found: TheoryDiff) -> list[ViewColumn]:
    changes = found.changes
    before = [one.before for one in changes]
    return [
        ViewColumn(
            "Change",
            [one.kind.capitalize() for one in changes],
            tone=lambda row: CHANGE_TONES.get(changes[row].kind),
        ),
        ViewColumn("Rule", [one.text for one in changes], stretch=True),
        *[ViewColumn("Before", before, stretch=True)] * any(before),
    ]
