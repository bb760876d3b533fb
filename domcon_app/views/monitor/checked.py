"""What the Monitor page shows of a table that is checked against the rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part
from domcon_app.common.wording import counted
from domcon_app.data.bins import roundest
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import recoded, set_aside_column, set_aside_names, to_frame
from domcon_app.data.source import Source
from domcon_app.formats.columns import with_columns
from domcon_app.models.model import Model
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.drift import Breaches, Drift, drift_of
from domcon_app.theory.drift_counts import DriftCounts, DriftGrade, check_by_grade
from domcon_app.theory.language import sentence, why
from domcon_app.theory.sources import read_to_check
from domcon_app.theory.theory import Check, Theory
from domcon_app.views.columns import ViewColumn, count_column, data_columns, feature_column

GRADES: dict[DriftGrade, str] = {"law": "Laws", "formula": "Formulas", "habit": "Habits"}


@dataclass(frozen=True, eq=False)
class CheckedTable:
    """A table checked against a theory, seen by its laws, its formulas or its habits.

    Rows are known by their position in it.
    """

    source: Source | None
    """None for the test rows of the study's own table."""
    data: Dataset
    theory: Theory
    drift: Drift
    checks: dict[DriftGrade, Check]
    model: Model | None
    answers: np.ndarray | None
    """[row]: the model's class for a row that breaks a rule, else -1."""
    class_titles: tuple[str, ...]
    grade: DriftGrade = "law"

    @property
    def first_grade(self) -> DriftGrade:
        """The one with the worst news. A formula's usual exceptions are none."""

        def news(grade: DriftGrade) -> tuple[bool, bool]:
            breaches = self.drift.of(grade)
            return breaches.alarm, breaches.count > 0 and (breaches.alarm or grade != "formula")

        return max(GRADES, key=news)

    @property
    def breaches(self) -> Breaches:
        return self.drift.of(self.grade)

    @property
    def check(self) -> Check:
        return self.checks[self.grade]

    @property
    def title(self) -> str:
        return self.data.name if self.source else f"the test rows of {self.data.name}"

    @cached_property
    def sentences(self) -> dict[str, str]:
        return {one.rule.id: sentence(one.rule, self.theory.schema) for one in self.breaches.rules}

    def rule_columns(self) -> list[ViewColumn]:
        rules = self.breaches.rules
        return [
            ViewColumn(
                self.grade.capitalize(),
                list(self.sentences.values()),
                icon=lambda row: "trending-up" if rules[row].excessive else "minus",
                stretch=True,
                wrap=True,
            ),
            count_column(
                "Rows",
                [one.count for one in rules],
                tip="The rows that break it. In orange: more than chance explains.",
                tone=lambda row: "warning" if rules[row].excessive else None,
            ),
            ViewColumn(
                "Expected",
                [one.expected for one in rules],
                lambda row: "<0.1" if (count := rules[row].expected) < 0.1 else f"{count:,.1f}",
                tip="The rows that would break it, had nothing changed.",
            ),
        ]

    def row_columns(self, first: tuple[str, ...] = ()) -> list[ViewColumn]:
        """A row's reasons start with the rules whose ids are in `first`."""
        counts = np.bincount(self.check.row_index, minlength=len(self.data))
        number, *rest = data_columns(self.data)

        def reason(row: int) -> str:
            rules = sorted(self.check.rules_of(row), key=lambda rule: rule.id not in first)
            values = (why(rule, self.data, row) for rule in rules[:2])
            return "; ".join(dict.fromkeys([*self._fault(row), *values]))

        reasons = ViewColumn(
            "Values that break them",
            counts,
            reason,
            cell_tip=self.explanation,
            left=True,
            width=460,
            wrap=True,
        )
        broken = count_column("Broken", counts, tip=f"The {self.grade}s that the row breaks")
        columns = [number, broken, reasons, *self._set_aside_columns, *rest]
        if self.answers is not None:
            tip = "The class that the model gives this row"
            columns.insert(1, ViewColumn("Model says", self.answers, self._answer, tip, left=True))
        return columns

    def _answer(self, row: int) -> str:
        assert self.answers is not None
        return self.class_titles[self.answers[row]]

    @cached_property
    def _set_aside_columns(self) -> list[ViewColumn]:
        """Addresses, times and the like, by which a row can be followed up."""
        # Only the listed rows are coded: a large file may hold a million different addresses.
        rows, columns = self.check.rejected, []
        listed = self.data.take(rows)
        for name in set_aside_names(self.data):
            feature, cells = set_aside_column(listed, name)
            values = np.full(len(self.data), np.nan)
            values[rows] = cells
            columns.append(feature_column(feature, values))
        return columns

    def _fault(self, row: int) -> list[str]:
        faults = self.data.faults
        return [faults[row]] if faults is not None and faults[row] else []

    def explanation(self, row: int, most: int | None = 8) -> str:
        """A line for each rule that the row breaks."""
        rules = self.check.rules_of(row)
        lines = [f"Cannot be read: {fault}." for fault in self._fault(row)]
        lines += [
            f"Breaks “{self.sentences[rule.id]}”: {why(rule, self.data, row)}."
            for rule in rules[:most]
        ]
        more = len(rules[most:]) if most else 0
        return "\n".join([*lines, *([f"And {counted(more, 'more rule')}."] if more else [])])

    def rejected(self, rules: tuple[str, ...] = (), stretch: int | None = None) -> np.ndarray:
        """The rejected rows: all, or those that break one of `rules` and lie in `stretch`."""
        check = self.check
        numbers = [number for number, rule in enumerate(check.rules) if rule.id in rules]
        rows = check.rejected
        if numbers:
            rows = np.unique(check.row_index[np.isin(check.rule_index, numbers)])
        if stretch is not None:
            start, end = self.drift.edges[stretch : stretch + 2]
            rows = rows[(start <= rows) & (rows < end)]
        return rows

    def heading(self, count: int, rules: tuple[str, ...], stretch: int | None) -> str:
        """Of what `rejected` gave."""
        words = [counted(count, "row")]
        selected = f"the selected {self.grade}{'s' * bool(rules[1:])}"
        words.append(f"breaking {selected if rules else f'a {self.grade}'}")
        if stretch is not None:
            words.append(f"among {self.stretch_text(stretch)}")
        return " ".join(words)

    def detail(self, rows: np.ndarray, rules: tuple[str, ...]) -> str:
        """What the tables cut short: one selected row's reasons, else one selected rule."""
        if len(rows) == 1:
            return self.explanation(int(rows[0]), 3)
        return f"The rule: {self.sentences[rules[0]]}" if len(rules) == 1 else ""

    @property
    def ticks(self) -> list[tuple[float, str]]:
        count = len(self.data)
        step = max(1, round(roundest(count / 7, count / 4)))
        return [(at + 0.5, f"{self.data.source_rows[at]:,}") for at in range(step - 1, count, step)]

    def stretch_at(self, row: float) -> int | None:
        stretch = int(np.searchsorted(self.drift.edges, row, side="right")) - 1
        return stretch if 0 <= stretch < len(self.breaches.shares) else None

    def stretch_text(self, stretch: int) -> str:
        start, end = self.drift.edges[stretch : stretch + 2]
        first, last = self.data.source_rows[[start, end - 1]]
        return f"rows {first:,} to {last:,}"

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows with their numbers and reasons, to save."""
        chosen = self.data.take(rows)
        reasons = [self.explanation(row, None).replace("\n", " ") for row in rows.tolist()]
        said = {} if self.answers is None else {"model_says": list(map(self._answer, rows))}
        return with_columns(
            to_frame(chosen), source_row=chosen.source_rows, **said, reasons=reasons
        )


def check_table(
    work: Workspace, source: Source | None, earlier: CheckedTable | None, progress: Progress
) -> CheckedTable:
    """Check a table. One that was read `earlier` is read again only for other features."""
    theory = work.enforced
    if source is None:
        data = work.result(stages.TABLE).test
        if not len(data):
            raise DomconError("This table has no test rows.")
    elif earlier and earlier.source == source and _features(earlier.theory) == _features(theory):
        data = earlier.data
    else:
        data = read_to_check(theory, source, part(progress, 0, 0.7))
        if not len(data):
            raise DomconError(f"{data.name} is empty: it has a header, but no rows.")
    checks = check_by_grade(theory, data, part(progress, 0.7, 0.9))
    drift = drift_of(theory, DriftCounts.of(theory, data, checks, np.arange(len(data)), len(data)))
    listed = ~np.all([check.valid for check in checks.values()], axis=0)
    model = work.model
    titles = tuple(map(work.study.threat.title, model.encoding.schema.classes if model else ()))
    answers = _answers(model, data, listed)
    return CheckedTable(source, data, theory, drift, checks, model, answers, titles)


def _answers(model: Model | None, data: Dataset, listed: np.ndarray) -> np.ndarray | None:
    """None without a model that can take these rows."""
    if model is None or not listed.any():
        return None
    answers = np.full(len(data), -1)
    try:
        answers[listed] = model.predict(recoded(data.take(listed), model.encoding.schema))
    except DomconError:
        return None
    return answers


def _features(theory: Theory) -> list[tuple[str, bool]]:
    return [(feature.name, feature.categorical) for feature in theory.schema.features]
