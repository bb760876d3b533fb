"""Models that live in the user's Python: a torch module, or any object with `predict_proba`."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.columns import ModelColumn, TableColumns, matrix
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, Model, ModelSettings, labels_of
from domcon_app.models.network import placed, then
from domcon_app.models.relu_net import ReluNet
from domcon_app.models.user_model import LEAST_PROBABILITY, ModelOutput, UserModel, best_match


def wrap(
    model: Any, train: Dataset, settings: ModelSettings = ModelSettings(), scaled: bool = False
) -> Model:
    """A torch module is given a matrix in real units with one-hot categories, or with `scaled`
    the inputs of `Encoding.fit(train)`. `predict_proba` is given a DataFrame of real columns."""
    if isinstance(model, Model):
        return model
    labels_of(train)
    name = type(model).__name__
    if isinstance(model, nn.Module):
        return best_match(_module_ways(model, name, train, scaled), train, quiet)
    if callable(getattr(model, "predict_proba", None)):
        return best_match(_estimator_ways(model, name, train), train, quiet)
    raise DomconError(
        f"A {name} is neither a torch.nn.Module nor an object with predict_proba. "
        "Give one of those, or an ONNX file."
    )


class Estimator(UserModel):
    def __init__(self, model: Any, name: str, columns: dict[Any, ModelColumn], named: bool) -> None:
        self.name, self._model, self._columns, self._named = name, model, columns, named
        classes = getattr(model, "classes_", None)
        self.own_classes = None if classes is None else np.asarray(classes).tolist()
        self.notices = (f"The model is given {quoted([w.name for w in columns.values()])}.",)

    def run(self, rows: np.ndarray) -> ModelOutput:
        frame = pd.DataFrame({name: column.cells(rows) for name, column in self._columns.items()})
        return ModelOutput(self._model.predict_proba(frame if self._named else frame.to_numpy()))


def _estimator_ways(model: Any, name: str, train: Dataset) -> list[UserModel]:
    offered = TableColumns(train)
    names, width = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    columns = offered.columns if names is None else offered.require(list(map(str, names)), name)
    keys = [column.name for column in columns] if names is None else list(names)
    # Categories that are numbers may have been numbers or texts when the model was trained.
    layouts = [[column.as_numbers() or column for column in columns]]
    if any(column.text and column.as_numbers() for column in columns):
        layouts.append(columns)
    if names is not None or width is None:
        return [Estimator(model, name, dict(zip(keys, one, strict=True)), True) for one in layouts]
    # It was fitted on a bare matrix, and would warn of names.
    layouts = [layout for layout in layouts if len(layout) == width]
    layouts += offered.matrices(width, name).values()
    return [Estimator(model, name, dict(enumerate(layout)), False) for layout in layouts]


class TorchModel(UserModel):
    reads_gaps = False

    def __init__(
        self, module: nn.Module, name: str, columns: list[ModelColumn] | None, text: str
    ) -> None:
        self.name, self._module, self._columns = name, module, columns
        self.notices = (f"The module is given {text}.",)
        tensors = (*module.parameters(), *module.buffers())
        self._dtype = next((t.dtype for t in tensors if t.is_floating_point()), torch.float32)
        self.precision = torch.finfo(self._dtype).eps / 2

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.encoding.encode(rows) if self._columns is None else matrix(self._columns, rows)

    def run(self, rows: np.ndarray) -> ModelOutput:
        with torch.no_grad():
            values = self._module(torch.tensor(self.inputs(rows), dtype=self._dtype))
        return ModelOutput(values.double().numpy())

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers | None:
        yields = self.inputs(basis).T
        layers: Layers = ((yields, np.zeros(len(yields))),)
        steps = _steps(self._module)
        if steps and type(steps[-1]) in (nn.Softmax, nn.LogSoftmax, nn.Sigmoid):
            last = steps.pop()
        else:
            last = None
        for step in steps:
            width = len(layers[-1][1])
            if type(step) is nn.ReLU:
                layers = (*layers, (np.eye(width), np.zeros(width)))
            elif type(step) in (nn.Linear, nn.BatchNorm1d):
                with torch.no_grad():
                    units = torch.tensor(np.eye(width + 1, width, -1))
                    cells = copy.deepcopy(step).double()(units).numpy()
                layers = then(layers, (cells[1:] - cells[0]).T, cells[0])
            elif type(step) not in (nn.Identity, nn.Dropout, nn.Flatten):
                return None
        if type(last) is nn.Sigmoid and len(layers[-1][1]) > 1:
            return None
        (first, biases), later = layers[0], layers[1:]
        return ((first + biases[:, None], np.zeros(len(biases))), *later)

    @cached_property
    def net(self) -> nn.Module:
        if self.layers is not None:
            return ReluNet(self.layers)
        inputs = self.inputs(self.basis()[0])
        before = ReluNet((((inputs[1:] - inputs[0]).T, inputs[0]),))
        outputs, classes = len(self.positions), len(self.encoding.schema.classes)
        after = ReluNet(placed(((np.eye(outputs), np.zeros(outputs)),), self.positions, classes))
        double = copy.deepcopy(self._module).double()
        return nn.Sequential(before, double, _Logits(self.gives_probabilities), after).eval()


class _Logits(nn.Module):
    def __init__(self, probabilities: bool) -> None:
        super().__init__()
        self.probabilities = probabilities

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = values.reshape(len(values), -1)
        if values.shape[1] == 1:
            both = [1 - values, values] if self.probabilities else [-values / 2, values / 2]
            values = torch.hstack(both)
        return values.clamp(min=LEAST_PROBABILITY).log() if self.probabilities else values


def _steps(module: nn.Module) -> list[nn.Module]:
    if type(module) is nn.Sequential:
        return [step for child in module for step in _steps(child)]
    return [module]


def _module_ways(module: nn.Module, name: str, train: Dataset, scaled: bool) -> list[UserModel]:
    # A copy, so that the user's module keeps its mode, device and gradients.
    try:
        module = copy.deepcopy(module).cpu().eval()
    except Exception as error:  # the module's own code may raise anything
        raise DomconError(f"{name} cannot be copied ({error}). Export it as ONNX.") from error
    for parameter in module.parameters():
        parameter.requires_grad_(False)
    if scaled:
        width = Encoding.fit(train).width
        return [TorchModel(module, name, None, f"{width} min-max scaled and one-hot inputs")]
    first = _steps(module)[0]
    layouts = TableColumns(train).matrices(getattr(first, "in_features", None), name)
    return [TorchModel(module, name, w, f"{text}, in real units") for text, w in layouts.items()]
