"""Which rows of a later table break a law, a formula with exceptions or a habit, and where."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal as OneOf

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.derived import clash
from domcon_app.theory.grid import Grid
from domcon_app.theory.theory import Check, Entry, Grade, Theory, check_rows

DriftGrade = Grade | OneOf["formula"]
"""Formulas with exceptions are counted apart: those are genuine rows, and would hide bad ones."""

MOST_WINDOWS = 100
LEAST_WINDOW = 50
# Each window is counted in strips, which place a change more closely.
STRIPS_A_WINDOW = 20


def watched(theory: Theory) -> Theory:
    """With every law and habit in force that the expert has not rejected."""
    return replace(theory, habits=True, accepted_only=False)


def grade_of(entry: Entry) -> Grade:
    return "law" if entry.origin == "written" else entry.grade


def watched_entries(theory: Theory, grade: DriftGrade) -> list[Entry]:
    theory = watched(theory)
    if grade != "formula":
        return [entry for entry in theory.entries if entry.enforced and grade_of(entry) == grade]
    # Not one that the expert's own has replaced, nor one whose usual share is unknown.
    near = (one for one in theory.near_formulas if not clash(one, theory.own_formulas))
    return [entry for one in near if (entry := theory.by_id[one.id]).evidence.measured]


def check_by_grade(
    theory: Theory, data: Dataset, progress: Progress = quiet
) -> dict[DriftGrade, Check]:
    """A row that breaks a law or cannot be read is bad data, so it says nothing of habits."""
    check = watched(theory).check(data, progress)
    is_law = np.array([grade_of(theory.by_id[rule.id]) == "law" for rule in check.rules], bool)
    by_law = is_law[check.rule_index]

    def part(pairs: np.ndarray, valid: np.ndarray) -> Check:
        valid[check.row_index[pairs]] = False
        return Check(check.rules, valid, check.row_index[pairs], check.rule_index[pairs])

    laws = part(by_law, ~data.unreadable)
    habits = part(~by_law & laws.valid[check.row_index], np.ones(len(data), dtype=bool))
    formulas = Grid([entry.rule for entry in watched_entries(theory, "formula")], data.schema)
    return {"law": laws, "formula": check_rows(formulas, data.rows), "habit": habits}


def strip_count(rows: int) -> int:
    return STRIPS_A_WINDOW * min(MOST_WINDOWS, max(1, rows // LEAST_WINDOW))


@dataclass(frozen=True, eq=False)
class GradeCounts:
    rows: np.ndarray
    """[strip, class]: the rows held to these rules. The last class is for those of no known one."""
    broken: np.ndarray
    """[strip]: those that break one."""
    by_rule: Counter[str]

    def __add__(self, other: "GradeCounts") -> "GradeCounts":
        return GradeCounts(
            self.rows + other.rows, self.broken + other.broken, self.by_rule + other.by_rule
        )


@dataclass(frozen=True, eq=False)
class DriftCounts:
    """The counts of two parts of a table add up to those of the whole."""

    laws: GradeCounts
    formulas: GradeCounts
    habits: GradeCounts
    unreadable: int
    """Rows, which count among those that break a law."""
    broken_lines: int
    first: np.ndarray
    last: np.ndarray
    """[strip]: the numbers of its first and last row."""

    @classmethod
    def of(
        cls,
        theory: Theory,
        data: Dataset,
        checks: dict[DriftGrade, Check],
        places: np.ndarray,
        total: int,
    ) -> "DriftCounts":
        """`places` are these rows' positions among about `total` rows."""
        size = strip_count(total)
        strips = np.minimum(places * size // max(total, 1), size - 1)
        known = [name for name, _, _ in theory.provenance.class_rejected]
        classes = np.full(len(data), len(known))
        if data.labels is not None:
            codes = [known.index(c) if c in known else len(known) for c in data.schema.classes]
            classes = np.array(codes, dtype=np.intp)[data.labels]
        cells = strips * (len(known) + 1) + classes

        def counts(check: Check, held: np.ndarray) -> GradeCounts:
            rows = np.bincount(cells[held], minlength=size * (len(known) + 1)).reshape(size, -1)
            by_rule = zip((rule.id for rule in check.rules), check.counts.tolist(), strict=True)
            broken = np.bincount(strips[~check.valid], minlength=size)
            return GradeCounts(rows, broken, +Counter(dict(by_rule)))

        first, last = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)
        np.minimum.at(first, strips, data.source_rows)
        np.maximum.at(last, strips, data.source_rows)
        every = np.ones(len(data), dtype=bool)
        return cls(
            counts(checks["law"], every),
            counts(checks["formula"], every),
            counts(checks["habit"], checks["law"].valid),
            int(data.unreadable.sum()),
            len(data.broken_lines),
            first,
            last,
        )

    @classmethod
    def of_batch(cls, theory: Theory, batch: Dataset, total: int) -> "DriftCounts":
        """For some rows of a file of about `total`, placed by their numbers."""
        return cls.of(theory, batch, check_by_grade(theory, batch), batch.source_rows - 1, total)

    def __add__(self, other: "DriftCounts") -> "DriftCounts":
        return DriftCounts(
            self.laws + other.laws,
            self.formulas + other.formulas,
            self.habits + other.habits,
            self.unreadable + other.unreadable,
            self.broken_lines + other.broken_lines,
            np.minimum(self.first, other.first),
            np.maximum(self.last, other.last),
        )
