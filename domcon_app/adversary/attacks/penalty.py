"""How badly a point breaks the rules, as a function that can be differentiated."""

import numpy as np
import torch

from domcon_app.models.encoding import Encoding
from domcon_app.theory.derived import Derived
from domcon_app.theory.expression import numbers as numbers_of
from domcon_app.theory.grid import Grid
from domcon_app.theory.rule import Box, Numbers


class Penalty:
    """In real units, as in TabularBench: a hinge for each relation, and for each box the least
    depth inside any of its sides. A category's depth is the weight on the side's values."""

    def __init__(self, grid: Grid, encoding: Encoding, derived: Derived | None = None) -> None:
        """The formulas of `derived` are kept by following them, and need no penalty."""
        self.grid, self.encoding = grid, encoding
        followed = derived.formulas if derived else ()
        self._arithmetic = [
            (number, rule)
            for number, rule in enumerate(grid.rules)
            if not isinstance(rule, Box) and rule not in followed
        ]
        sides = [side for box in grid.boxes for side in box.literals]
        numbers = {side: number for number, side in enumerate(dict.fromkeys(sides))}
        self._features = np.array([grid.schema.index(side.feature) for side in numbers], dtype=int)
        self._missing = torch.tensor([side.missing for side in numbers], dtype=torch.float64)
        # A short box repeats its sides, which leaves their least as it is.
        width = max((len(box.literals) for box in grid.boxes), default=1)
        own = [np.resize([numbers[side] for side in box.literals], width) for box in grid.boxes]
        self._sides = torch.from_numpy(np.array(own, dtype=np.int64).reshape(-1, width))
        # Each stretch of a side: its input, and the nearest values below and above that are out.
        stretches = []
        for side, position in zip(numbers, self._features, strict=True):
            feature, start = grid.schema.features[position], encoding.starts[position]
            if isinstance(side, Numbers):
                cuts = np.reshape(side.thresholds, (-1, 2))
                below = feature.last_below(cuts[:, 0])
                ends = zip(below, feature.round_up(cuts[:, 1]), strict=True)
                stretches += [(numbers[side], start, *pair) for pair in ends]
            else:
                codes = np.flatnonzero(side.matches(feature, np.arange(len(feature.values))))
                stretches += [(numbers[side], start + code, 0, np.inf) for code in codes]
        table = torch.from_numpy(np.array(stretches, dtype=float).reshape(-1, 4))
        self._owner, self._input = table[:, 0].long(), table[:, 1].long()
        self._below, self._above = table[:, 2], table[:, 3]
        self._scale = torch.from_numpy(encoding.spread(encoding.scale))
        self._offset = torch.from_numpy(encoding.spread(encoding.offset))

    def __call__(self, inputs: torch.Tensor, rows: np.ndarray, waived: np.ndarray) -> torch.Tensor:
        """[row], from encoded inputs, the rows that they stand for, and the waived rules."""
        real, gaps = inputs * self._scale + self._offset, torch.from_numpy(np.isnan(rows))
        own = real.index_select(1, self._input)
        # A side that holds every number cannot be left; any large depth says so.
        inside = torch.minimum(own - self._below, self._above - own).clamp(0, 1e12)
        depths = real.new_zeros(len(real), len(self._features)).index_add(1, self._owner, inside)
        depths = torch.where(gaps[:, self._features], 1e12 * self._missing, depths)
        least = depths.index_select(1, self._sides[:, 0])
        for sides in self._sides.T[1:]:
            least = torch.minimum(least, depths.index_select(1, sides))
        binds, schema = torch.from_numpy(~waived), self.grid.schema
        total = (least * binds[:, : len(self.grid.boxes)]).sum(dim=1)

        def cell(name: str) -> torch.Tensor:
            position = schema.index(name)
            if schema[name].categorical:
                return torch.from_numpy(numbers_of(schema, rows, name))
            return torch.where(
                gaps[:, position], torch.nan, real[:, self.encoding.starts[position]]
            )

        for number, rule in self._arithmetic:
            excess = rule.excess.evaluate(cell, torch).nan_to_num(0.0).relu() * binds[:, number]
            if rule.when:
                excess = excess * torch.from_numpy(rule.meets(schema, rows))
            total = total + excess
        return total
