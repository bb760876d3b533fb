"""One example: its versions side by side, and the reasons between them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.common.errors import DomconError
from domcon_app.common.wording import MISSING, counted, listed, percent
from domcon_app.data.schema import Feature, Schema, number_in, number_text
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.result import Status
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.examples.examples import Examples, followed
from domcon_app.views.examples.listing import MOST_NAMES, row_figure_text
from domcon_app.views.examples.row_status import STATUS_WORDS, RowStatus
from domcon_app.views.scales import short_number
from domcon_app.views.titles import attack_title

ORIGINAL, ADVERSARIAL, REPAIRED, EDITED = "Original", "Adversarial", "Repaired", "Your edit"
MARKS: dict[str, Tone] = {ADVERSARIAL: "bad", REPAIRED: "good", EDITED: "warning"}
LEADING_CLASSES = 3
LONGEST_NUMBER = 9


@dataclass(frozen=True, eq=False)
class RowVersion:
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
    figures: list[float]
    """In the order of FIGURES."""
    answer: int
    """The model's class, which under a threshold need not have the highest score."""
    followed: np.ndarray
    """[feature]: it has changed, as a formula works it out."""

    def leading(self, label: int) -> list[int]:
        """The true class, always in the same place, the answer, and the likeliest others."""
        ranked = np.argsort(-self.scores, kind="stable").tolist()
        return list(dict.fromkeys([label, self.answer, *ranked]))[:LEADING_CLASSES]

    @property
    def checks(self) -> tuple[tuple[str, bool], ...]:
        rules = f"Breaks {counted(len(self.broken), 'rule')}" if self.broken else "Valid record"
        threat = "Within threat" if self.within else "Beyond threat"
        return (rules, not self.broken), (threat, self.within)


