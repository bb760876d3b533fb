"""The user's model, matched to a table: its outputs to the classes, its gaps filled."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.columns import plain
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, Model, in_blocks, softmax
from domcon_app.models.network import ABSENT_SCORE, layer_scores, placed, rounding

PROBE_ROWS = 1000
LEAST_PROBABILITY = 1e-300
# Numbered outputs follow the classes' order unless another order is right this much more often.
CLEAR_GAIN = 0.1
# The basis that layers are read from has about this many rows and columns at most.
WIDEST_BASIS = 4000


class ModelOutput(NamedTuple):
    values: np.ndarray | None
    """[row, output]: probabilities or logits."""
    labels: np.ndarray | None = None


class UserModel(Model, ABC):
    """A model with one layout of its inputs. `best_match` picks among the possible layouts."""

    own_classes: Sequence[object] | None = None
    """What the model calls its outputs, if it says."""
    reads_gaps = True
    """False when a missing number must be filled even though the model would not complain."""

    @abstractmethod
    def run(self, rows: np.ndarray) -> ModelOutput:
        """Run the model itself."""

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers | None:
        """For a plain linear or ReLU model: its layers, except that the first is given by what
        it yields for each row of `basis`, as weights [out, row] with no bias. The first row of
        the basis is the origin; each other differs from it in the one feature of `owners`."""
        return None

    def match(self, encoding: Encoding, probes: Dataset) -> float:
        """Work out gaps, the kind of output and the classes. Gives the accuracy on `probes`."""
        assert probes.labels is not None
        # Each way fills the gaps in its own manner.
        self.encoding = replace(encoding, fill=encoding.fill.copy())
        self._match_gaps(probes)
        answer = self._answer(np.concatenate([probes.rows, _perturbed(probes.rows)]))
        values, names = answer.values, self.own_classes
        if values is not None and not np.isfinite(values[: len(probes)]).all():
            raise DomconError(f"{self.name} gives scores that are not numbers on this table.")
        self.gives_probabilities = values is not None and _are_probabilities(values)
        width = len(probes.schema.classes) if values is None else max(2, values.shape[1])
        if names is None:
            numbered = answer.labels is None or np.isin(answer.labels, range(width)).all()
            names = range(width) if numbered else pd.unique(answer.labels).tolist()
        self._labels = pd.Index(list(names))
        self._scored = values is not None and width == len(names)
        if answer.labels is None and not self._scored:
            raise DomconError(f"{self.name} gives {width} scores for {len(names)} classes.")
        chosen = self._chosen(answer)[: len(probes)]
        self.positions = self._match_classes(list(names), chosen, probes)
        if answer.labels is None and values is not None and values.shape[1] == 1:
            kind = "probability" if self.gives_probabilities else "logit"
            positive = probes.schema.classes[self.positions[1]]
            self.notices += (f'The model\'s one output is read as the {kind} of "{positive}".',)
        return float((self.positions[chosen] == probes.labels).mean())

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.zeros(0, dtype=np.intp)
        chosen = in_blocks(lambda block: self._chosen(self._answer(block)), rows, 1)
        return self.positions[chosen]

    def scores(self, rows: np.ndarray) -> np.ndarray:
        if self.layers is not None:
            return layer_scores(self.layers, self.encoding, rows)
        return in_blocks(self._own_scores, rows, 1)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(in_blocks(self._own_scores, rows, 1))

    def filled(self, rows: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(rows), self._fill, rows)

    def basis(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that encode as zeros and as each single 1, then one for each number that the
        model itself fills in; and the feature that each row but the first changes."""
        encoding, schema = self.encoding, self.encoding.schema
        gappy = np.array([feature.has_missing for feature in schema.features])
        # Where no category is missing the first stands in: weights then count from that one.
        origin = np.where(schema.categorical, np.where(gappy, np.nan, 0.0), encoding.offset)
        owners = encoding.spread(np.arange(len(schema)))
        codes = np.arange(encoding.width) - encoding.starts[owners]
        ends = (encoding.offset + encoding.scale)[owners]
        gaps = np.flatnonzero(gappy & ~schema.categorical & np.isnan(self._fill))
        cells = np.append(np.where(schema.categorical[owners], codes, ends), gaps * np.nan)
        owners = np.append(owners, gaps)
        rows = np.tile(origin, (len(owners) + 1, 1))
        rows[np.arange(1, len(rows)), owners] = cells
        return self.filled(rows), owners

    def adopt_layers(self, probes: Dataset) -> None:
        """Take the model's layers, if it has any and they predict as the model itself does."""
        encoding, width = self.encoding, self.encoding.width
        if width > WIDEST_BASIS:
            return
        basis, owners = self.basis()
        layers = self.read_layers(basis, owners)
        if layers is None or max(2, len(layers[-1][1])) != len(self.positions):
            return
        yields = layers[0][0]
        effects, fill = yields[:, 1:] - yields[:, :1], encoding.fill.copy()
        for position, effect in zip(owners[width:], effects.T[width:], strict=True):
            slope = effects[:, encoding.starts[position]]
            share = effect @ slope / (slope @ slope or 1.0)
            if not np.allclose(effect, share * slope, rtol=1e-6, atol=1e-9):
                return
            fill[position] = encoding.offset[position] + share * encoding.scale[position]
        encoding = replace(encoding, fill=fill)
        layers = ((effects[:, :width], yields[:, 0]), *layers[1:])
        layers = placed(layers, self.positions, len(encoding.schema.classes))
        if not all(np.isfinite(array).all() for layer in layers for array in layer):
            return
        rows = np.concatenate([probes.rows, _perturbed(probes.rows)])
        scores = layer_scores(layers, encoding, rows)
        room = rounding(layers, encoding, self.precision, np.abs(encoding.encode(rows))) + 1e-6
        if (
            (scores + room)[np.arange(len(rows)), self.predict(rows)] >= (scores - room).max(1)
        ).all():
            self.layers, self.encoding = layers, encoding

    def _answer(self, rows: np.ndarray) -> ModelOutput:
        try:
            values, labels = self.run(self.filled(rows))
            return ModelOutput(
                None if values is None else np.asarray(values, float).reshape(len(rows), -1),
                None if labels is None else labels.reshape(len(rows)),
            )
        except DomconError:
            raise
        except Exception as error:  # the user's model may raise anything
            raise DomconError(f"{self.name} cannot score this table's rows: {error}") from error

    def _logits(self, values: np.ndarray) -> np.ndarray:
        if values.shape[1] == 1:
            both = [1 - values, values] if self.gives_probabilities else [-values / 2, values / 2]
            values = np.hstack(both)
        if self.gives_probabilities:
            values = np.log(np.maximum(values, LEAST_PROBABILITY))
        return np.nan_to_num(values, nan=ABSENT_SCORE, posinf=1e30, neginf=-1e30)

    def _chosen(self, answer: ModelOutput) -> np.ndarray:
        """[row]: the output that wins."""
        if answer.labels is None:
            assert answer.values is not None
            return self._logits(answer.values).argmax(axis=1)
        chosen = self._labels.get_indexer(answer.labels)
        if (chosen < 0).any():
            raise DomconError(
                f'{self.name} gives the unknown class "{answer.labels[chosen < 0][0]}".'
            )
        return chosen

    def _own_scores(self, rows: np.ndarray) -> np.ndarray:
        scores = np.full((len(rows), len(self.encoding.schema.classes)), ABSENT_SCORE)
        if len(rows):
            answer = self._answer(rows)
            if answer.values is not None and self._scored:
                scores[:, self.positions] = self._logits(answer.values)
            # The label has the last word, as in a model with a threshold of its own.
            chosen = self.positions[self._chosen(answer)]
            overruled = np.flatnonzero(scores.argmax(axis=1) != chosen)
            lead = 1e-6 if self._scored else -ABSENT_SCORE
            scores[overruled, chosen[overruled]] = scores[overruled].max(axis=1) + lead
        return scores

    def _match_gaps(self, probes: Dataset) -> None:
        """Fill the missing cells of just those features where the model cannot take one."""
        schema, typical = probes.schema, self.encoding.fill.copy()
        for position, feature in enumerate(schema.features):
            column = probes.rows[:, position]
            if feature.categorical:
                codes = column[~np.isnan(column)].astype(np.intp)
                typical[position] = np.bincount(codes, minlength=1).argmax()
            else:
                typical[position] = np.round(typical[position], feature.decimals)
        self._fill, filled = np.full(len(schema), np.nan), []
        for position, feature in enumerate(schema.features):
            row = np.where(np.arange(len(schema)) == position, np.nan, typical)[None]
            if feature.has_missing and not self._takes(row, feature.categorical):
                filled.append(position)
        self._fill[filled] = self.encoding.fill[filled] = typical[filled]
        if filled:
            names = quoted([schema.names[position] for position in filled])
            self.notices += (
                f"The model takes no missing cells in {names}: it is given the median or the "
                "commonest category there.",
            )

    def _takes(self, row: np.ndarray, categorical: bool) -> bool:
        try:
            values = self._answer(row).values
        except DomconError:
            return False
        return (categorical or self.reads_gaps) and (values is None or np.isfinite(values).all())

    def _match_classes(self, names: list, chosen: np.ndarray, probes: Dataset) -> np.ndarray:
        """[output]: its position among the table's classes."""
        classes = probes.schema.classes
        for spelling in (str, plain):
            places = {spelling(name): place for place, name in enumerate(classes)}
            found = [places.get(spelling(name), -1) for name in names]
            if self.own_classes is not None and min(found) >= 0 and len({*found}) == len(found):
                return np.array(found)
        unnamed = self.own_classes is None or not np.isnan(pd.to_numeric(names, "coerce")).any()
        if len(names) != len(classes) or not unnamed:
            gives = f"{len(names)} scores" if self.own_classes is None else quoted(names)
            raise DomconError(
                f"{self.name} gives {gives}, but the table has the {len(classes)} classes "
                f"{quoted(classes)}. Choose the label column that the model was trained on."
            )
        agreement = np.zeros((len(names), len(names)))
        np.add.at(agreement, (chosen, probes.labels), 1 / len(probes))  # type: ignore[arg-type]
        outputs, positions = linear_sum_assignment(agreement, maximize=True)
        reordered = agreement[outputs, positions].sum() > agreement.trace() + CLEAR_GAIN
        positions = positions if reordered else outputs
        if reordered or list(map(plain, names)) != list(map(plain, classes)):
            why = "as fits the training rows best" if reordered else "in the classes' order"
            self.notices += (
                f"The model does not name the table's classes. Its outputs {quoted(names)} are "
                f"taken to mean {quoted([classes[place] for place in positions])}, {why}.",
            )
        return positions


