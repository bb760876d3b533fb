"""What attacks and proofs need of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding

if TYPE_CHECKING:
    import torch

Layers = tuple[tuple[np.ndarray, np.ndarray], ...]
"""Weights [out, in] and biases, with a ReLU between each layer and the next."""

# Rows are scored in blocks of this many encoded cells, which stay in the processor's cache.
BLOCK_CELLS = 1 << 18


def block_slices(count: int, width: int) -> list[slice]:
    """Stretches of `count` rows of `width` cells that are small enough to encode at once."""
    size = max(256, BLOCK_CELLS // max(width, 64))
    return [slice(start, start + size) for start in range(0, count, size)]


def in_blocks(work: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int) -> np.ndarray:
    """`work(rows)`, a block at a time, where each row takes `width` cells."""
    return np.concatenate([work(rows[block]) for block in block_slices(len(rows) or 1, width)])


def encoded(
    encoding: Encoding, rows: np.ndarray, dtype: type, between: Callable[[], None]
) -> np.ndarray:
    """A table's inputs for training, with no second copy. `between` runs before each block."""
    inputs: np.ndarray = np.empty((len(rows), encoding.width), dtype)
    for block in block_slices(len(rows), encoding.width):
        between()
        inputs[block] = encoding.encode(rows[block])
    return inputs


def labels_of(train: Dataset) -> np.ndarray:
    """The labels of a table that a model can be made for, or matched to."""
    if train.labels is None:
        raise DomconError("A model needs a label column. Choose the column that holds the class.")
    if not len(train) or not len(train.schema):
        raise DomconError("A model needs at least one feature and some training rows.")
    return train.labels


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class ModelSettings:
    kind: str = "mlp"
    file: str | None = None
    """The user's own ONNX file, used in place of training a `kind`."""
    hidden: tuple[int, ...] = (64, 32)
    epochs: int | None = None
    """None, here and for the batch, suits it to the size of the table."""
    batch: int | None = None
    learning_rate: float = 3e-3
    seed: int = 0


class Model(ABC):
    """Rows in real units in, one score for each of `encoding.schema.classes` out."""

    name: str
    encoding: Encoding
    layers: Layers | None = None
    """From encoded inputs to scores, for linear and ReLU models: what a proof needs."""
    precision: float = 2.0**-53
    """The unit of rounding in `predict`, which a proof about `layers` must leave room for."""
    notices: tuple[str, ...] = ()

    @abstractmethod
    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Logits, or log-probabilities where there are none. Always finite."""

    @cached_property
    def net(self) -> "torch.nn.Module | None":
        """From encoded float64 inputs to scores, for models that have gradients."""
        if self.layers is None:
            return None
        from domcon_app.models.relu_net import ReluNet

        return ReluNet(self.layers)

    @property
    def unprovable(self) -> str:
        """Why no proof can be made for this model; empty if one can."""
        if self.layers is not None:
            return ""
        return (
            f"A proof needs a linear model or a plain ReLU network, and {self.name} is "
            "neither. Its robust accuracy rests on the attacks alone."
        )

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.scores(rows).argmax(axis=1)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.scores(rows))
