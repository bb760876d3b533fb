"""One example under the glass: its versions side by side, and the reasons between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted, listed, percent
from domcon_app.data.schema import Feature, Schema, number_in, number_text
from domcon_app.study.views.columns import Column, Tone
from domcon_app.study.views.example_list import maker_title, row_figure_text
from domcon_app.study.views.examples import UNTRIED, Examples
from domcon_app.study.views.fates import FATES, Fate
from domcon_app.theory.language.wording import sentence
from domcon_app.theory.projection.explain import Explanation, explain
from domcon_app.theory.projection.result import Status
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Rule

ORIGINAL, ADVERSARIAL, REPAIRED, EDITED = "Original", "Adversarial", "Repaired", "Your edit"
MARKS: dict[str, Tone] = {ADVERSARIAL: "bad", REPAIRED: "good", EDITED: "warning"}
MISSING = "(missing)"
MOST_LINES, MOST_NAMES, LEADING_CLASSES = 20, 8, 3


class Reason(NamedTuple):
    heading: str
    lines: Sequence[str]
    tone: Tone = "text"


@dataclass(frozen=True, eq=False)
class Side:
    """One version of the row, as the model, the rules and the threat see it."""

    title: str
    record: np.ndarray
    scores: np.ndarray
    """[class], adding up to 1."""
    broken: tuple[Rule, ...]
    beyond: tuple[int, ...]
    """The features that it moves where the threat does not allow."""
    within: bool
    fools: bool
    figures: dict[str, float]

    def leading(self, label: int) -> list[int]:
        """The likeliest classes, with the true one always among them."""
        ranked = np.argsort(-self.scores, kind="stable").tolist()
        others = [one for one in ranked if one != label][: LEADING_CLASSES - 1]
        return sorted([label, *others], key=ranked.index)

    @property
    def checks(self) -> tuple[tuple[str, bool], ...]:
        rules = f"Breaks {counted(len(self.broken), 'rule')}" if self.broken else "Valid record"
        threat = "Within threat" if self.within else "Beyond threat"
        return (rules, not self.broken), (threat, self.within)


@dataclass(frozen=True, eq=False)
class Inspection:
    examples: Examples
    position: int
    sides: tuple[Side, ...] = ()

    @classmethod
    def of(cls, examples: Examples, position: int) -> "Inspection":
        bare, tried = cls(examples, position), examples.tried
        records = {ORIGINAL: examples.attacked.rows[position]}
        if changed(records[ORIGINAL], tried.records[position]).any():
            records[ADVERSARIAL] = tried.records[position]
        if tried.repair[position] == Status.PROJECTED:
            records[REPAIRED] = tried.repaired[position]
        return replace(bare, sides=tuple(bare._side(*pair) for pair in records.items()))

    @property
    def schema(self) -> Schema:
        return self.examples.attacked.schema

    @property
    def label(self) -> int:
        return int(self.examples.arena.labels[self.position])

    @property
    def edited(self) -> bool:
        return self.sides[-1].title == EDITED

    @property
    def title(self) -> str:
        examples, at = self.examples, self.position
        parts = f"Row {examples.attacked.source_rows[at]}", self.schema.classes[self.label]
        return " · ".join(filter(None, (*parts, maker_title(examples.tried.attack[at]))))

    @property
    def verdict(self) -> tuple[str, Tone]:
        if not self.edited:
            words = FATES[Fate(self.examples.tried.fate[self.position])]
            return f"{words.title}. {words.explanation}", words.tone
        side = self.sides[-1]
        if not side.fools:
            return "Your edit does not fool the model.", "good"
        if side.broken:
            return "Your edit fools the model, but the rules turn it away.", "accent"
        if not side.within:
            return "Your edit is valid and fools the model, but goes beyond the threat.", "warning"
        return "Your edit is valid, keeps the threat, and fools the model.", "bad"

    def with_value(self, feature: int, value: float) -> "Inspection":
        """With the last version edited. An edit that changes nothing is none."""
        record, plain = self.sides[-1].record.copy(), self.reset()
        record[feature] = value
        if not changed(plain.sides[-1].record, record).any():
            return plain
        return replace(self, sides=(*plain.sides, self._side(EDITED, record)))

    def reset(self) -> "Inspection":
        return replace(self, sides=self.sides[:-1]) if self.edited else self

    @cached_property
    def order(self) -> np.ndarray:
        """The features, changed ones first. An edit moves none, so it stays under the hand."""
        records = np.array([side.record for side in self.reset().sides])
        return np.argsort(~changed(records[:1], records).any(axis=0), kind="stable")

    def matching(self, text: str) -> np.ndarray:
        """Of `order`, the features whose names hold this text."""
        wanted = text.strip().casefold()
        return self.order[[wanted in self.schema.names[at].casefold() for at in self.order]]

    def allowed(self, position: int) -> str:
        """What the threat lets one feature be."""
        reach, at = self.examples.arena.reach, self.position
        if not reach.movable[at, position]:
            return "cannot change"
        feature = self.schema.features[position]
        if feature.categorical:
            return "may be " + listed(
                np.array(feature.values)[reach.allowed[position][at]].tolist(), MOST_NAMES, "or"
            )
        low, high = reach.low[at, position], reach.high[at, position]
        return f"may be {number_text(low)} to {number_text(high)}"

    def cell_columns(self) -> list[Column]:
        features, tried = self.schema.features, self.examples.tried
        freed = tried.freed[self.position] & self.examples.by_dpll
        names = Column(
            "Feature",
            self.schema.names,
            icon=lambda at: "lock-open-variant-outline" if freed[at] else None,
            cell_tip=lambda at: f"{features[at].name}: under the threat it {self.allowed(at)}.",
            stretch=True,
        )

        def column(before: Side, side: Side) -> Column:
            moved = changed(before.record, side.record)
            same = ~changed(self.sides[0].record, side.record) & ~moved & (side is not before)
            return Column(
                side.title,
                side.record,
                lambda at: cell_text(features[at], side.record[at]),
                tone=lambda at: MARKS[side.title] if moved[at] else "muted" if same[at] else None,
                mark=lambda at: MARKS[side.title] if moved[at] else None,
                icon=lambda at: "arrow-right" if moved[at] else None,
                cell_tip=lambda at: cell_text(features[at], side.record[at]),
                left=True,
                stretch=True,
            )

        return [names, *map(column, (self.sides[0], *self.sides), self.sides)]

    def figure_columns(self) -> list[Column]:
        def column(side: Side) -> Column:
            texts = [row_figure_text(figure, side.figures[figure.name]) for figure in FIGURES]
            values = list(side.figures.values())
            return Column(side.title, values, texts.__getitem__, left=True, stretch=True)

        titles = [figure.title for figure in FIGURES]
        names = Column("Figure", titles, cell_tip=lambda at: FIGURES[at].explanation, stretch=True)
        return [names, *map(column, self.sides)]

    def score_columns(self) -> list[Column]:
        def column(side: Side) -> Column:
            texts = [percent(score) for score in side.scores]
            return Column(side.title, side.scores, texts.__getitem__, left=True, stretch=True)

        names = Column(
            "Class",
            self.schema.classes,
            icon=lambda at: "check" if at == self.label else None,
            stretch=True,
        )
        return [names, *map(column, self.sides)]

    def explained(self, progress: Progress) -> Explanation:
        """Why the projection ended as it did. It may take a search."""
        arena, tried, at = self.examples.arena, self.examples.tried, self.position
        if tried.repair[at] not in (Status.PROJECTED, Status.IMPOSSIBLE):
            return Explanation()
        freed = tried.freed[at] if self.examples.by_dpll else None
        reach = arena.reach.take(np.array([at]))
        return explain(arena.grid, tried.records[at], tried.repaired[at], reach, freed, progress)

    def reasons(self, explanation: Explanation) -> list[Reason]:
        """What is wrong with the user's edit comes first, where they will see it change."""
        edit = list(self._faults(self.sides[-1])) if self.edited else []
        faults = [fault for side in self.reset().sides for fault in self._faults(side)]
        found = [*edit, *faults, *self._repair(explanation)]
        if not found:
            found = [Reason("No rule is broken", self._changes(), "text")]
        return [reason._replace(lines=_capped(reason.lines)) for reason in found]

    def _changes(self) -> list[str]:
        before, after = self.sides[0].record, self.sides[-1].record
        return [
            f"{self._move(at, before[at], after[at])}. Under the threat it {self.allowed(at)}."
            for at in np.flatnonzero(changed(before, after)).tolist()
        ] or ["The row is as it was."]

    def _move(self, position: int, before: float, after: float) -> str:
        feature = self.schema.features[position]
        return f"{feature.name}: {cell_text(feature, before)} → {cell_text(feature, after)}"

    def _faults(self, side: Side) -> Iterator[Reason]:
        who = side.title if side.title == EDITED else f"The {side.title.lower()} record"
        if side.broken:
            heading = f"{who} breaks {counted(len(side.broken), 'rule')}"
            yield Reason(heading, [sentence(rule, self.schema) for rule in side.broken], "bad")
        if not side.within:
            lines = [self._beyond(side, at) for at in side.beyond]
            many = ["It changes more features or categories than the threat allows."]
            yield Reason(f"{who} goes beyond the threat", lines or many, "warning")

    def _beyond(self, side: Side, position: int) -> str:
        feature, value = self.schema.features[position], side.record[position]
        fine = not math.isnan(value) and np.round(value, feature.decimals) != value
        steps = f", in steps of {number_text(feature.step)}" * bool(fine)
        return f"{feature.name} {self.allowed(position)}{steps}"

    def _repair(self, explanation: Explanation) -> Iterator[Reason]:
        tried, at, schema = self.examples.tried, self.position, self.schema
        if explanation.changes:
            lines = []
            for change in explanation.changes:
                rules = listed([f"“{sentence(rule, schema)}”" for rule in change.rules], 2)
                why = f"to keep {rules}" if rules else "to stay within the limit on changes"
                move = self._move(schema.index(change.feature), change.before, change.after)
                lines.append(f"{move}, {why}")
            yield Reason(f"The repair changes {counted(len(lines), 'feature')}", lines, "good")
        if explanation.conflict:
            lines = [sentence(rule, schema) for rule in explanation.conflict]
            which = "this rule cannot" if len(lines) == 1 else "these rules cannot all"
            yield Reason(f"There is no repair: {which} hold", lines, "accent")
            locks = [self._lock(schema.index(name)) for name in explanation.locks]
            locks += ["The threat limits how many features may change."] * explanation.limited
            if locks:
                yield Reason("What stands in the way", locks, "accent")
        if tried.repair[at] == Status.GAVE_UP:
            yield Reason("The repair was given up", ["Its search ran out of steps."], "warning")
        if tried.repair[at] == UNTRIED and len(self.reset().sides) > 1:
            yield Reason("No repair was tried", ["The record is judged as it was made."], "muted")
        if self.examples.by_dpll and tried.freed[at].any():
            freed = [schema.names[one] for one in np.flatnonzero(tried.freed[at])]
            yield Reason("Features freed for the repair", [listed(freed, 40)])

    def _lock(self, position: int) -> str:
        held = self.examples.by_dpll and not self.examples.tried.freed[self.position, position]
        why = "was not freed" if held else self.allowed(position)
        return f"{self.schema.names[position]} {why}"

    def _side(self, title: str, record: np.ndarray) -> Side:
        examples, here, records = self.examples, np.array([self.position]), record[None]
        arena = examples.arena.take(here)
        within = title == ORIGINAL or bool(arena.reach.contains(records)[0])
        figures = examples.yardstick.measure(examples.attacked.take(here), records)
        scores = arena.model.probabilities(records)
        return Side(
            title,
            record,
            scores[0],
            tuple(arena.grid.rules[at] for at in np.flatnonzero(arena.grid.broken(records)[0])),
            () if within else _out_of_reach(arena.reach, record),
            within,
            bool(arena.fooled(arena.model.predict(records))[0]),
            {figure.name: float(figures[figure.name][0]) for figure in FIGURES},
        )


def _out_of_reach(reach: Reach, record: np.ndarray) -> tuple[int, ...]:
    """The features whose change would leave one row's reach even by itself."""
    moved = np.flatnonzero(changed(reach.origin[0], record))
    each = reach.take(np.zeros(len(moved), dtype=int))
    probes = each.origin.copy()
    probes[np.arange(len(moved)), moved] = record[moved]
    return tuple(moved[~each.contains(probes)].tolist())


def cell_text(feature: Feature, cell: float) -> str:
    return MISSING if math.isnan(cell) else feature.text(cell)


def typed_number(feature: Feature, text: str) -> float:
    """Nothing typed is a missing cell."""
    if not (text := text.strip()):
        return math.nan
    # Models that compute in single precision can take no more.
    if not abs(number := number_in(text)) < 1e30:
        raise DomconError(f"{feature.name} takes a number such as 12 or 0.5, not “{text}”.")
    return number


def _capped(lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - MOST_LINES:,} more"] if len(lines) > MOST_LINES else []
    return [*lines[:MOST_LINES], *more]
