"""The user's torch module."""

import copy
from functools import cached_property

import numpy as np
import torch
from torch import nn

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.models.matching.columns import ModelColumn, TableColumns, matrix
from domcon_app.models.matching.user_model import LEAST_PROBABILITY, UserModel
from domcon_app.models.model import Layers, ModelSettings
from domcon_app.models.network import layer_through, placing, then, unit_inputs
from domcon_app.models.relu_net import ReluNet
from domcon_app.models.unreadable import need

_HEADS = (nn.Softmax, nn.LogSoftmax, nn.Sigmoid)


class TorchModel(UserModel):
    reads_gaps = False

    def __init__(self, module: nn.Module, name: str, columns: list[ModelColumn], text: str) -> None:
        self.name, self._module, self.columns = name, module, columns
        self.notices = (f"The module is given {text}.",)
        tensors = (*module.parameters(), *module.buffers())
        self._dtype = next((t.dtype for t in tensors if t.is_floating_point()), torch.float32)
        self.precision = torch.finfo(self._dtype).eps / 2

    def run(self, rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            values = self._module(torch.tensor(matrix(self.columns, rows), dtype=self._dtype))
        return (values if values.dtype == torch.float32 else values.double()).numpy()

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers:
        cells = matrix(self.columns, basis).T
        layers: Layers = ((cells, np.zeros(len(cells))),)
        steps = _steps(self._module)
        last = steps.pop() if steps and type(steps[-1]) in _HEADS else None
        for step in steps:
            width = len(layers[-1][1])
            if type(step) is nn.ReLU:
                layers = (*layers, (np.eye(width), np.zeros(width)))
            elif type(step) in (nn.Linear, nn.BatchNorm1d):
                with torch.no_grad():
                    outputs = copy.deepcopy(step).double()(torch.tensor(unit_inputs(width)))
                layers = then(layers, *layer_through(outputs.numpy()))
            else:
                need(type(step) in (nn.Identity, nn.Dropout, nn.Flatten))
        need(type(last) is not nn.Sigmoid or len(layers[-1][1]) <= 1)
        return layers

    @cached_property
    def net(self) -> nn.Module:
        if self.layers is not None:
            return ReluNet(self.layers)
        inputs = matrix(self.columns, self.basis()[0][: self.encoding.width + 1])
        before = ReluNet([layer_through(inputs)])
        after = ReluNet([placing(self.positions, len(self.encoding.schema.classes))])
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


def module_layouts(
    module: nn.Module, name: str, train: Dataset, settings: ModelSettings
) -> list[UserModel]:
    # A copy, so that the user's module keeps its mode, device and gradients.
    try:
        module = copy.deepcopy(module).cpu().eval()
    except Exception as error:  # the module's own code may raise anything
        raise DomconError(f"{name} cannot be copied ({error}). Export it as ONNX.") from error
    for parameter in module.parameters():
        parameter.requires_grad_(False)
    first = _steps(module)[0]
    layouts = TableColumns(train, settings).matrices(getattr(first, "in_features", None), name)
    return [TorchModel(module, name, w, f"{text}, in real units") for text, w in layouts.items()]
