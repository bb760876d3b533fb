"""An audit: the attacks on one model under one theory and threat, and the figures that follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.cheapest import Cheapest
from domcon_app.adversary.figures import Detection, Exposure, area_under_curve, detection, exposure
from domcon_app.adversary.imperceptibility import Yardstick, summarise
from domcon_app.adversary.recipes import Recipe, first_recipes, recipe_finds
from domcon_app.adversary.results import AttackResult, Proof, ProofStatus
from domcon_app.adversary.sweep import Sweep
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import kept_names, to_export
from domcon_app.formats.columns import with_columns
from domcon_app.models.model import Model
from domcon_app.study.ladder import Rung, ladder
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.dpll import clause_satisfaction

# A model's accuracy is measured on at most this many test rows, evenly spread.
ACCURACY_ROWS = 200_000


@dataclass(frozen=True)
class Accuracy:
    """On all the test rows."""

    rows: int
    model: float
    majority: float
    """Of always answering the class that is commonest in training."""
    auc: float | None = None
    confusion: tuple[tuple[int, ...], ...] = ()
    """[true class][answer]: counts of rows."""


def measure_accuracy(model: Model, table: Dataset) -> Accuracy:
    assert table.is_test is not None and table.labels is not None  # there is a model
    test = np.flatnonzero(table.is_test)
    if not len(test):
        raise DomconError("There are too few rows to set any aside for testing a model.")
    sample = test[:: len(test) // ACCURACY_ROWS + 1]
    rows, labels = table.take(sample).rows, table.labels[sample]
    confusion = np.zeros((len(table.schema.classes),) * 2, dtype=int)
    np.add.at(confusion, (labels, model.predict(rows)), 1)
    commonest = np.bincount(table.labels[~table.is_test]).argmax()
    return Accuracy(
        len(test),
        float(confusion.trace() / len(labels)),
        float(np.mean(labels == commonest)),
        area_under_curve(model, rows, labels),
        tuple(map(tuple, confusion.tolist())),
    )


@dataclass(frozen=True)
class WithHabits:
    """What enforcing the habits too buys, and its price in real test rows."""

    robust_accuracy: float
    rejected: float
    rejected_by_class: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, eq=False)
class Audit:
    """Every array is by position in `attacked`."""

    arena: Arena
    threat: Threat
    attacked: Dataset
    accuracy: Accuracy
    results: Mapping[str, AttackResult]
    keep: tuple[str, ...] = ()
    """The columns that are set aside and still go into the outputs."""
    amounts: str | None = None
    """The column whose sums are the exposure."""
    sweep: Sweep | None = None
    proof: Proof | None = None
    with_habits: WithHabits | None = None
    recipes: tuple[Recipe, ...] = ()
    cheapest: Cheapest | None = None

    @cached_property
    def prediction(self) -> np.ndarray:
        return self.arena.model.predict(self.attacked.rows)

    @cached_property
    def correct(self) -> np.ndarray:
        """The rows that are not lost before any attack. Where there is a goal, only it counts."""
        return ~self.arena.fooled(self.prediction)

    @cached_property
    def rejected(self) -> np.ndarray:
        """The real rows that the theory rejects before any attack."""
        return ~self.arena.grid.valid(self.attacked.rows)

    @cached_property
    def finds(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By attack: which rows it broke validly, and with what.

        The sweep, which is more runs of the rule-aware attack, the proof, the search for the
        cheapest records and the recipes add what all missed.
        """
        finds = {name: (result.broken, result.found) for name, result in self.results.items()}

        def missed() -> np.ndarray:
            return self.correct & ~np.any([broken for broken, _ in finds.values()], axis=0)

        if self.sweep is not None and "aware" in finds:
            (broken, found), (swept, records) = finds["aware"], self.sweep.finds
            more = missed() & swept
            finds["aware"] = (broken | more, np.where(more[:, None], records, found))
        if self.proof is not None:
            broken = missed() & (self.proof.status == ProofStatus.BROKEN)
            finds["proof"] = (broken, self.proof.found)
        if self.cheapest is not None and (more := missed() & np.isfinite(self.cheapest.cost)).any():
            finds["cheapest"] = (more, self.cheapest.records)
        works, records = recipe_finds(self.arena, self.recipes)
        if (more := missed() & works).any():
            finds["recipe"] = (more, records)
        return finds

    @cached_property
    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rows anything broke, and for each the record that changes the fewest features."""
        rows = self.attacked.rows
        records, fewest = rows.copy(), np.full(len(rows), np.inf)
        for broken, found in self.finds.values():
            count = self.arena.reach.moved(found).sum(axis=1)
            better = broken & (count < fewest)
            records[better], fewest[better] = found[better], count[better]
        return np.isfinite(fewest), records

    @cached_property
    def passes(self) -> np.ndarray:
        """The broken rows whose best record keeps every rule, even those that the row breaks."""
        return self.best[0] & self.arena.grid.valid(self.best[1])

    @cached_property
    def costs(self) -> np.ndarray:
        """Of the cheapest valid record known for each broken row; NaN for the others."""
        costs = np.full(len(self.attacked), np.inf) if self.cheapest is None else self.cheapest.cost
        for broken, found in (*self.finds.values(), recipe_finds(self.arena, self.recipes)):
            costs = np.where(broken, np.minimum(costs, self.arena.reach.cost(found)), costs)
        return np.where(self.best[0], costs, np.nan)

    @cached_property
    def detection(self) -> Detection | None:
        return detection(self.arena, self.robust, self.accuracy.confusion)

    @cached_property
    def exposure(self) -> Exposure | None:
        if self.amounts is None:
            return None
        return exposure(self.amounts, self.attacked, self.correct, self.robust)

    @property
    def robust(self) -> np.ndarray:
        return self.correct & ~self.best[0]

    @property
    def bracket(self) -> tuple[float, float]:
        """True robust accuracy lies between the share proven safe and the share not broken."""
        proven = self.ladder[-1].share if self.proof is not None else 0.0
        return proven, float(self.robust.mean())

    @cached_property
    def ladder(self) -> tuple[Rung, ...]:
        return ladder(self.correct, self.robust, self.results.values(), self.proof)

    def class_ladder(self, name: str) -> tuple[Rung, ...]:
        members = self.arena.labels == self.attacked.schema.classes.index(name)
        return tuple(rung.among(members) for rung in self.ladder)

    @cached_property
    def feature_use(self) -> np.ndarray:
        """[feature]: the share of the broken rows whose best record changes it."""
        broken, records = self.best
        return self.arena.reach.moved(records)[broken].sum(axis=0) / max(1, broken.sum())

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick(self.arena.train, self.arena.theory)

    @cached_property
    def figures(self) -> dict[str, dict[str, np.ndarray]]:
        """By attack, each imperceptibility figure of its last records, before any repair."""
        return {
            name: self.yardstick.measure(self.attacked, result.at().records)
            for name, result in self.results.items()
        }

    def imperceptibility(self, attack: str) -> dict[str, float | None]:
        fooled = self.correct & self.arena.fooled(self.results[attack].at().prediction)
        return summarise(self.figures[attack], fooled)

    def clause_bars(
        self, attack: str, iteration: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """[feature]: the mean clauses that its value satisfies, and half the 95% interval."""
        records = self.results[attack].at(iteration).records
        counts = clause_satisfaction(self.arena.theory, self.attacked.schema, records)
        return counts.mean(axis=0), 1.96 * counts.std(axis=0) / np.sqrt(len(counts))

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What a reader must know before trusting the figures."""
        notices = list(self.arena.model.notices)
        rows, accuracy = self.attacked.rows, self.accuracy
        classes = np.array([self.threat.title(one) for one in self.attacked.schema.classes])
        chosen = self.threat.attacks(self.attacked.schema, np.arange(len(classes)))
        if not chosen.all():
            notices.append(
                f"{len(rows):,} of the {accuracy.rows:,} test rows were attacked, all from"
                f" {quoted(classes[chosen])}."
            )
        elif len(rows) < accuracy.rows:
            notices.append(
                f"A stratified sample of {len(rows):,} of the {accuracy.rows:,} test rows"
                " was attacked."
            )
        if accuracy.model <= accuracy.majority:
            notices.append("The model is no better than always answering the commonest class.")
        if self.rejected.any():
            notices.append(
                f"The rules reject {self.rejected.sum():,} of the attacked rows before any attack."
                " They stay in every figure, and "
                + (
                    "may be sent unchanged."
                    if self.threat.paper_counting
                    else "a rule that a row breaks does not bind that row's attacker."
                )
            )
        if unlisted := int((self.best[0] & ~self.passes).sum()):
            notices.append(
                f"The records that broke {counted(unlisted, 'row')} still break a rule that the"
                " real row breaks. They count, but are left out of the adversarial records."
            )
        if not self.arena.reach.movable.any() and self.arena.reach.blankable is None:
            notices.append("The threat lets the attacker change nothing.")
        if barred := self._barred_blanks():
            notices.append(f"The threat lets {quoted(barred)} be left blank, but the rules do not.")
        for name, result in self.results.items():
            if not any(changed(rows, outcome.records).any() for outcome in result.outcomes):
                notices.append(f"The attack {name} moved no row.")
        if "aware" not in self.results:
            notices.append("The rule-aware attack was not run, so the figures flatter the model.")
        return tuple(notices)

    def _barred_blanks(self) -> list[str]:
        arena, barred = self.arena, []
        for limit in self.threat.limits:
            position = arena.schema.index(limit.feature)
            if limit.may_blank and (filled := ~np.isnan(arena.rows[:, position])).any():
                records = np.where(np.arange(len(arena.schema)) == position, np.nan, arena.rows)
                barred += [] if arena.valid(records)[filled].any() else [limit.feature]
        return barred

    def adversarial(self) -> pd.DataFrame:
        """The valid records that fool the model, in the data's own columns and units."""
        frames = []
        for name, (broken, found) in self.finds.items():
            listed = broken & self.arena.grid.valid(found)
            rows = self.attacked.take(listed)
            frame = to_export(rows, found[listed], self.keep)
            frames.append(with_columns(frame, source_row=rows.source_rows, attack=name))
        return pd.concat(frames, ignore_index=True)

    def rows(self) -> pd.DataFrame:
        """The outcome of every attacked row: the content of `rows.csv`."""
        proven = False if self.proof is None else self.proof.status == ProofStatus.PROVEN
        status = np.select(
            [~self.correct, self.best[0], proven], ["wrong", "broken", "proven"], "held"
        )
        exact = False if self.cheapest is None else self.cheapest.exact
        texts = np.array([*(recipe.text for recipe in self.recipes), ""])
        outcomes = {
            "source_row": self.attacked.source_rows,
            "class": np.array(self.attacked.schema.classes)[self.arena.labels],
            "status": status,
            "cost": self.costs.round(12),
            "cost_is_least": pd.arrays.BooleanArray(self.best[0] & exact, ~self.best[0]),
            "recipe": texts[first_recipes(self.recipes, len(status))],
            "breaks_rules": self.rejected,
        }
        aside, names = self.attacked.ignored, kept_names(self.attacked, self.keep)
        kept = {n: aside[n].array for n in names if aside is not None and n in aside}
        return pd.DataFrame(outcomes | {n: kept[n] for n in kept if n not in outcomes})

    def summary(self) -> dict[str, Any]:
        """The content of `results.json`."""
        summary: dict[str, Any] = {
            "model": self.arena.model.name,
            "clean_accuracy": float(self.correct.mean()),
            "robust_accuracy": float(self.robust.mean()),
            "clean_rejected": float(self.rejected.mean()),
            "attacked_rows": len(self.attacked),
            "test_rows": self.accuracy.rows,
            "test_accuracy": self.accuracy.model,
            "majority_accuracy": self.accuracy.majority,
            "auc": self.accuracy.auc,
            "ladder": {rung.name: rung.share for rung in self.ladder},
            "attacks": {
                name: {
                    "curve": [
                        _keys(point, "iteration invalid accuracy constrained_accuracy")
                        for point in result.curve
                    ],
                    "constrained_accuracy": result.curve[-1].constrained_accuracy,
                    "broken": int(self.finds[name][0].sum()),
                    "imperceptibility": self.imperceptibility(name),
                }
                for name, result in self.results.items()
            },
            "recipes": [recipe.summary(self.attacked.source_rows) for recipe in self.recipes],
            "notices": list(self.notices),
        }
        if self.with_habits is not None:
            by_class = {"rejected_by_class": dict(self.with_habits.rejected_by_class)}
            summary["with_habits"] = _keys(self.with_habits, "robust_accuracy rejected") | by_class
        if self.detection is not None:
            summary["detection"] = _keys(
                self.detection, "harmless before under_attack false_alarms"
            )
        if self.exposure is not None:
            summary["exposure"] = _keys(self.exposure, "column total before under_attack")
        if self.cheapest is not None:
            summary["cost"] = [
                {"cost": cost, "evaded": share}
                for cost, share in np.column_stack(self.cheapest.curve()).tolist()
            ]
        if self.sweep is not None:
            sweep = self.sweep
            summary["budget"] = [
                {"scale": scale, "robust_accuracy": ruled, "without_rules": free}
                for scale, ruled, free in np.column_stack(
                    [sweep.scales, sweep.accuracy, sweep.accuracy_without]
                ).tolist()
            ]
        if self.proof is not None:
            summary["proof"] = {one.name.lower(): self.proof.count(one) for one in ProofStatus}
        return summary


def _keys(value: object, names: str) -> dict[str, Any]:
    """The file's keys are written out, so that a new or renamed field cannot change it."""
    return {name: getattr(value, name) for name in names.split()}
