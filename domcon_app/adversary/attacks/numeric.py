"""A model as a function of changes to the numbers of some rows, whose categories stay put."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from domcon_app.models.model import Model, in_blocks


@dataclass(frozen=True, eq=False)
class FixedCategoryNet:
    """Where the model's layers are known, the first is worked out once for the rows as they are.
    A step then costs nothing for the one-hot inputs, which are most of them."""

    start: Tensor
    """[row, unit]: the inputs, or what the first layer makes of them."""
    effect: Tensor
    """[number, unit]: what a change of one scaled unit adds."""
    rest: Callable[[Tensor], Tensor]

    @classmethod
    def of(cls, model: Model, rows: np.ndarray) -> "FixedCategoryNet":
        encoding = model.encoding
        columns = encoding.starts[:-1][~encoding.schema.categorical]
        if model.layers is None:
            assert model.net is not None  # the driver has refused other models
            effect = functional.one_hot(torch.tensor(columns).long(), encoding.width).double()
            return cls(torch.from_numpy(encoding.encode(rows)), effect, model.net)
        (weights, biases), *later = model.layers
        start = in_blocks(lambda some: encoding.encode(some) @ weights.T, rows, encoding.width)
        layers = [(_double(more), _double(shifts)) for more, shifts in later]
        effect = _double(weights[:, columns].T)
        return cls(torch.from_numpy(start + biases), effect, partial(_later_layers, layers))

    def take(self, index: Tensor | slice) -> "FixedCategoryNet":
        return replace(self, start=self.start[index])

    def scores(self, change: Tensor) -> Tensor:
        """`change` is [row, number], in scaled units."""
        return self.rest(torch.addmm(self.start, change, self.effect))


def _double(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float64)


def _later_layers(layers: list[tuple[Tensor, Tensor]], values: Tensor) -> Tensor:
    for weights, biases in layers:
        values = functional.linear(values.relu_(), weights, biases)
    return values
