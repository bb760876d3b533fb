"""What a condition means: the rows where it is surely true, and those where it is surely false.

A comparison with a missing cell is neither, as in SQL, and a rule is broken only where it is
surely false.
"""

from dataclasses import dataclass, replace

from domcon_app.data.schema import Schema
from domcon_app.theory.language.scanner import RuleSyntaxError
from domcon_app.theory.rule import Categories, Literal, Numbers
from domcon_app.theory.sides import intersection, listed, other_values, union

Region = dict[str, Literal] | RuleSyntaxError
"""A box by feature, or why these rows make no box. That matters only if the rule needs them."""

Span = tuple[int, int]

# A comparison with arithmetic passes through the logic as a side on a feature of this name.
ARITHMETIC = "\0arithmetic"
FAILS, HOLDS = Numbers(ARITHMETIC, ()), Numbers(ARITHMETIC, (), missing=True)

WHOLE_ALONE = "“is a whole number” needs a rule of its own, such as: x is a whole number and x >= 0"


@dataclass(frozen=True)
class Condition:
    true: Region
    false: Region

    @classmethod
    def among(cls, side: Literal) -> "Condition":
        return cls({side.feature: side}, {side.feature: other_values(side)})

    @classmethod
    def missing(cls, empty: Literal) -> "Condition":
        return replace(cls.among(empty), true={empty.feature: replace(empty, missing=True)})

    @classmethod
    def whole(cls, name: str, span: Span) -> "Condition":
        return cls(RuleSyntaxError(WHOLE_ALONE, *span), {name: Numbers(name, (), fractions=True)})

    @classmethod
    def arithmetic(cls) -> "Condition":
        return cls({ARITHMETIC: HOLDS}, {ARITHMETIC: FAILS})

    def __invert__(self) -> "Condition":
        return Condition(self.false, self.true)

    def both(self, other: "Condition", span: Span) -> "Condition":
        return Condition(_meet(self.true, other.true, span), _join(self.false, other.false, span))

    def either(self, other: "Condition", span: Span) -> "Condition":
        return ~(~self).both(~other, span)

    def breach(self, schema: Schema) -> dict[str, Literal]:
        """The rows that break this condition, as a side for each feature."""
        if isinstance(self.false, RuleSyntaxError):
            raise self.false
        alone = len(self.false) == 1
        return {
            name: listed(side, schema[name]) if isinstance(side, Categories) and not alone else side
            for name, side in self.false.items()
        }


def _meet(one: Region, other: Region, span: Span) -> Region:
    if isinstance(one, RuleSyntaxError):
        return one
    if isinstance(other, RuleSyntaxError):
        return other
    if any(isinstance(s, Numbers) and s.fractions for s in (*one.values(), *other.values())):
        return RuleSyntaxError(WHOLE_ALONE, *span)
    return (
        one | other | {name: intersection(one[name], other[name]) for name in one if name in other}
    )


def _join(one: Region, other: Region, span: Span) -> Region:
    if isinstance(one, RuleSyntaxError):
        return one
    if isinstance(other, RuleSyntaxError):
        return other
    if len(one | other) > 1:
        return RuleSyntaxError(
            "This makes two rules: write each on its own. Between different features, use “and” "
            "before “then” and “or” after it. Brackets keep one feature's alternatives together.",
            *span,
        )
    return {name: union(one[name], other[name]) for name in one}
