"""SMT-LIB 2: a constant for each feature, and a named assertion for each rule."""

from decimal import Decimal
from urllib.parse import quote

from domcon_app.data.schema import Schema, number_in, number_text
from domcon_app.formats.exports.syntax import Syntax
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.expression import Expression
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Box, Rule
from domcon_app.theory.theory import Theory

LEGEND = (
    "Each feature has a |value NAME| and a Boolean |missing NAME|; odd characters in NAME are",
    "percent-encoded. Assert a row's values, or only some of them, before (check-sat): the answer",
    "is sat when a valid row has them. Each assertion is named after its rule's id.",
)
EXACT = (
    "A solver's arithmetic is exact and domcon's is in 16 digits, so they can differ about a row "
    "at the very limit of a relation or a formula."
)
# A whole power up to this is multiplied out, which every solver reads.
MOST_FACTORS = 12


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    schema, notices = theory.schema, switched_off(theory)
    held = [rule for rule in theory.enforced if _can_hold(rule)]
    if not all(isinstance(rule, Box) for rule in held):
        notices += (EXACT,)
    notices += tuple(
        "SMT-LIB has no logarithm or exponential, so this rule is left out: "
        + sentence(rule, schema)
        for rule in theory.enforced
        if not _can_hold(rule)
    )
    syntax = _Smt(schema)
    lines = [*preamble(theory, ";", *LEGEND, *notices), "(set-logic ALL)"]
    for feature in schema.features:
        sort = "String" if feature.categorical else "Real"
        lines.append(f"(declare-const {syntax.cell(feature.name)} {sort})")
        lines.append(f"(declare-const {syntax.missing(feature.name)} Bool)")
    for rule in held:
        known, broken = len(syntax.steps), syntax.broken(rule)
        lines.append(f"; {sentence(rule, schema)}")
        lines += [_defined(part, name) for part, name in list(syntax.steps.items())[known:]]
        lines.append(f"(assert (! (not {broken}) :named |{rule.id}|))")
    target.write([*lines, "(check-sat)"])
    return notices


def _can_hold(rule: Rule) -> bool:
    return isinstance(rule, Box) or rule.excess.operations.isdisjoint(("log", "log10", "exp"))


def _defined(part: str, name: str) -> str:
    if not part.startswith("(sqrt "):
        return f"(define-fun {name} () Real {part})"
    square = part.removeprefix("(sqrt ")[:-1]
    root = f"(and (>= {name} 0.0) (= (* {name} {name}) {square}))"
    return f"(declare-const {name} Real)\n(assert (or (< {square} 0.0) {root}))"


class _Smt(Syntax):
    """Every term has a value here, so a comparison lists what its expression needs to have one."""

    EQUALS, FALSE = "=", "false"

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self._needs: list[str] = []
        self._powers = {self.number(n): n for n in range(-MOST_FACTORS, MOST_FACTORS + 1)}

    def cell(self, name: str) -> str:
        return f"|value {quote(name, safe=' ')}|"

    def missing(self, name: str) -> str:
        return f"|missing {quote(name, safe=' ')}|"

    def amount(self, name: str) -> str:
        self._needs.append(self.negation(self.missing(name)))
        if not self.schema[name].categorical:
            return self.cell(name)
        # A number that was never seen is read if it is whole; str.to_int gives -1 for any other.
        whole = f"(str.to_int {self.cell(name)})"
        values, amount = self.schema[name].values, f"(to_real {whole})"
        self._needs.append(self.apply("or", self.among(name, values), f"(>= {whole} 0)"))
        for one in values:
            equal = self.apply("=", self.cell(name), _string(one))
            amount = self.apply("ite", equal, self.number(number_in(one)), amount)
        return self.named(amount)

    def among(self, name: str, values: tuple[str, ...]) -> str:
        equal = [self.apply("=", self.cell(name), _string(value)) for value in values]
        return self.apply("and", self.negation(self.missing(name)), self.joined("or", equal))

    def fraction(self, name: str) -> str:
        return f"(not (or {self.missing(name)} (is_int {self.cell(name)})))"

    def negation(self, condition: str) -> str:
        return self.apply("not", condition)

    def number(self, value: float) -> str:
        digits = f"{Decimal(number_text(abs(value))):f}"
        digits += "" if "." in digits else ".0"
        return f"(- {digits})" if value < 0 else digits

    def apply(self, operator: str, *operands: str) -> str:
        return f"({operator} {' '.join(operands)})"

    def compare(self, expression: Expression, sign: str, limit: float) -> str:
        value, needs = self._with_needs(expression)
        return self.joined("and", [*needs, self.apply(sign, value, self.number(limit))])

    def undefined(self, expression: Expression) -> str:
        return self.negation(self.joined("and", self._with_needs(expression)[1] or ["true"]))

    def _with_needs(self, expression: Expression) -> tuple[str, list[str]]:
        self._needs = []
        return self.value(expression), list(dict.fromkeys(self._needs))

    def calculate(self, op: str, *operands: str) -> str:
        a, b = operands[0], operands[-1]
        match op:
            case "neg":
                return self.apply("-", a)
            case "abs":
                # The standard defines abs on integers only.
                return f"(ite (< {a} 0.0) (- {a}) {a})"
            case "min" | "max":
                return f"(ite ({'<' if op == 'min' else '>'} {a} {b}) {a} {b})"
            case "floor":
                return f"(to_real (to_int {a}))"
            case "ceil":
                return f"(- (to_real (to_int (- {a}))))"
            case "sqrt":
                self._needs.append(f"(>= {a} 0.0)")
                return self.named(f"(sqrt {a})")
            case "/":
                self._needs.append(f"(distinct {b} 0.0)")
            case "^" if b in self._powers:
                product = self.joined("*", [a] * abs(self._powers[b]) or ["1.0"])
                return product if self._powers[b] >= 0 else self.calculate("/", "1.0", product)
            case "^":
                real = f"(ite (= {a} 0.0) (>= {b} 0.0) (or (> {a} 0.0) (is_int {b})))"
                self._needs.append(real)
                return f"(ite (= {b} 0.0) 1.0 (^ {a} {b}))"
        return self.apply(op, *operands)


def _string(value: str) -> str:
    plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in value)
    return f'"{"".join(plain)}"'
