"""What attacks and proofs need of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.ensemble import DOUBLE, Ensemble

if TYPE_CHECKING:
    import torch

Layers = tuple[tuple[np.ndarray, np.ndarray], ...]
"""Weights [out, in] and biases, with a ReLU between each layer and the next."""

# In place of a model's columns, the table's own; in place of its codes, the sorted categories.
ALL, SORTED = "all", "sorted"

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
    encoding: Encoding, rows: np.ndarray, dtype: type, progress: Progress, text: str
) -> np.ndarray:
    """A table's inputs for training, with no second copy."""
    inputs: np.ndarray = np.empty((len(rows), encoding.width), dtype)
    for block in block_slices(len(rows), encoding.width):
        progress(0.0, text)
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
    """The user's own model, used in place of training a `kind`."""
    hidden: tuple[int, ...] = (64, 32)
    epochs: int | None = None
    """None, here and for the batch, suits it to the size of the table."""
    batch: int | None = None
    learning_rate: float = 3e-3
    seed: int = 0
    threshold: float | None = None
    """The class is `positive` when its probability, or the model's only score, is at least this."""
    positive: str | None = None
    columns: tuple[str, ...] = ()
    """The columns of the user's model, in its order, where it does not name them."""
    codes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """By column, the categories that the user's model knows as 0, 1, and so on."""


class NeedsColumns(DomconError):
    """The model does not name its columns, and the table does not settle them."""

    def __init__(self, message: str) -> None:
        super().__init__(
            f"{message} Name the model's columns in its order, or \"{ALL}\" for the table's.",
            ("--columns",),
        )


class NeedsCodes(DomconError):
    """The model takes codes for the categories of `columns`, and does not say which is which."""

    def __init__(self, message: str, columns: Sequence[str]) -> None:
        ask = f'Give the category codes: the categories in the model\'s order, or "{SORTED}".'
        super().__init__(f"{message} {ask}", ("--codes",))
        self.columns = tuple(columns)


@dataclass(frozen=True)
class Cutoff:
    """The class is `positive` when the model's measure of it is at least `threshold`."""

    positive: str
    threshold: float
    points: bool = False
    """The measure is the model's only score, and no probability."""
    own: bool = False
    """It came with the model."""


class Model(ABC):
    """Rows in real units in, a decision among `encoding.schema.classes` out.

    `predict` is the decision. The highest of `scores`, and of what `layers`, `net` and `ensemble`
    give, is the same class up to rounding, whatever the cut-off."""

    name: str
    encoding: Encoding
    layers: Layers | None = None
    """From encoded inputs to scores, for linear and ReLU models: what a proof needs."""
    precision: float = DOUBLE
    """The unit of rounding in `predict`, which a proof about `layers` must leave room for."""
    notices: tuple[str, ...] = ()
    cutoff: Cutoff | None = None
    points = False
    """It gives one score, which is no probability."""
    library = ""
    """The optional library that makes its predictions, by the name that it is imported under."""
    reads_codes = False
    """It is given a code for "unknown" as the number that it is, and not as a gap."""
    layers_give_logits = True
    """`layers` give the model's `logits`, and not only its class."""
    category_numbers: tuple[str, ...] = ()
    """Features that the table holds as numbers, and the model takes as categories."""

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

    @cached_property
    def ensemble(self) -> Ensemble | None:
        """The trees of a tree model, or the bins of a scorecard: what a proof needs."""
        return None

    @property
    def digest(self) -> str:
        """The SHA-256 of its file, of its trained weights, or else of its answers."""
        return ""

    @property
    def unprovable(self) -> str:
        """Why no proof can be made for this model; empty if one can."""
        if self.layers is not None or self.ensemble is not None:
            return ""
        return (
            "A proof needs a linear model, a plain ReLU network or trees that domcon can read, "
            f"and {self.name} is none of these. Its robust accuracy rests on the attacks alone."
        )

    @property
    def decision(self) -> str:
        """The decision rule, as a sentence."""
        if (cutoff := self.cutoff) is None:
            return "The class with the highest score is the answer."
        measure = "the model's score" if cutoff.points else "its probability"
        whose = ", the model's own cut-off" * cutoff.own
        return (
            f"The answer is {quoted([cutoff.positive])} when {measure} is at least "
            f"{cutoff.threshold:.6g}{whose}."
        )

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.scores(rows).argmax(axis=1)

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """The scores before any cut-off has shifted them."""
        return self.scores(rows)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.logits(rows))

    def measure(self, rows: np.ndarray, positive: int) -> np.ndarray:
        """[row]: what a cut-off for this class is compared with."""
        return self.probabilities(rows)[:, positive]
