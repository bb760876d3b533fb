"""An audit: the attacks on one model under one theory and threat, and the figures that follow."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.imperceptibility import Yardstick, summarise
from domcon_app.adversary.results import AttackResult, Proof, ProofStatus
from domcon_app.adversary.sweep import Sweep
from domcon_app.adversary.threat import Threat
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import to_frame
from domcon_app.formats.columns import with_columns
from domcon_app.study.ladder import Rung, ladder
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.dpll import clause_satisfaction


@dataclass(frozen=True)
class Accuracy:
    """On all the test rows."""

    rows: int
    model: float
    majority: float
    """Of always answering the class that is commonest in training."""


@dataclass(frozen=True, eq=False)
class Audit:
    """Every array is by position in `attacked`."""

    arena: Arena
    threat: Threat
    attacked: Dataset
    accuracy: Accuracy
    results: Mapping[str, AttackResult]
    sweep: Sweep | None = None
    proof: Proof | None = None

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

        The sweep, which is more runs of the rule-aware attack, and the proof add what all missed.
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
        return finds

    @cached_property
    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rows anything broke, and for each the record that changes the fewest features."""
        rows = self.attacked.rows
        records, fewest = rows.copy(), np.full(len(rows), np.inf)
        for broken, found in self.finds.values():
            count = changed(rows, found).sum(axis=1)
            better = broken & (count < fewest)
            records[better], fewest[better] = found[better], count[better]
        return np.isfinite(fewest), records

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
        return changed(self.attacked.rows, records)[broken].sum(axis=0) / max(1, broken.sum())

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
        if len(rows) < accuracy.rows:
            notices.append(
                f"A stratified sample of {len(rows):,} of the {accuracy.rows:,} test rows"
                " was attacked."
            )
        if accuracy.model <= accuracy.majority:
            notices.append("The model is no better than always answering the commonest class.")
        if self.rejected.any():
            notices.append(
                f"The rules reject {self.rejected.sum():,} of the attacked rows before any attack."
                " They stay in every figure, and may be sent unchanged."
            )
        if not self.arena.reach.movable.any():
            notices.append("The threat lets the attacker change nothing.")
        for name, result in self.results.items():
            if not any(changed(rows, outcome.records).any() for outcome in result.outcomes):
                notices.append(f"The attack {name} moved no row.")
        if "aware" not in self.results:
            notices.append("The rule-aware attack was not run, so the figures flatter the model.")
        return tuple(notices)

    def adversarial(self) -> pd.DataFrame:
        """The valid records that fool the model, in the data's own columns and units."""
        frames = []
        for name, (broken, found) in self.finds.items():
            rows = self.attacked.take(broken)
            frame = to_frame(rows, found[broken])
            frames.append(with_columns(frame, source_row=rows.source_rows, attack=name))
        return pd.concat(frames, ignore_index=True)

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
            "ladder": {rung.name: rung.share for rung in self.ladder},
            "attacks": {
                name: {
                    "curve": [asdict(point) for point in result.curve],
                    "constrained_accuracy": result.curve[-1].constrained_accuracy,
                    "broken": int(self.finds[name][0].sum()),
                    "imperceptibility": self.imperceptibility(name),
                }
                for name, result in self.results.items()
            },
            "notices": list(self.notices),
        }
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
