"""Everything an attack is set against, and the one judge of what it proposes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from domcon_app.adversary.threat import Threat
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.models.model import Model
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.theory import Theory


@dataclass(frozen=True, eq=False)
class Arena:
    """The rows under attack, with the model, the rules, and the reach that the threat allows."""

    model: Model
    theory: Theory
    grid: Grid
    train: Dataset
    labels: np.ndarray
    reach: Reach
    target: int | None = None
    """The class that the attacker wants; None for any wrong one."""
    seed: int = 0
    paper_counting: bool = False
    """Every rule binds every row, and no feature follows a formula."""

    @classmethod
    def of(
        cls,
        model: Model,
        theory: Theory,
        threat: Threat,
        train: Dataset,
        attacked: Dataset,
        seed: int = 0,
        progress: Progress = quiet,
    ) -> "Arena":
        schema, reach = attacked.schema, threat.reach(train, attacked, progress)
        assert attacked.labels is not None  # `reach` has refused a table without them
        grid, goal = theory.grid(schema), threat.goal(schema)
        arena = cls(
            model, theory, grid, train, attacked.labels, reach, goal, seed, threat.paper_counting
        )
        return arena.with_reach(reach)

    @property
    def schema(self) -> Schema:
        return self.reach.schema

    @property
    def rows(self) -> np.ndarray:
        return self.reach.origin

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: np.ndarray) -> "Arena":
        some = replace(self, labels=self.labels[index], reach=self.reach.take(index))
        if "waived" in vars(self):  # spares checking the rows again
            vars(some)["waived"] = self.waived[index]
        return some

    def with_reach(self, reach: Reach) -> "Arena":
        """The same rows within another reach, in which the theory's derived features follow."""
        derived = None if self.paper_counting else self.grid.derived or None
        return replace(self, reach=replace(reach, derived=derived))

    def with_limits(self, **limits: Any) -> "Arena":
        """With these fields of its reach replaced."""
        return replace(self, reach=replace(self.reach, **limits))

    def with_theory(self, theory: Theory) -> "Arena":
        return replace(self, theory=theory, grid=theory.grid(self.schema)).with_reach(self.reach)

    @property
    def blind(self) -> "Arena":
        """As an attacker who knows no formulas sees it: derived features are like any other."""
        return self.with_limits(derived=None)

    @cached_property
    def waived(self) -> np.ndarray:
        """[row, rule of the grid]: the real row breaks the rule, so its attacker may too."""
        if self.paper_counting:
            return np.zeros((len(self), len(self.grid.rules)), dtype=bool)
        return self.grid.broken(self.rows)

    def by_rules(self) -> Iterator[tuple[np.ndarray, "Arena"]]:
        """The rows in groups, each with a grid of just the rules that bind it."""
        groups: dict[bytes, list[int]] = {}
        for row, flags in enumerate(np.packbits(self.waived, axis=1)):
            groups.setdefault(flags.tobytes(), []).append(row)
        for index in map(np.array, groups.values()):
            yield index, self.take(index).binding

    @property
    def binding(self) -> "Arena":
        """Without the rules that bind none of the rows, whose cut points would steer a search."""
        return replace(self, grid=self.grid.without(np.asarray(self.waived.all(axis=0))))

    @cached_property
    def standing(self) -> np.ndarray:
        """[row]: the unchanged row does not fool the model."""
        return ~self.fooled(self.model.predict(self.rows))

    @property
    def may_win(self) -> np.ndarray:
        """[row]: the row is not of the very class that the attacker wants."""
        return self.labels != self.target

    @property
    def free(self) -> np.ndarray:
        """[row, feature]: the attacker may set the cell, and the row `may_win`."""
        return self.reach.steerable & self.may_win[:, None]

    @property
    def wanted(self) -> np.ndarray:
        """[row, class]: this answer is what the attacker wants."""
        return self.fooled(np.arange(len(self.schema.classes))[:, None]).T

    def margins(self, records: np.ndarray) -> np.ndarray:
        """[row]: how far the best class that the attacker wants leads the best of the others."""
        scores, wanted = self.model.scores(records).astype(float), self.wanted
        best, others = (np.where(one, scores, -np.inf).max(axis=1) for one in (wanted, ~wanted))
        return best - others

    def fooled(self, predictions: np.ndarray) -> np.ndarray:
        """[row]: this prediction is what the attacker wants."""
        wrong = predictions != self.labels
        return wrong if self.target is None else wrong & (predictions == self.target)

    def broken(self, records: np.ndarray) -> np.ndarray:
        """[row, rule of the grid]: the record breaks a rule that binds its row."""
        return self.grid.broken(records) & ~self.waived

    def valid(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps the rules that bind its row."""
        return self.grid.valid(records, self.waived)

    def valid_within_reach(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps both the rules and the threat."""
        return self.reach.contains(records) & self.valid(records)

    def succeeds(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps the threat and the theory, and fools the model."""
        return self.valid_within_reach(records) & self.fooled(self.model.predict(records))
