"""The space that gradients live in: min-max scaled numbers and one-hot categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Encoding:
    """Features keep their order. A missing number reads as `fill`, a missing category as zeros."""

    schema: Schema
    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray

    @classmethod
    def fit(cls, data: Dataset, progress: Progress = quiet) -> "Encoding":
        offset, fill = np.zeros((2, len(data.schema)))
        scale = np.ones(len(data.schema))
        for position in np.flatnonzero(~data.schema.categorical):
            progress(0.0, "Scaling the features")
            column = data.rows[:, position]
            seen = column[~np.isnan(column)]
            if seen.size:
                offset[position], fill[position] = seen.min(), np.median(seen)
                scale[position] = np.ptp(seen) or 1.0
        return cls(data.schema, offset, scale, fill)

    @cached_property
    def starts(self) -> np.ndarray:
        """The first input of each feature, and then the number of inputs."""
        widths = [len(f.values) if f.categorical else 1 for f in self.schema.features]
        return np.cumsum([0, *widths])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    def block(self, position: int) -> slice:
        return slice(int(self.starts[position]), int(self.starts[position + 1]))

    def spread(self, by_feature: np.ndarray) -> np.ndarray:
        """From a value for each feature to one for each input, along the last axis."""
        return np.repeat(by_feature, np.diff(self.starts), axis=-1)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        numeric = np.flatnonzero(~self.schema.categorical)
        inputs = np.zeros((len(rows), self.width))
        numbers = rows[:, numeric]
        numbers = np.where(np.isnan(numbers), self.fill[numeric], numbers)
        inputs[:, self.starts[numeric]] = (numbers - self.offset[numeric]) / self.scale[numeric]
        for position in np.flatnonzero(self.schema.categorical).tolist():
            present = np.flatnonzero(~np.isnan(rows[:, position]))
            inputs[present, self.starts[position] + rows[present, position].astype(np.intp)] = 1.0
        return inputs

    def decode(self, inputs: np.ndarray) -> np.ndarray:
        """Real units and the strongest category. `Reach.snap` makes records of these."""
        rows = np.empty((len(inputs), len(self.schema)))
        numeric = np.flatnonzero(~self.schema.categorical)
        scaled = inputs[:, self.starts[numeric]]
        rows[:, numeric] = scaled * self.scale[numeric] + self.offset[numeric]
        for position in np.flatnonzero(self.schema.categorical).tolist():
            rows[:, position] = inputs[:, self.block(position)].argmax(axis=1)
        return rows
