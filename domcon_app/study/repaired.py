"""A table with each row moved to its nearest valid record."""

import numpy as np
import pandas as pd

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import to_frame
from domcon_app.formats.columns import with_columns
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.result import Status
from domcon_app.theory.theory import Theory

STATUS_WORDS = {
    Status.VALID: "valid",
    Status.PROJECTED: "projected",
    Status.IMPOSSIBLE: "failed",
    Status.GAVE_UP: "failed",
}


def repaired(
    theory: Theory, table: Dataset, progress: Progress = quiet
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The records with a `status` column, and how many there are of each status."""
    from domcon_app.theory.solve.nearest import repair

    reach = Reach.anywhere(table.schema, table.rows)
    projection = repair(theory.grid(table.schema), table.rows, reach, progress)
    words = np.array([STATUS_WORDS[status] for status in Status])[projection.status]
    counts = {word: int((words == word).sum()) for word in STATUS_WORDS.values()}
    return with_columns(to_frame(table, projection.records), status=words), counts
