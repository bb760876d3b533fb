"""A Python guard that needs only the standard library."""

from domcon_app.common.files import resource
from domcon_app.data.reading.one_hot import NOT_ONE
from domcon_app.data.reading.spelling import CURRENCIES, NUMBER
from domcon_app.formats.exports.syntax import Syntax, gaps, used_features
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory

USAGE = (
    "As a module: is_valid(row) or broken_rules(row), where a row is {column: value}.",
    "As a script: python THIS_FILE TABLE.csv lists the rows that break a rule. It exits with 0",
    "when there are none, 1 when there are some, and 2 when the file cannot be read.",
)


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    provenance, notices = theory.provenance, switched_off(theory)
    reading: dict[str, object] = {
        "SEPARATOR": provenance.reading.separator or ",",
        "HEADERLESS": provenance.columns if provenance.reading.header_row == 0 else (),
    }
    code = program("guard", theory, PythonSyntax(), reading)
    target.write([*preamble(theory, "#", *USAGE, *notices), "", code])
    return notices


def program(template: str, theory: Theory, syntax: Syntax, extra: dict[str, object]) -> str:
    """A template with the theory's tables in it. Users' text enters only through `repr`."""
    features, mark = used_features(theory), theory.provenance.reading.decimal or "."
    constants = {
        "COLUMNS": [name for feature in features for name in feature.file_columns],
        "NUMBERS": {f.name: f.decimals for f in features if not f.categorical},
        "CATEGORIES": {f.name: f.values for f in features if f.categorical},
        "ONE_HOT": {
            f.name: dict(zip(f.one_hot, f.values, strict=False)) for f in features if f.one_hot
        },
        "GAPS": {f.name: gaps(f) for f in features if f.categorical},
        "NOT_ONE": NOT_ONE,
        "DECIMAL": mark,
        "SPELLING": NUMBER[mark],
        "CURRENCIES": CURRENCIES,
    }
    lines = [f"{name} = {value!r}" for name, value in (constants | extra).items()]
    lines += ["", "# Each rule's id, its sentence, and when a row breaks it.", "RULES = ["]
    for rule in theory.enforced:
        parts = (
            repr(rule.id),
            repr(sentence(rule, theory.schema)),
            f"lambda x: {syntax.broken(rule)}",
        )
        lines += ["    (", *(f"        {part}," for part in parts), "    ),"]
    lines += ["]", "", "", _template("cells")]
    return _template(template).replace("# TABLES", "\n".join(lines))


class PythonSyntax(Syntax):
    def cell(self, name: str) -> str:
        return f"x[{name!r}]"

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)} in {{{', '.join(map(repr, values))}}}"

    def missing(self, name: str) -> str:
        return f"missing({self.cell(name)})"

    def fraction(self, name: str) -> str:
        return f"{self.cell(name)} % 1 > 0"

    def negation(self, condition: str) -> str:
        return f"not {condition}"


def _template(name: str) -> str:
    return resource(f"templates/{name}.py.txt").read_text(encoding="utf-8").rstrip()
