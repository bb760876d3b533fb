"""The user's model, matched to a table: its outputs to the classes, its gaps filled."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.ensemble import Ensemble
from domcon_app.models.matching.columns import ModelColumn
from domcon_app.models.matching.guesses import match_classes
from domcon_app.models.matching.stand_ins import StandIns
from domcon_app.models.model import Layers, Model, ModelSettings, in_blocks, softmax
from domcon_app.models.network import ABSENT_SCORE, layer_scores
from domcon_app.models.spelling import plain
from domcon_app.models.unreadable import READING_FAULTS

LEAST_PROBABILITY = 1e-300
PERTURBED_ROWS = 2000


class StatedCutoff(NamedTuple):
    """A cut-off that the model states, for one of its own outputs."""

    output: int
    threshold: float


class UserModel(Model):
    """A model with one layout of its inputs. `best_layout` picks among layouts."""

    columns: list[ModelColumn]
    own_classes: Sequence[object] | None = None
    """What the model calls its outputs, if it says."""
    stated_cutoff: StatedCutoff | None = None
    reads_codes = True
    raw = b""
    """Its file, if it has one."""
    unnamed = False
    """The order of its columns is a guess."""
    reads_gaps = True
    """False when a missing number must be filled even though the model would not complain."""
    row_by_row = False
    """Its answer for a row depends on the others in the batch, so it is given one at a time."""

    # Worked out by `match`.
    probes: np.ndarray
    """Real and perturbed rows, on which a copy must answer as the model does."""
    positions: np.ndarray
    """[output]: its place among the table's classes."""
    follows_scores = True
    """Its label is the class with its highest score."""
    sign = 1
    """-1 if it gives two scores, and the higher to the class that it does not choose."""

    @abstractmethod
    def run(self, rows: np.ndarray) -> np.ndarray | None:
        """[row, output]: the model's probabilities, logits or points, if it gives any."""

    def run_labels(self, rows: np.ndarray) -> np.ndarray | None:
        """[row]: the model's own decision, if it gives one."""
        return None

    @abstractmethod
    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers:
        """For a plain linear or ReLU model: its layers, where the first has one input for each
        row of `basis`, which stands for that row. The first row of the basis is the origin; each
        other differs from it in the one feature of `owners`. Any other is `Unreadable`."""

    def read_ensembles(self) -> Iterable[Ensemble]:
        """The ways in which its trees may be meant. The first that agrees with it is used."""
        return ()

    @cached_property
    def digest(self) -> str:
        if self.raw:
            return hashlib.sha256(self.raw).hexdigest()
        # A Python object has no file, so its answers stand for it.
        logits, classes = self.logits(self.probes).round(4) + 0.0, self.predict(self.probes)
        return hashlib.sha256(logits.tobytes() + classes.tobytes()).hexdigest()

    @cached_property
    def ensemble(self) -> Ensemble | None:
        """Used only if it answers as the model does, also on and beside its thresholds."""
        if self.layers is not None or not (self.follows_scores or self.stated_cutoff):
            return None
        with suppress(*READING_FAULTS):
            for copy in self.read_ensembles():
                rows = np.concatenate([self.probes, copy.probes(self.probes)])
                if self.same_classes(rows, copy.sums(rows), copy.rounding) and (
                    not self.gives_scores or self.same_scores(rows, copy.scores(rows))
                ):
                    return copy
        return None

    def same_classes(self, rows: np.ndarray, scores: np.ndarray, room: np.ndarray) -> bool:
        """Whether a copy's highest scores are the model's classes before any cut-off."""
        own = self.predict(rows) if self.follows_scores else self.logits(rows).argmax(axis=1)
        highest = (scores - room - 1e-6).max(axis=1)
        return bool(((scores + room)[np.arange(len(rows)), own] >= highest).all())

    def same_scores(self, rows: np.ndarray, scores: np.ndarray) -> bool:
        """Whether a copy's scores are the model's probabilities, or its points."""
        if self.points:
            return np.allclose(np.diff(scores), np.diff(self.logits(rows)), rtol=1e-4, atol=1e-4)
        return np.allclose(softmax(scores), self.probabilities(rows), rtol=0, atol=1e-4)

    def match(self, encoding: Encoding, sample: Dataset, settings: ModelSettings) -> None:
        """Work out its gaps, its kind of output and its classes."""
        self.encoding, self.settings = replace(encoding, fill=encoding.fill.copy()), settings
        self.stand_ins = StandIns(self.encoding, sample)
        self.notices += self.stand_ins.find(self._runs_on, self.reads_gaps)
        self.probes = np.concatenate([sample.rows, _perturbed(sample.rows)])
        values, labels = self._values(self.probes), self._labels(self.probes)
        if values is not None and not np.isfinite(values[: len(sample)]).all():
            raise DomconError(f"{self.name} gives scores that are not numbers on this table.")
        self.gives_probabilities = values is not None and _are_probabilities(values)
        alone = values is not None and values.shape[1] == 1
        self.points = alone and not self.gives_probabilities
        width = len(sample.schema.classes) if values is None else max(2, values.shape[1])
        names, named = self._output_names(labels, width)
        self._names = pd.Index(names)
        self.gives_scores = values is not None and width == len(names)
        self.gives_labels = labels is not None
        if not (self.gives_scores or self.gives_labels):
            raise DomconError(f"{self.name} gives {width} scores for {len(names)} classes.")
        if values is not None and self.gives_scores:
            self._match_scores(values, labels)
        chosen = self._chosen(sample.rows)
        self.positions, self.guessed_classes = match_classes(
            self.name, names, named, chosen, sample
        )

    def basis(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that encode as zeros and as each single 1, then one for each number that the
        model itself fills in; and the feature that each row but the first changes."""
        encoding, schema = self.encoding, self.encoding.schema
        origin = np.where(schema.categorical, np.nan, encoding.offset)
        owners = encoding.spread(np.arange(len(schema)))
        codes = np.arange(encoding.width) - encoding.starts[owners]
        ends = (encoding.offset + encoding.scale)[owners]
        gaps = np.flatnonzero(~schema.categorical & np.isnan(self.stand_ins.gaps))
        cells = np.append(np.where(schema.categorical[owners], codes, ends), gaps * np.nan)
        owners = np.append(owners, gaps)
        rows = np.tile(origin, (len(owners) + 1, 1))
        rows[np.arange(1, len(rows)), owners] = cells
        return self.stand_ins.put(rows), owners

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.zeros(0, dtype=np.intp)
        return self.positions[in_blocks(self._chosen, rows, 1)]

    def scores(self, rows: np.ndarray) -> np.ndarray:
        if self.layers is not None:
            return layer_scores(self.layers, self.encoding, rows)
        scores = self.logits(rows)
        if not self.follows_scores:
            chosen = self.predict(rows)
            overruled = np.flatnonzero(scores.argmax(axis=1) != chosen)
            scores[overruled, chosen[overruled]] = scores[overruled].max(axis=1) + 1e-6
        return scores

    def logits(self, rows: np.ndarray) -> np.ndarray:
        logits = np.full((len(rows), len(self.encoding.schema.classes)), ABSENT_SCORE)
        if not self.gives_scores:
            logits[np.arange(len(rows)), self.predict(rows)] = 0.0
        elif len(rows):
            logits[:, self.positions] = self._logits(self._outputs(rows))
        return logits

    def measure(self, rows: np.ndarray, positive: int) -> np.ndarray:
        """As the model gives it, and in its precision: a cut-off may be met exactly."""
        if not (len(rows) and self.gives_scores and positive in self.positions):
            return super().measure(rows, positive)
        output = self.positions.tolist().index(positive)
        if self.points:
            return self._outputs(rows)[:, 0] * (self.sign if output else -self.sign)
        if not self.gives_probabilities or self.sign < 0:
            return super().measure(rows, positive)
        return self._for_each_class(self._outputs(rows))[:, output]

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        return in_blocks(self._values, rows, 1)  # type: ignore[arg-type]

    def _values(self, rows: np.ndarray) -> np.ndarray | None:
        values = self._call(self.run, rows)
        return values if values is None or values.dtype.kind == "f" else values.astype(float)

    def _labels(self, rows: np.ndarray) -> np.ndarray | None:
        labels = self._call(self.run_labels, rows)
        if labels is not None and labels.shape[1] > 1:
            raise DomconError(f"{self.name} gives several labels for one row.")
        return None if labels is None else labels[:, 0]

    def _call(self, run: Callable, rows: np.ndarray) -> np.ndarray | None:
        rows = self.stand_ins.put(rows)
        try:
            answers = [run(batch) for batch in (rows[:, None] if self.row_by_row else [rows])]
            if answers[0] is None:
                return None
            return np.concatenate([np.asarray(one) for one in answers]).reshape(len(rows), -1)
        except DomconError:
            raise
        except Exception as error:  # the user's model may raise anything
            raise DomconError(f"{self.name} cannot score this table's rows: {error}") from error

    def _for_each_class(self, values: np.ndarray) -> np.ndarray:
        """A single output as two, of which it is the second."""
        if values.shape[1] > 1:
            return values
        both = [1 - values, values] if self.gives_probabilities else [-values / 2, values / 2]
        return np.hstack(both)

    def _logits(self, values: np.ndarray) -> np.ndarray:
        values = self._for_each_class(values.astype(float))
        if self.gives_probabilities:
            values = np.log(np.maximum(values, LEAST_PROBABILITY))
        values = np.nan_to_num(values, nan=ABSENT_SCORE, posinf=1e30, neginf=-1e30)
        return values[:, :: self.sign]

    def _chosen(self, rows: np.ndarray) -> np.ndarray:
        """[row]: the output that wins."""
        if self.gives_labels and (labels := self._labels(rows)) is not None:
            return self._numbered(labels)
        return self._logits(self._outputs(rows)).argmax(axis=1)

    def _numbered(self, labels: np.ndarray) -> np.ndarray:
        chosen = self._names.get_indexer(labels)
        if (chosen < 0).any():
            # Some libraries give True as "True", or 1 as 1.0.
            spelt = pd.Index([plain(name) for name in self._names])
            codes, distinct = pd.factorize(labels, use_na_sentinel=False)
            chosen = spelt.get_indexer([plain(one) for one in distinct])[codes]
        if (chosen < 0).any():
            raise DomconError(f'{self.name} gives the unknown class "{labels[chosen < 0][0]}".')
        return chosen

    def _output_names(self, labels: np.ndarray | None, width: int) -> tuple[list, bool]:
        """What the outputs are called, and whether the model itself calls them so."""
        if self.own_classes is not None:
            return list(self.own_classes), True
        given = [] if labels is None else pd.unique(labels).tolist()
        if all(one in range(width) for one in given):
            return list(range(width)), False
        classes = self.encoding.schema.classes
        if {*map(plain, given)} <= {*map(plain, classes)}:
            return list(classes), True
        if len(given) > width and isinstance(given[0], int | float):
            raise DomconError(
                f"{self.name} gives scores, and no classes. Set the threshold, and the positive "
                "class that a score at or above it means.",
                ("--threshold", "--positive"),
            )
        return sorted(given, key=str), True

    def _match_scores(self, values: np.ndarray, labels: np.ndarray | None) -> None:
        logits = self._logits(values)
        # The rows in most doubt are those whose scores show a difference best.
        doubtful = np.diff(np.sort(logits)[:, -2:]).ravel().argsort()[:6]
        for row in () if self.row_by_row else doubtful.tolist():
            self.row_by_row |= not _close(self._outputs(self.probes[row : row + 1]), values[row])
        if self.row_by_row:
            self.notices += ("The model's answers depend on the batch: it is given single rows.",)
            values, labels = self._outputs(self.probes), self._labels(self.probes)
            if not _close(self._outputs(self.probes[:50]), values[:50]):
                raise DomconError(f"{self.name} gives different scores for the same row.")
            logits = self._logits(values)
        if labels is None:
            return
        chosen = self._numbered(labels)
        if logits.shape[1] == 2 and 0 < chosen.sum() < len(chosen):
            # A two-class SVC in ONNX scores the class that it did not choose the higher.
            margins = logits[:, 1] - logits[:, 0]
            if np.median(margins[chosen == 1]) < np.median(margins[chosen == 0]):
                self.sign, logits = -1, logits[:, ::-1]
        own = logits[np.arange(len(chosen)), chosen]
        self.follows_scores = bool((own >= logits.max(axis=1) - 1e-5).all())

    def _runs_on(self, rows: np.ndarray) -> bool:
        values = self._values(rows)
        return self._labels(rows) is not None if values is None else bool(np.isfinite(values).all())


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(one, other, rtol=1e-4, atol=1e-4, equal_nan=True)


def _are_probabilities(values: np.ndarray) -> bool:
    values = values[np.isfinite(values).all(axis=1)]
    whole = values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=1e-2)
    return whole and bool(((values >= -1e-6) & (values <= 1 + 1e-6)).all())


def _perturbed(rows: np.ndarray) -> np.ndarray:
    """Rows with a few, many or all of their cells taken from other rows."""
    rng = np.random.default_rng(0)
    rows = rows[rng.integers(len(rows), size=PERTURBED_ROWS)]
    swapped = rng.random(rows.shape) < rng.random((len(rows), 1))
    return np.where(swapped, rng.permuted(rows, axis=0), rows)
