"""Linear and ReLU models. One class serves the MLP, logistic regression and the linear SVM."""

import hashlib
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, Model, in_blocks

# Scores are compared in steps of 1 / TIE_GRID, so that a tie stays a tie in whatever order a
# library adds up, and an exported model agrees on it.
TIE_GRID = 2.0**40
# Far below any real score, yet small enough for single precision and for a solver.
ABSENT_SCORE = -1000.0


def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    for weights, biases in layers[:-1]:
        inputs = np.maximum(inputs @ weights.T + biases, 0.0)
    weights, biases = layers[-1]
    return inputs @ weights.T + biases


def then(layers: Layers, weights: np.ndarray, biases: np.ndarray | float = 0.0) -> Layers:
    """The layers followed by a linear map."""
    last_weights, last_biases = layers[-1]
    return (*layers[:-1], (weights @ last_weights, weights @ last_biases + biases))


def placing(positions: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The layer that moves a model's outputs to `positions`, among classes that it never gives."""
    moves = np.eye(classes)[:, positions]
    return moves, ABSENT_SCORE * (1 - moves.sum(axis=1))


def placed(layers: Layers, positions: np.ndarray, classes: int) -> Layers:
    """With a score for each class. A single logit z becomes the scores -z/2 and z/2, which have
    the same probabilities."""
    if len(layers[-1][1]) == 1:
        layers = then(layers, np.array([[-0.5], [0.5]]))
    return then(layers, *placing(positions, classes))


def unit_inputs(width: int) -> np.ndarray:
    """A row of zeros, and then each row with a single 1."""
    return np.eye(width + 1, width, -1)


def layer_through(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The linear layer that gives these outputs for the `unit_inputs`."""
    return (outputs[1:] - outputs[0]).T, outputs[0]


def reencoded(layers: Layers, old: Encoding, new: Encoding) -> Layers:
    """The same function of rows, from inputs whose numbers are shifted and scaled another way."""
    if old is new:
        return layers
    (weights, biases), numeric = layers[0], ~old.schema.categorical
    inputs, scaled = old.starts[:-1][numeric], weights.copy()
    scaled[:, inputs] *= (new.scale / old.scale)[numeric]
    shift = weights[:, inputs] @ ((new.offset - old.offset) / old.scale)[numeric]
    return ((scaled, biases + shift), *layers[1:])


def rounding(layers: Layers, encoding: Encoding, precision: float, sizes: np.ndarray) -> np.ndarray:
    """[row, class]: the room to leave for rounding in a score, at inputs of at most `sizes`."""
    # A model that takes real units rounds them before any offset is taken off.
    sizes = sizes + 1.0
    numeric = ~encoding.schema.categorical
    sizes[:, encoding.starts[:-1][numeric]] += np.abs(encoding.offset / encoding.scale)[numeric]
    return 4 * precision * forward(tuple((np.abs(w), np.abs(b)) for w, b in layers), sizes)


def layer_scores(layers: Layers, encoding: Encoding, rows: np.ndarray) -> np.ndarray:
    return in_blocks(lambda block: forward(layers, encoding.encode(block)), rows, encoding.width)


@dataclass(eq=False)
class Network(Model):
    name: str
    encoding: Encoding
    layers: Layers = field()
    notices: tuple[str, ...] = ()

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return layer_scores(self.layers, self.encoding, rows)

    @property
    def digest(self) -> str:
        arrays = [self.encoding.offset, self.encoding.scale, *chain(*self.layers)]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.round(self.scores(rows) * TIE_GRID).argmax(axis=1)
