"""The rules as conditions in SQL, over parts that are worked out in steps."""

import re
from collections.abc import Iterable
from functools import reduce

from domcon_app.formats.exports.reading import features_read
from domcon_app.formats.exports.sql.cells import CellReader
from domcon_app.formats.exports.sql.dialects import GROUP, DuckDB, Spark, case, chained
from domcon_app.formats.exports.syntax import Syntax, infix
from domcon_app.theory.expression import Expression
from domcon_app.theory.rule import Literal, sides_of
from domcon_app.theory.theory import Theory

# Databases overflow each in their own way, some by stopping the query. Factors within this many
# powers of ten, and results within this power of e, keep clear of that; others are unreadable.
FACTOR_DIGITS, EXPONENT = 150, 690
# The exponential of less than this is zero.
VANISHING = -746


class RowConditions(Syntax):
    """What has no value is NULL."""

    AND, OR, EQUALS, FALSE = "AND", "OR", "=", "1 = 0"

    def __init__(self, theory: Theory, dialect: DuckDB, taken: Iterable[str]) -> None:
        """`taken` are the names of the table's columns, which those of the steps must avoid."""
        prefix, names = "dc_", [name.lower() for name in taken]
        while any(name.startswith(prefix) for name in names):
            prefix += "_"
        super().__init__(theory.schema, prefix)
        self.dialect, self.source = dialect, f"{prefix}source"
        self._step_name = re.compile(rf"\b{prefix}\d+\b")
        # A Spark frame has no name to put before its columns.
        table = "" if isinstance(dialect, Spark) else f"{self.source}."
        reader = CellReader(dialect, self.named, table, theory.provenance.reading.decimal == ",")
        sides: dict[str, list[Literal]] = {}
        for side in (side for rule in theory.enforced for side in sides_of(rule)):
            sides.setdefault(side.feature, []).append(side)
        self.cells = {
            feature.name: reader.read(feature, sides.get(feature.name, ()))
            for feature in features_read(theory)
        }
        self.unreadable = {name: self.named(cell.unreadable) for name, cell in self.cells.items()}
        """By feature, or by a remark on a rule's numbers: when the row cannot be judged."""
        self.breaks: dict[str, str] = {}
        """By rule id: when the row breaks it. Like those above, it may be NULL for false."""
        self._constants: set[str] = set()
        self._moderated: set[str] = set()
        for rule in theory.enforced:
            self._extremes: dict[str, None] = {}
            self.breaks[rule.id] = self.broken(rule)
            if self._extremes:
                remark = f"a number too large or too small for rule {rule.id}"
                self.unreadable[remark] = self.named(chained(" OR ", list(self._extremes)))

    def listed(self, reasons: Iterable[tuple[str, str]]) -> str:
        """The texts of the conditions that hold, each of which ends in a space."""
        texts = [case([(when, self.dialect.string(text))], "''") for when, text in reasons]
        return "rtrim(" + chained(" ||\n      ", texts or ["''"]) + ")"

    def uses(self, part: str) -> list[str]:
        return self._step_name.findall(part)

    def layers(self, result: str) -> list[dict[str, str]]:
        """The parts that the result needs, by name. Each uses only those of earlier layers."""
        needed = set(self.uses(result))
        for part, name in reversed(self.steps.items()):
            if name in needed:
                needed.update(self.uses(part))
        layers: list[dict[str, str]] = [{}]
        depths: dict[str, int] = {}
        for part, name in self.steps.items():
            if name in needed:
                below = (depths.get(used, -1) for used in self.uses(part))
                depth = depths[name] = 1 + max(below, default=-1)
                layers += [{} for _ in range(depth + 1 - len(layers))]
                layers[depth][name] = part
        return layers

    def named(self, part: str) -> str:
        return part if self._step_name.fullmatch(part) else super().named(part)

    def cell(self, name: str) -> str:
        return self.cells[name].value

    def amount(self, name: str) -> str:
        return self._moderate(self.cells[name].amount)

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)} IN {self.dialect.strings(values)}"

    def missing(self, name: str) -> str:
        return f"{self.cell(name)} IS NULL"

    def undefined(self, expression: Expression) -> str:
        return f"{self.value(expression)} IS NULL"

    def fraction(self, name: str) -> str:
        return f"{self.cell(name)} <> {self.dialect.ROUND}({self.cell(name)})"

    def negation(self, condition: str) -> str:
        return f"NOT ({condition})"

    def number(self, value: float) -> str:
        text = self.dialect.number(abs(float(value)))
        text = f"(-{text})" if value < 0 else text
        if not value or 1 / 10**FACTOR_DIGITS <= abs(value) <= 10**FACTOR_DIGITS:
            self._constants.add(text)
        return text

    def calculate(self, op: str, *operands: str) -> str:
        if op == "neg":
            return infix(op, *operands)
        if op == "abs":
            return f"abs({operands[0]})"
        if op == "+":
            groups = [operands[at : at + GROUP] for at in range(1, len(operands), GROUP)]
            start = reduce(lambda a, b: self.named(infix(op, a, *b)), groups[:-1], operands[0])
            return infix(op, start, *groups[-1])
        if op in ("*", "/"):
            a, b = map(self._moderate, operands)
            return infix(op, a, b if op == "*" else f"nullif({b}, 0)")
        a, b = (self._single(operands[at]) for at in (0, -1))
        if op in ("min", "max"):
            # LEAST and GREATEST would skip a NULL.
            first, second = (a, b) if op == "min" else (b, a)
            return case([(f"{a} <= {b}", first), (f"{a} > {b}", second)])
        if op in ("floor", "ceil"):
            # Spark rounds to an integer type, which large numbers do not fit.
            whole = f"CAST({op}({a}) AS {self.dialect.DOUBLE})"
            return case([(f"abs({a}) < 9e15", whole)], a)
        if op == "sqrt":
            return case([(f"{a} >= 0", f"sqrt({a})")])
        if op in ("log", "log10"):
            return case([(f"{a} > 0", f"ln({a})" if op == "log" else self.dialect.log10(a))])
        if op == "exp":
            return self._within(a, f"exp({a})")
        size = self.named(f"{self._moderate(b)} * ln(abs(nullif({a}, 0)))")
        branches = [(f"{a} < 0 AND {b} <> {self.dialect.ROUND}({b})", "NULL")]
        branches.append((f"{a} = 0 AND {b} >= 0", f"power({a}, {b})"))
        return case(branches, self._within(size, f"power({a}, {b})"))

    def _single(self, part: str) -> str:
        """In a form that may be written several times."""
        return part if part in self._constants else self.named(part)

    def _moderate(self, part: str) -> str:
        if (name := self._single(part)) in self._constants or name in self._moderated:
            return name
        limits = f"1e-{FACTOR_DIGITS} AND 1e{FACTOR_DIGITS}"
        extreme = f"{name} <> 0 AND abs({name}) NOT BETWEEN {limits}"
        self._extremes[f"({extreme})"] = None
        moderate = self.named(case([(f"NOT ({extreme})", name)]))
        self._moderated.add(moderate)
        return moderate

    def _within(self, exponent: str, result: str) -> str:
        """`result` is about e to this exponent."""
        self._extremes[f"({exponent} >= {VANISHING} AND abs({exponent}) > {EXPONENT})"] = None
        moderate = f"abs({exponent}) <= {EXPONENT}"
        return case([(f"{exponent} < {VANISHING}", self.number(0)), (moderate, result)])
