"""What the Monitor page shows of a checked table, and of two theories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part
from domcon_app.common.wording import counted
from domcon_app.data.bins import roundest
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import to_frame
from domcon_app.data.source import Source
from domcon_app.formats.columns import with_columns
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.diff import TheoryDiff
from domcon_app.theory.drift import Drift, monitor
from domcon_app.theory.language import sentence, why
from domcon_app.theory.sources import read_to_check
from domcon_app.theory.theory import Theory
from domcon_app.views.columns import Tone, ViewColumn, count_column, data_columns

CHANGE_TONES: dict[str, Tone] = {"added": "good", "removed": "bad", "adjusted": "warning"}


@dataclass(frozen=True, eq=False)
class Watched:
    """A table checked against a theory. Rows are known by their position in it."""

    source: Source | None
    """None for the test rows of the study's own table."""
    data: Dataset
    theory: Theory
    drift: Drift

    @property
    def title(self) -> str:
        return self.data.name if self.source else f"the test rows of {self.data.name}"

    @cached_property
    def sentences(self) -> dict[str, str]:
        return {one.rule.id: sentence(one.rule, self.theory.schema) for one in self.drift.rules}

    def rule_columns(self) -> list[ViewColumn]:
        rules = self.drift.rules
        return [
            ViewColumn(
                "Rule",
                list(self.sentences.values()),
                icon=lambda row: "trending-up" if rules[row].drifted else "minus",
                stretch=True,
            ),
            count_column(
                "Rows",
                [one.count for one in rules],
                tip="The rows that break it. In orange: more than chance explains.",
                tone=lambda row: "warning" if rules[row].drifted else None,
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
        check = self.drift.check
        counts = np.bincount(check.row_index, minlength=len(self.data))
        number, *rest = data_columns(self.data)

        def reason(row: int) -> str:
            rules = sorted(check.rules_of(row), key=lambda rule: rule.id not in first)
            return "; ".join(dict.fromkeys(why(rule, self.data, row) for rule in rules[:3]))

        return [
            number,
            count_column("Rules broken", counts),
            ViewColumn(
                "Values that break them",
                counts,
                reason,
                cell_tip=self.explanation,
                left=True,
                width=380,
            ),
            *rest,
        ]

    def explanation(self, row: int, most: int | None = 8) -> str:
        """A line for each rule that the row breaks."""
        rules = self.drift.check.rules_of(row)
        lines = [
            f"Breaks “{self.sentences[rule.id]}”: {why(rule, self.data, row)}."
            for rule in rules[:most]
        ]
        more = len(rules) - len(lines)
        return "\n".join([*lines, *([f"And {counted(more, 'more rule')}."] if more else [])])

    def rejected(self, rules: tuple[str, ...] = (), window: int | None = None) -> np.ndarray:
        """The rejected rows: all, or those that break one of `rules` and lie in `window`."""
        check = self.drift.check
        numbers = [number for number, rule in enumerate(check.rules) if rule.id in rules]
        rows = check.rejected
        if numbers:
            rows = np.unique(check.row_index[np.isin(check.rule_index, numbers)])
        if window is not None:
            start, end = self.drift.edges[window : window + 2]
            rows = rows[(start <= rows) & (rows < end)]
        return rows

    def heading(self, count: int, rules: tuple[str, ...], window: int | None) -> str:
        """Of what `rejected` gave."""
        words = [counted(count, "rejected row")]
        if rules:
            words.append(f"breaking the selected {'rules' if rules[1:] else 'rule'}")
        if window is not None:
            words.append(f"among {self.window_text(window)}")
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

    def window_at(self, row: float) -> int | None:
        window = int(np.searchsorted(self.drift.edges, row, side="right")) - 1
        return window if 0 <= window < len(self.drift.shares) else None

    def window_text(self, window: int) -> str:
        start, end = self.drift.edges[window : window + 2]
        first, last = self.data.source_rows[[start, end - 1]]
        return f"rows {first:,} to {last:,}"

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows with their numbers and reasons, to save."""
        chosen = self.data.take(rows)
        reasons = [self.explanation(row, None).replace("\n", " ") for row in rows.tolist()]
        return with_columns(to_frame(chosen), source_row=chosen.source_rows, reasons=reasons)


def watch(
    work: Workspace, source: Source | None, earlier: Watched | None, progress: Progress
) -> Watched:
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
    return Watched(source, data, theory, monitor(theory, data, part(progress, 0.7, 1)))


def _features(theory: Theory) -> list[tuple[str, bool]]:
    return [(feature.name, feature.categorical) for feature in theory.schema.features]


def training_rows_between(table: Dataset, first: int, last: int) -> np.ndarray:
    """The positions of the training rows with these numbers in their file."""
    inside = (first <= table.source_rows) & (table.source_rows <= last)
    return np.flatnonzero(inside if table.is_test is None else inside & ~table.is_test)


def basis(work: Workspace) -> str:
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
