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


class CutNet(torch.nn.Module):
    """A net whose `positive` score leads just when that class's log-odds reach `level`."""

    def __init__(self, net: torch.nn.Module, positive: int, level: float, scale: float) -> None:
        super().__init__()
        self.net, self.positive, self.level, self.scale = net, positive, level, scale

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores = self.net(inputs)
        own = torch.arange(scores.shape[-1]) == self.positive
        others = scores[..., ~own]
        shift = others.amax(-1, keepdim=True) - others.logsumexp(-1, keepdim=True) - self.level
        return (scores + own * shift) * self.scale
