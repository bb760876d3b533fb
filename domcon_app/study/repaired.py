"""A table with each row moved to its nearest valid record."""

import numpy as np
import pandas as pd

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import to_frame, with_broken_lines
from domcon_app.formats.columns import with_columns
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.result import Status
from domcon_app.theory.theory import Theory

UNREADABLE = "unreadable"
STATUS_WORDS = {
    Status.VALID: "valid",
    Status.PROJECTED: "projected",
    Status.IMPOSSIBLE: "failed",
    Status.GAVE_UP: "failed",
}


def repaired(
    theory: Theory, table: Dataset, progress: Progress = quiet
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The records by row number, with a `status` column, and how many have each status.

    A row that cannot be read stays as it is. `unreadable` is counted only where there is one.
    """
    from domcon_app.theory.solve.nearest import repair

    readable = ~table.unreadable
    rows, records = table.rows[readable], table.rows.copy()
    projection = repair(
        theory.grid(table.schema), rows, Reach.anywhere(table.schema, rows), progress
    )
    records[readable] = projection.records
    frame = with_broken_lines(table, to_frame(table, records))
    words = np.array([STATUS_WORDS[status] for status in Status])[projection.status]
    status = pd.Series(words, table.source_rows[readable]).reindex(
        frame.index, fill_value=UNREADABLE
    )
    counts = dict.fromkeys(STATUS_WORDS.values(), 0) | status.value_counts().to_dict()
    return with_columns(frame, status=status), counts
