"""Linear layers with ReLUs between them, in torch, for their gradients."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch.nn import functional


def torch_forward(
    weights: Iterable[torch.Tensor], biases: Iterable[torch.Tensor], inputs: torch.Tensor
) -> torch.Tensor:
    for depth, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        inputs = functional.linear(inputs.relu() if depth else inputs, weight, bias)
    return inputs


class ReluNet(torch.nn.Module):
    """Frozen layers in double precision."""

    def __init__(self, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        super().__init__()
        self.weights, self.biases = (
            torch.nn.ParameterList(torch.tensor(array, dtype=torch.float64) for array in arrays)
            for arrays in zip(*layers, strict=True)
        )
        self.requires_grad_(False).eval()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch_forward(self.weights, self.biases, inputs)
