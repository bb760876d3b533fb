"""What the formulas already say, so that no other rule repeats it."""

from functools import cache
from itertools import combinations

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.theory.derived import Derived
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Formula, Rule


class KnownFormulas:
    def __init__(self, formulas: list[Formula], data: Dataset) -> None:
        """`data` is in random order."""
        derived = Derived(formulas, data.schema)
        self._schema, self.derived = data.schema, set(derived.names)
        self.formulas = [one for one in formulas if not one.broken(data.schema, data.rows).any()]
        """Those with no exceptions. Only they are enforced, and can stand in for a rule."""
        self.exactly_derived = {one.left.name for one in self.formulas}
        self.copies = {one.left.name for one in formulas if one.right.name and not one.when}
        self._sources = {name: set(derived.sources(name)) for name in self.derived}
        self.implied = cache(self._implied)
        rng = np.random.default_rng(0)
        self._rows = np.asfortranarray(rng.permuted(data.rows[: TUNING.formula_rows], axis=0))
        """Made-up rows that keep the formulas and nothing else."""
        for formula in (one for one in derived.formulas if one in self.formulas):
            at = formula.meets(data.schema, self._rows)
            values = formula.right.on(data.schema, self._rows)
            values = np.round(values, data.schema[formula.left.name].decimals)
            if isinstance(formula.otherwise, float):
                values = np.nan_to_num(values, nan=formula.otherwise)
            self._rows[at, data.schema.index(formula.left.name)] = values[at]

    def share_a_source(self, names: list[str]) -> bool:
        """Two of these numbers go back to one raw feature, so that a box on them only
        approximates a piece of a formula."""
        numbers = [name for name in names if not self._schema[name].categorical]
        return any(a & b for a, b in combinations((self._sources.get(n, {n}) for n in numbers), 2))

    def _implied(self, rule: Rule) -> bool:
        if self.exactly_derived.isdisjoint(rule.features):
            return False
        return bool(rule.broken(self._schema, self._rows).mean() <= TUNING.implied_share)