@dataclass(frozen=True, eq=False)
class Inspection:
    examples: Examples
    position: int
    versions: tuple[RowVersion, ...] = ()

    @classmethod
    def of(cls, examples: Examples, position: int) -> "Inspection":
        bare, tried = cls(examples, position), examples.tried
        records = {ORIGINAL: examples.attacked.rows[position]}
        if changed(records[ORIGINAL], tried.records[position]).any():
            records[ADVERSARIAL] = tried.records[position]
        if tried.repair[position] == Status.PROJECTED:
            records[REPAIRED] = tried.repaired[position]
        return replace(bare, versions=tuple(bare._version(*pair) for pair in records.items()))

    @property
    def schema(self) -> Schema:
        return self.examples.attacked.schema

    @property
    def label(self) -> int:
        return int(self.examples.arena.labels[self.position])

    @cached_property
    def reach(self) -> Reach:
        return self.examples.arena.reach.take(np.array([self.position]))

    @property
    def edited(self) -> bool:
        return self.versions[-1].title == EDITED

    @property
    def title(self) -> str:
        examples, at = self.examples, self.position
        return f"Row {examples.attacked.source_rows[at]} · {examples.class_titles[self.label]}"

    @property
    def verdict(self) -> tuple[str, Tone]:
        if not self.edited:
            words = STATUS_WORDS[RowStatus(self.examples.tried.status[self.position])]
            attack = self.examples.tried.attack[self.position]
            cost = self.examples.costs[self.position]
            made = [attack_title(attack), "" if np.isnan(cost) else f"cost {short_number(cost)}"]
            about = f" ({', '.join(filter(None, made))})" * any(made)
            return f"{words.title}{about}. {words.explanation}", words.tone
        version = self.versions[-1]
        if not version.fools:
            return "Your edit does not fool the model.", "good"
        if version.broken:
            return "Your edit fools the model, but the rules turn it away.", "accent"
        if not version.within:
            return "Your edit is valid and fools the model, but goes beyond the threat.", "warning"
        return "Your edit is valid, keeps the threat, and fools the model.", "bad"

    def with_value(self, feature: int, value: float) -> "Inspection":
        """With the last version edited. Derived features follow, but for one that is set by hand.
        An edit that changes nothing is none."""
        record, plain = self.versions[-1].record.copy(), self.reset()
        record[feature] = value
        by_hand = self.reach.following(record[None])[0, feature]
        if changed(self.versions[-1].record, record).any() and not by_hand:
            (record,) = self.reach.follow(record[None])
        if not changed(plain.versions[-1].record, record).any():
            return plain
        return replace(self, versions=(*plain.versions, self._version(EDITED, record)))

    def reset(self) -> "Inspection":
        return replace(self, versions=self.versions[:-1]) if self.edited else self

    @cached_property
    def order(self) -> np.ndarray:
        """The features: those changed, those that followed, the rest. An edit moves none."""
        versions = self.reset().versions
        moved = np.array([changed(versions[0].record, version.record) for version in versions])
        own = moved & ~np.array([version.followed for version in versions])
        return np.lexsort((~moved.any(axis=0), ~own.any(axis=0)))

    def matching(self, text: str) -> np.ndarray:
        """Of `order`, the features whose names hold this text."""
        wanted = text.strip().casefold()
        return self.order[[wanted in self.schema.names[at].casefold() for at in self.order]]

    def allowed(self, position: int) -> str:
        """What the threat lets one feature be."""
        reach, name = self.reach, self.schema.names[position]
        if reach.derived and reach.follows[0, position]:
            return f"follows from {listed(reach.derived.sources(name))}"
        blank = reach.blankable is not None and reach.blankable[0, position]
        return self._range(position) + ", and may be left blank" * bool(blank)

    def _range(self, position: int) -> str:
        reach = self.reach
        if not reach.movable[0, position]:
            return "cannot change"
        feature = self.schema.features[position]
        if feature.categorical:
            values = list(compress(feature.values, reach.allowed[position][0]))
            return f"may be {listed(values, MOST_NAMES, 'or')}"
        low, high = reach.low[0, position], reach.high[0, position]
        return f"may be {number_text(low)} to {number_text(high)}"

    def cell_columns(self) -> list[ViewColumn]:
        features, tried = self.schema.features, self.examples.tried
        freed = tried.freed[self.position] & self.examples.by_dpll
        names = ViewColumn(
            "Feature",
            self.schema.names,
            icon=lambda at: "lock-open-variant-outline" if freed[at] else None,
            cell_tip=lambda at: f"{features[at].name}: under the threat it {self.allowed(at)}.",
            stretch=True,
        )

        def column(before: RowVersion, version: RowVersion) -> ViewColumn:
            moved = changed(before.record, version.record)
            same = (
                ~changed(self.versions[0].record, version.record) & ~moved & (version is not before)
            )

            def mark(at: int) -> Tone | None:
                return MARKS[version.title] if moved[at] and not version.followed[at] else None

            def icon(at: int) -> str | None:
                name = "function-variant" if version.followed[at] else "arrow-right"
                return name if moved[at] else None

            def text(at: int) -> str:
                return cell_text(features[at], version.record[at])

            return ViewColumn(
                version.title,
                version.record,
                text,
                tone=lambda at: "muted" if same[at] else mark(at),
                mark=mark,
                icon=icon,
                cell_tip=lambda at: (
                    text(at) + f": it {self.allowed(at)}" * bool(version.followed[at])
                ),
                left=True,
                stretch=True,
            )

        return [names, *map(column, (self.versions[0], *self.versions), self.versions)]

    def figure_columns(self) -> list[ViewColumn]:
        def column(version: RowVersion) -> ViewColumn:
            texts = list(map(row_figure_text, FIGURES, version.figures))
            return ViewColumn(
                version.title, version.figures, texts.__getitem__, left=True, stretch=True
            )

        titles = [figure.title for figure in FIGURES]
        names = ViewColumn(
            "Figure", titles, cell_tip=lambda at: FIGURES[at].explanation, stretch=True
        )
        return [names, *map(column, self.versions)]

    @property
    def likeliest(self) -> np.ndarray:
        """The classes, by their highest score in any version."""
        return np.argsort(
            -np.max([version.scores for version in self.versions], axis=0), kind="stable"
        )

    def score_columns(self) -> list[ViewColumn]:
        def column(version: RowVersion) -> ViewColumn:
            texts = [percent(score) for score in version.scores]
            return ViewColumn(
                version.title, version.scores, texts.__getitem__, left=True, stretch=True
            )

        names = ViewColumn(
            "Class",
            self.examples.class_titles,
            icon=lambda at: "check" if at == self.label else None,
            stretch=True,
        )
        return [names, *map(column, self.versions)]

    def _version(self, title: str, record: np.ndarray) -> RowVersion:
        examples, here, records = self.examples, np.array([self.position]), record[None]
        arena = examples.arena.take(here)
        figures = examples.yardstick.measure(examples.attacked.take(here), records)
        scores, answers = arena.model.probabilities(records), arena.model.predict(records)
        broken = arena.grid.broken(records) if title == ORIGINAL else arena.broken(records)
        # That an attack has ignored a formula is said once, as a broken rule.
        reach = arena.blind.reach if title == ADVERSARIAL and broken.any() else arena.reach
        within = title == ORIGINAL or any(one.contains(records)[0] for one in (arena.reach, reach))
        return RowVersion(
            title,
            record,
            scores[0],
            tuple(arena.grid.rules[at] for at in np.flatnonzero(broken[0])),
            () if within else _out_of_reach(arena.reach, record),
            within,
            bool(arena.fooled(answers)[0]),
            [float(figures[figure.name][0]) for figure in FIGURES],
            int(answers[0]),
            followed(arena.reach, records)[0],
        )


def _out_of_reach(reach: Reach, record: np.ndarray) -> tuple[int, ...]:
    """The features whose change would leave one row's reach even by itself."""
    moved = np.flatnonzero(changed(reach.origin[0], record) & ~followed(reach, record[None])[0])
    each = reach.take(np.zeros(len(moved), dtype=int))
    probes = each.origin.copy()
    probes[np.arange(len(moved)), moved] = record[moved]
    set_by_hand = each.following(probes)[np.arange(len(moved)), moved]
    alone = replace(each, derived=None, ties=None, max_cost=None)
    return tuple(moved[set_by_hand | ~alone.contains(probes)].tolist())


def cell_text(feature: Feature, cell: float) -> str:
    """A long number is rounded to fit its column. The editor shows all of it."""
    text = MISSING if math.isnan(cell) else feature.text(cell)
    if feature.categorical or math.isnan(cell) or len(text) <= LONGEST_NUMBER:
        return text
    if abs(cell) < 1e6:
        return f"{cell:.7g}"
    return f"{cell:.0f}" if abs(cell) < 10**LONGEST_NUMBER else f"{cell:.4g}"


def change_text(feature: Feature, before: float, after: float) -> str:
    return f"{feature.name}: {cell_text(feature, before)} → {cell_text(feature, after)}"


def typed_cell(feature: Feature, text: str) -> float:
    """Nothing typed is a missing cell."""
    if not (text := text.strip()):
        return math.nan
    # Models that compute in single precision can take no more.
    if not abs(number := number_in(text)) < 1e30:
        raise DomconError(f"{feature.name} takes a number such as 12 or 0.5, not “{text}”.")
    return number
