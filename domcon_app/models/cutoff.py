"""A model that decides by a cut-off, in place of its highest score."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.models.ensemble import Ensemble
from domcon_app.models.model import Cutoff, Model, softmax
from domcon_app.models.network import layer_scores, then
from domcon_app.models.spelling import plain

if TYPE_CHECKING:
    import torch

SAMPLE_ROWS = 1000
# A scorecard's points are scaled so that their standard deviation is this many logits.
POINTS_SPREAD = 2.0


class Thresholded(Model):
    """With `exact` off, the cut-off was estimated from the model's answers. It then guides the
    attacks, but allows no proof."""

    cutoff: Cutoff

    def __init__(self, base: Model, cutoff: Cutoff, train: Dataset, exact: bool = True) -> None:
        self.base, self.cutoff, self._exact = base, cutoff, exact
        self.name, self.encoding, self.notices = base.name, base.encoding, base.notices
        self.points, self.category_numbers = base.points, base.category_numbers
        self.reads_codes, self.library = base.reads_codes, base.library
        classes, threshold = train.schema.classes, cutoff.threshold
        self.positive = classes.index(cutoff.positive)
        self._others = np.arange(len(classes)) != self.positive
        if cutoff.points:
            sample = train.rows[:: 1 + len(train) // SAMPLE_ROWS]
            spread = float(base.measure(sample, self.positive).std())
            self._level, self._scale, self._coarser = threshold, POINTS_SPREAD / (spread or 1), 1.0
        else:
            self._level, self._scale = math.log(threshold / (1 - threshold)), 1.0
            # Near 0 and 1, a rounded probability stands for a wider range of logits.
            self._coarser = 1 / (4 * threshold * (1 - threshold))
        self.precision = base.precision * self._coarser
        self._shift = np.where(self._others, 0.0, -self._level)
        # Among more than two classes, a cut-off is no constant shift of the scores.
        self._linear = exact and len(classes) == 2
        if self._linear and base.layers is not None and base.layers_give_logits:
            self.layers = then(base.layers, np.eye(2) * self._scale, self._shift * self._scale)

    @cached_property
    def ensemble(self) -> Ensemble | None:
        if not self._linear or (own := self.base.ensemble) is None:
            return None
        own = replace(own.shifted(self._shift), precision=own.precision * self._coarser)
        return replace(own, values=own.values * self._scale, base=own.base * self._scale)

    @cached_property
    def net(self) -> "torch.nn.Module | None":
        if self.base.net is None or not self.base.layers_give_logits:
            return None
        from domcon_app.models.relu_net import CutNet, ReluNet

        if self.layers is not None:
            return ReluNet(self.layers)
        return CutNet(self.base.net, self.positive, self._level, self._scale)

    @property
    def digest(self) -> str:
        return self.base.digest

    @property
    def unprovable(self) -> str:
        if self._linear or self.base.unprovable:
            return super().unprovable
        why = "has more than two classes" if self._exact else "does not state its cut-off"
        return (
            f"A proof needs a known cut-off between two classes, and {self.name} {why}. Its robust "
            "accuracy rests on the attacks alone."
        )

    def scores(self, rows: np.ndarray) -> np.ndarray:
        if self.layers is not None:
            return layer_scores(self.layers, self.encoding, rows)
        scores = self.base.logits(rows).copy()
        others = scores[:, self._others]
        scores[:, self.positive] += (
            others.max(axis=1) - np.logaddexp.reduce(others, axis=1) - self._level
        )
        return scores * self._scale

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if self.cutoff.own:
            return self.base.predict(rows)
        # A Python float is compared in the array's own precision, as in the owner's code.
        reached = self.measure(rows, self.positive) >= float(self.cutoff.threshold)
        if len(self._others) == 2:
            return np.where(reached, self.positive, 1 - self.positive)
        rivals = np.where(self._others, self.logits(rows), -np.inf).argmax(axis=1)
        return np.where(reached, self.positive, rivals)

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return self.base.logits(rows)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.scores(rows) if self.points else self.logits(rows))

    def measure(self, rows: np.ndarray, positive: int) -> np.ndarray:
        return self.base.measure(rows, positive)


def uncut(model: Model) -> Model:
    return model.base if isinstance(model, Thresholded) else model


def with_cutoff(
    model: Model, train: Dataset, threshold: float | None, positive: str | None
) -> Model:
    """The model with this cut-off in place of any other. With no threshold, it stays as it is."""
    if threshold is None:
        if positive is not None:
            positive_class(train.schema, positive)
        return model
    if positive is None and model.cutoff is not None:
        positive = model.cutoff.positive
    positive = positive_class(train.schema, positive)
    if not (math.isfinite(threshold) if model.points else 0 < threshold < 1):
        kind = "a number" if model.points else "a probability, above 0 and below 1"
        raise DomconError(f"The threshold for {model.name} must be {kind}.", ("--threshold",))
    return Thresholded(uncut(model), Cutoff(positive, threshold, model.points), train)


def positive_class(schema: Schema, name: str | None) -> str:
    """The class that a threshold is for. Of 0 and 1, or no and yes, it needs no naming."""
    spelt = {plain(one): one for one in schema.classes}
    if name is None and set(spelt) == {"0", "1"}:
        return spelt["1"]
    if name is not None and (name in schema.classes or plain(name) in spelt):
        return name if name in schema.classes else spelt[plain(name)]
    fault = "A threshold needs its class" if name is None else f"There is no class {quoted([name])}"
    raise DomconError(
        f"{fault}. Choose the positive class among {quoted(schema.classes)}.", ("--positive",)
    )
