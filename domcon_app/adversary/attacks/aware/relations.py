"""The rules that hold arithmetic, as arrays, so that many records are tested at once."""

import numpy as np

from domcon_app.theory.expression import ZERO
from domcon_app.theory.grid import Grid
from domcon_app.theory.polynomials import LinearSums
from domcon_app.theory.rule import Formula, Relation


class Relations:
    """Each rule has a residual that must stay from `low` to `high`. For a relation that is its
    left side less its right, and for a formula how far it is off beyond its tolerance."""

    def __init__(self, grid: Grid, numbers: list[int], waived: np.ndarray) -> None:
        """`numbers` are places among the grid's rules, and `waived` is [row, rule of the grid]."""
        self.schema = schema = grid.schema
        rules = [rule for at in numbers if isinstance(rule := grid.rules[at], Relation | Formula)]
        bands = [r.band(r.limit) if isinstance(r, Relation) else (-np.inf, 0.0) for r in rules]
        self.low, self.high = np.reshape(bands, (-1, 2)).T
        self._waived = waived[:, numbers] if waived[:, numbers].any() else None
        sums = [rule.expression if isinstance(rule, Relation) else ZERO for rule in rules]
        self._linear = LinearSums(sums, schema)
        self._nonlinear = [
            (number, rule, rule.expression if isinstance(rule, Relation) else rule.excess)
            for number, rule in enumerate(rules)
            if not (isinstance(rule, Relation) and rule.linear)
        ]

    def __len__(self) -> int:
        return len(self.high)

    @property
    def nonlinear(self) -> bool:
        """Some rule is not linear, so its slopes hold only nearby."""
        return bool(self._nonlinear)

    def residuals(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """[record, rule]: NaN where the rule does not apply, or does not bind the record's row."""
        total = self._linear.on(records)
        for number, rule, expression in self._nonlinear:
            total[:, number] = expression.on(self.schema, records)
            if rule.when:
                total[~rule.meets(self.schema, records), number] = np.nan
        if self._waived is not None:
            total[self._waived[rows]] = np.nan
        return total

    def broken(self, residuals: np.ndarray) -> np.ndarray:
        return (residuals < self.low) | (residuals > self.high)

    def slopes(self, records: np.ndarray, who: np.ndarray, features: np.ndarray) -> np.ndarray:
        """[pair, rule]: how each residual moves with one feature of one of the records."""
        slopes, schema = self._linear.slopes[features], self.schema
        for number, _, expression in self._nonlinear:
            for name in expression.features:
                pairs = np.flatnonzero(features == schema.index(name))
                if pairs.size and not schema[name].categorical:
                    slope = expression.derivative(name).on(schema, records[who[pairs]])
                    slopes[pairs, number] = np.nan_to_num(slope)
        return slopes
