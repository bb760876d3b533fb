"""Laws and habits. A law says that a record cannot exist, and a habit only that none was seen."""

from dataclasses import replace
from enum import Enum

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry, Evidence, Grade


class GradeReason(Enum):
    """Why a rule has its grade."""

    FORMULA = "law", "The feature is worked out from the others, in every row."
    NEAR_FORMULA = "law", "The feature is worked out from the others, in all but a few rows."
    PLAIN = (
        "law",
        "It has no fitted number, and chance would often break it, even within each class and "
        "each part of the file.",
    )
    MAPPING = "law", "One feature fixes the other, value by value."
    NEAR = "law", "It has no fitted number, and so few exceptions that they look like mistakes."
    KIND = "law", "It says what kind of value the feature holds."
    SCALE = "law", "The feature's scale ends there."
    ABSURD = "law", "The limit lies so far past every row that only an absurd value breaks it."
    CATEGORIES = "law", "No category is rare enough to suggest that there are others."

    FITTED = "habit", "Its threshold was fitted to these rows, and other rows may pass it."
    TRIPLE = "habit", "Among three features, many combinations are missing by chance."
    LIST = "habit", "It lists the values that were seen together, and other rows may bring more."
    WEAK = (
        "habit",
        "Within each class and each part of the file, chance would seldom break it either.",
    )
    TAIL = "habit", "The rows thin out towards its limit, and other rows may pass it."
    EXCEPTIONS = "habit", "Real rows break it."
    EXTREME = "habit", "Its bound is only the furthest value seen."
    EMPTY = "habit", "No row lies in this stretch, but nothing shows that none could."
    RARE_CATEGORIES = "habit", "Some categories are so rare that others are to be expected."
    FEW_ROWS = "habit", "The table has too few rows to tell."

    @property
    def grade(self) -> Grade:
        return self.value[0]

    @property
    def law(self) -> bool:
        return self.grade == "law"

    def entry(self, rule: Rule, evidence: Evidence, near: bool = False) -> Entry:
        entry = Entry(rule, evidence, grade=self.grade, reason=self.value[1])
        return replace(entry, origin="near") if near else entry


def law_evidence(rows: int) -> float:
    """The rows that chance must put against a law. A long table needs more because its rows come
    in bursts of near twins, and a small one because it cannot show a rare exception."""
    return max(TUNING.law_evidence * max(1, TUNING.small_rows / rows), TUNING.law_share * rows)


def strata_of(data: Dataset) -> np.ndarray:
    """[row]: a number for its class and its part of the file.

    Two facts that belong to different classes, or to different days, never meet without any law.
    """
    parts = np.arange(len(data)) * TUNING.file_parts // len(data)
    if data.labels is None:
        return parts
    ranks = np.argsort(np.argsort(-np.bincount(data.labels), kind="stable"))
    return np.minimum(ranks[data.labels], TUNING.most_classes) * TUNING.file_parts + parts
