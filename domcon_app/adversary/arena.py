"""Everything an attack is set against, and the one judge of what it proposes."""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.models.model import Model
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.theory import Theory


def class_index(schema: Schema, name: str) -> int:
    if name not in schema.classes:
        known = ", ".join(schema.classes)
        raise DomconError(f'There is no class "{name}". The classes are: {known}.')
    return schema.classes.index(name)


@dataclass(frozen=True, eq=False)
class Arena:
    model: Model
    theory: Theory
    grid: Grid
    train: Dataset
    labels: np.ndarray
    reach: Reach
    target: int | None = None
    """The class that the attacker wants; None for any wrong one."""
    seed: int = 0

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
        target = None if threat.target_class is None else class_index(schema, threat.target_class)
        return cls(model, theory, theory.grid(schema), train, attacked.labels, reach, target, seed)

    @property
    def schema(self) -> Schema:
        return self.reach.schema

    @property
    def rows(self) -> np.ndarray:
        return self.reach.origin

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: np.ndarray) -> "Arena":
        return replace(self, labels=self.labels[index], reach=self.reach.take(index))

    def fooled(self, predictions: np.ndarray) -> np.ndarray:
        """[row]: this prediction is what the attacker wants."""
        wrong = predictions != self.labels
        return wrong if self.target is None else wrong & (predictions == self.target)

    def succeeds(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps the threat and the theory, and fools the model."""
        legal = self.reach.contains(records) & self.grid.valid(records)
        return legal & self.fooled(self.model.predict(records))