def best_match(ways: Sequence[UserModel], train: Dataset, progress: Progress) -> UserModel:
    """The way of feeding a model under which it is right most often."""
    order = np.random.default_rng(0).permutation(len(train))
    probes, encoding = train.take(order[:PROBE_ROWS]), Encoding.fit(train)
    accuracies, errors = {}, []
    for number, way in enumerate(ways):
        progress(number / len(ways), "Matching the model to the table")
        try:
            accuracies[number] = way.match(encoding, probes)
        except DomconError as error:
            errors.append(error)
    if not accuracies:
        # A fault found after the model ran says more than one from a way that did not fit.
        raise next((error for error in errors if error.__cause__ is None), errors[0])
    number = max(accuracies, key=accuracies.__getitem__)
    model = ways[number]
    model.adopt_layers(probes)
    assert probes.labels is not None
    if accuracies[number] <= np.bincount(probes.labels).max() / len(probes):
        model.notices += (
            f"The model is right on only {accuracies[number]:.0%} of training rows, no better than "
            "always giving the commonest class. It is given real units: if it expects scaled "
            "numbers, make the scaler part of the model.",
        )
    return model


def _are_probabilities(values: np.ndarray) -> bool:
    values = values[np.isfinite(values).all(axis=1)]
    whole = values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=1e-2)
    return whole and bool(((values >= -1e-6) & (values <= 1 + 1e-6)).all())


def _perturbed(rows: np.ndarray) -> np.ndarray:
    """Rows with a few, many or all of their cells taken from other rows."""
    rng = np.random.default_rng(0)
    rows = rows[rng.integers(len(rows), size=2 * PROBE_ROWS)]
    swapped = rng.random(rows.shape) < rng.random((len(rows), 1))
    return np.where(swapped, rng.permuted(rows, axis=0), rows)
