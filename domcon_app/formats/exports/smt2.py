"""SMT-LIB 2: a constant for each feature, and a named assertion for each rule."""

from decimal import Decimal
from urllib.parse import quote

from domcon_app.data.schema import number_text
from domcon_app.formats.exports.syntax import Syntax
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Relation
from domcon_app.theory.theory import Theory

LEGEND = (
    "Each feature has a |value NAME| and a Boolean |missing NAME|; odd characters in NAME are",
    "percent-encoded. Assert a row's values, or only some of them, before (check-sat): the answer",
    "is sat when a valid row has them. Each assertion is named after its rule's id.",
)
EXACT = (
    "A solver's arithmetic is exact and domcon's is in 16 digits, so on very large numbers they "
    "can differ about a row at the very limit of a relation."
)


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    notices = switched_off(theory)
    if any(isinstance(rule, Relation) for rule in theory.enforced):
        notices += (EXACT,)
    syntax = _Smt()
    lines = [*preamble(theory, ";", *LEGEND, *notices), "(set-logic ALL)"]
    for feature in theory.schema.features:
        sort = "String" if feature.categorical else "Real"
        lines.append(f"(declare-const {syntax.cell(feature.name)} {sort})")
        lines.append(f"(declare-const {syntax.missing(feature.name)} Bool)")
    for rule in theory.enforced:
        lines.append(f"; {sentence(rule, theory.schema)}")
        lines.append(f"(assert (! (not {syntax.broken(rule)}) :named |{rule.id}|))")
    target.write([*lines, "(check-sat)"])
    return notices


class _Smt(Syntax):
    EQUALS, FALSE = "=", "false"

    def cell(self, name: str) -> str:
        return f"|value {quote(name, safe=' ')}|"

    def missing(self, name: str) -> str:
        return f"|missing {quote(name, safe=' ')}|"

    def among(self, name: str, values: tuple[str, ...]) -> str:
        equal = [self.apply("=", self.cell(name), _string(value)) for value in values]
        return self._present((name,), self._joined("or", equal))

    def fraction(self, name: str) -> str:
        return self._present((name,), f"(not (is_int {self.cell(name)}))")

    def negation(self, condition: str) -> str:
        return self.apply("not", condition)

    def number(self, value: float) -> str:
        digits = f"{Decimal(number_text(abs(value))):f}"
        digits += "" if "." in digits else ".0"
        return f"(- {digits})" if value < 0 else digits

    def apply(self, operator: str, *operands: str) -> str:
        return f"({operator} {' '.join(operands)})"

    def compare(self, names: tuple[str, ...], value: str, sign: str, limit: float) -> str:
        return self._present(names, self.apply(sign, value, self.number(limit)))

    def size(self, value: str) -> str:
        # The standard defines abs on integers only.
        return f"(let ((x {value})) (ite (< x 0.0) (- x) x))"

    def _present(self, names: tuple[str, ...], condition: str) -> str:
        return self.apply("and", *(self.negation(self.missing(name)) for name in names), condition)


def _string(value: str) -> str:
    plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in value)
    return f'"{"".join(plain)}"'
