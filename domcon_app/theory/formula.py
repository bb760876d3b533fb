"""A rule in free arithmetic: an equation or an inequality, perhaps under a condition."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar
from typing import Literal as OneOf

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.expression import ZERO, Expression, call, column, constant, numbers
from domcon_app.theory.literal import SLACK, Literal, content_id, inside_all, side_content
from domcon_app.theory.rounding import Spread, added, spread

Comparison = OneOf["=", "<=", ">=", "<", ">"]

# A few units in the last place of a double, which large values need on top of SLACK.
FLOAT_SHARE = 1e-15
# A result is often rounded twice, as 0.4546 to 0.455 and then 0.46, which adds to the half step.
ROUNDED_TWICE = 0.56
# A tolerance has many parts, so rows are checked in blocks that stay in the processor's cache.
BLOCK_ROWS = 16_384
# The most parts that a test may have when it is written out, as an export must.
MOST_PARTS = 20_000


class ArithmeticRule:
    """What a formula shares with a relation, so that their users need not tell them apart."""

    op: Comparison
    when: tuple[Literal, ...] = ()

    @property
    @abstractmethod
    def operands(self) -> tuple[str, ...]:
        """The features in the arithmetic."""

    @property
    @abstractmethod
    def expression(self) -> Expression:
        """The residual: one side less the other, so that an inequality fails above zero."""

    @property
    @abstractmethod
    def allowance(self) -> Expression:
        """The largest residual that passes, row by row."""

    @cached_property
    def excess(self) -> Expression:
        """Above zero in the rows whose arithmetic breaks the rule."""
        size = call("abs", self.expression) if self.op == "=" else self.expression
        return size - self.allowance

    def band(self, limit: float) -> tuple[float, float]:
        """The least and the greatest residual that pass under this limit."""
        return -limit if self.op == "=" else -math.inf, limit

    def meets(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """[row]: it meets the "if"."""
        return inside_all(self.when, schema, rows)

    def applies(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """[row]: it meets the "if" and has all the numbers."""
        return self.meets(schema, rows) & present(self.operands, schema, rows)

    def residual(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """[row]: NaN where the rule does not apply, or a side has no value."""
        residual = self.expression.on(schema, rows) + 0.0
        return np.where(self.meets(schema, rows), residual, np.nan) if self.when else residual


@dataclass(frozen=True)
class Formula(ArithmeticRule):
    """`left` compared with `right`, in the rows that meet `when`. A row passes if a side has no
    value, unless `otherwise` says what the left column holds then."""

    kind: ClassVar[str] = "formula"

    left: Expression
    op: Comparison
    right: Expression
    when: tuple[Literal, ...] = ()
    amount: float = 0.0
    percent: float = 0.0
    """Of the right side."""
    decimals: tuple[tuple[str, int], ...] = ()
    """The precision of each feature, if the tolerance allows for their rounding. The rule holds
    it, so that its verdict is the same in a table that is recorded otherwise."""
    otherwise: float | OneOf["missing"] | None = None
    solved_for: str = ""
    """The feature that is worked out, when it is not the one on the left."""
    text: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "when", tuple(sorted(self.when, key=lambda side: side.feature)))
        object.__setattr__(self, "decimals", tuple(sorted((n, int(d)) for n, d in self.decimals)))
        for name in ("amount", "percent", "otherwise"):
            if getattr(self, name) not in (None, "missing"):
                object.__setattr__(self, name, float(getattr(self, name)) + 0.0)

    @classmethod
    def defining(cls, name: str, expression: Expression, schema: Schema) -> "Formula":
        """`name = expression`, to the rounding of its columns."""
        return cls(column(name), "=", expression).to_rounding(schema)

    def to_rounding(self, schema: Schema) -> "Formula":
        """With the rounding of these columns added to its tolerance."""
        return replace(self, decimals=tuple((n, schema[n].decimals) for n in self.operands))

    @cached_property
    def id(self) -> str:
        sides = (
            side.visit(lambda part, operands: (part.op, part.name, part.value, *operands))
            for side in (self.left, self.right)
        )
        when = [side_content(side) for side in self.when]
        tolerance = self.amount, self.percent, self.decimals
        return content_id(*sides, self.op, when, tolerance, self.otherwise, self.solved_for)

    @cached_property
    def operands(self) -> tuple[str, ...]:
        return tuple(sorted({*self.left.features, *self.right.features}))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(sorted({*self.operands, *(side.feature for side in self.when)}))

    @property
    def subject(self) -> str:
        """The feature that it is solved for, or else the one that stands alone on its left."""
        return self.solved_for or self.left.name

    @cached_property
    def definition(self) -> Expression | None:
        """How the feature that it `defines` is worked out."""
        name = self.subject
        if self.op != "=" or not name or any(side.feature == name for side in self.when):
            return None
        if name not in self.left.features:
            return self.right.solved(name, self.left)
        if name not in self.right.features:
            return self.left.solved(name, self.right) if self.features != (name,) else None
        return (self.left - self.right).solved(name, ZERO) if self.solved_for else None

    @property
    def defines(self) -> str | None:
        return None if self.definition is None else self.subject

    @property
    def inputs(self) -> tuple[str, ...]:
        """What the defined feature depends on, the condition included."""
        return tuple(name for name in self.features if name != self.defines)

    def turned(self, name: str) -> "Formula | None":
        """The same test, working out this feature instead. None if it cannot be solved for it."""
        turned = replace(self, solved_for="" if name == self.left.name else name, text="")
        return turned if turned.defines == name else None

    @cached_property
    def turnable(self) -> tuple[str, ...]:
        return tuple(n for n in self.operands if n != self.defines and self.turned(n))

    @cached_property
    def _sides(self) -> tuple[Spread, Spread]:
        """Whole numbers are counts, and exact. Only a column alone on the left is taken to be
        rounded even so, as a mean size in whole bytes is."""
        if not self.decimals:
            return Spread(self.left, ZERO), Spread(self.right, ZERO)
        radii = {name: 10.0**-d / 2 for name, d in self.decimals if d or name == self.left.name}
        if places := dict(self.decimals).get(self.left.name):
            radii[self.left.name] = ROUNDED_TWICE * 10.0**-places
        return spread(self.left, radii), spread(self.right, radii)

    @cached_property
    def expression(self) -> Expression:
        left, right = (side.centre for side in self._sides)
        return right - left if self.op in (">=", ">") else left - right

    @cached_property
    def allowance(self) -> Expression:
        left, right = self._sides
        share = self.percent / 100 + FLOAT_SHARE * (self.op not in ("<", ">"))
        relative = share * call("abs", right.centre) if share else ZERO
        fixed = constant(self.amount + (-SLACK if self.op in ("<", ">") else SLACK))
        return added(left.radius, right.radius, relative, fixed)

    def broken(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        broken = np.zeros(len(rows), dtype=bool)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            excess = self.excess.on(schema, block)
            wrong = excess > 0
            if self.otherwise is not None and (at := np.flatnonzero(np.isnan(excess))).size:
                wrong[at] = self._wrong_where_undefined(schema, block[at])
            broken[start : start + BLOCK_ROWS] = wrong & self.meets(schema, block)
        return broken

    def _wrong_where_undefined(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        wrong = np.isnan(self.right.on(schema, rows)) & present(self.operands, schema, rows)
        if self.otherwise == "missing":
            return wrong
        return wrong & (self.left.on(schema, rows) != self.otherwise)


def present(names: tuple[str, ...], schema: Schema, rows: np.ndarray) -> np.ndarray:
    """[row]: each of these features holds a number."""
    found = np.ones(len(rows), dtype=bool)
    for name in names:
        found &= ~np.isnan(numbers(schema, rows, name))
    return found
