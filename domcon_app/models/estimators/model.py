"""A Python object that scores a table, given each column as it was fitted on it."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.models.boosters import LibraryBooster, library_of
from domcon_app.models.ensemble import Ensemble
from domcon_app.models.estimators import pipelines
from domcon_app.models.estimators.column_types import series
from domcon_app.models.estimators.metadata import chain_of, stated_cutoff
from domcon_app.models.matching.columns import ModelColumn
from domcon_app.models.matching.user_model import UserModel
from domcon_app.models.model import Layers, ModelSettings
from domcon_app.models.tree_inputs import Input

METHODS = ("predict_proba", "decision_function", "predict")
TRIAL_ROWS = 30


class Estimator(UserModel):
    def __init__(
        self,
        model: Any,
        name: str,
        columns: Sequence[ModelColumn],
        keys: Sequence[Hashable] | None,
        settings: ModelSettings,
    ) -> None:
        """With no `keys` it is given a bare matrix."""
        self.name, self._model, self.columns, self._keys = name, model, list(columns), keys
        classes = getattr(model, "classes_", None)
        self.own_classes = None if classes is None else np.asarray(classes).tolist()
        self.stated_cutoff = stated_cutoff(model)
        given = [method for one in METHODS if callable(method := getattr(model, one, None))]
        self._score: Callable | None = given[0] if given else model
        self._decide: Callable | None = getattr(model, "predict", None)
        if self._score == self._decide:
            # It has only `predict`, which under a threshold gives points and no classes.
            if settings.threshold is not None and classes is None:
                self._decide = None
            else:
                self._score = None
        self.library = library_of(chain_of(model)[1]).lower()
        if isinstance(model, LibraryBooster):
            self.raw = model.raw

    def inputs(self, rows: np.ndarray) -> Any:
        keys = range(len(self.columns)) if self._keys is None else self._keys
        cells = {key: series(one, rows) for key, one in zip(keys, self.columns, strict=True)}
        frame = pd.DataFrame(cells, copy=False)
        return frame.to_numpy() if self._keys is None else frame

    def run(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._score is None else self._score(self.inputs(rows))

    def run_labels(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._decide is None else self._decide(self.inputs(rows))

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers:
        columns = [*map(self._input, self.columns)]
        return pipelines.read_layers(self._model, columns, basis, self.encoding.schema)

    def read_ensembles(self) -> Sequence[Ensemble]:
        sample = self.inputs(self.stand_ins.put(self.probes[:TRIAL_ROWS]))
        columns, schema = [*map(self._input, self.columns)], self.encoding.schema
        return [pipelines.read_ensemble(self._model, columns, sample, schema, self.positions)]

    def _input(self, column: ModelColumn) -> Input:
        at, coded = column.position or 0, isinstance(column.dtype, pd.CategoricalDtype)
        return Input(
            at,
            lambda cells: column.made_of(self.stand_ins.put_in(at, cells)),
            stepped=column.table is not None,
            categories=list(column.dtype.categories) if coded else None,
        )
