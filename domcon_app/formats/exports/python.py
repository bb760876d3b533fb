"""A Python guard that needs only the standard library."""

from domcon_app.common.files import resource
from domcon_app.data.reading import cells, spelling
from domcon_app.data.reading.matching import CategoryMatcher
from domcon_app.data.reading.names import PADDING
from domcon_app.data.reading.one_hot import NOT_ONE
from domcon_app.data.schema import Feature
from domcon_app.formats.exports.reading import UNREADABLE, features_read, largest_share
from domcon_app.formats.exports.syntax import Syntax, infix
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.expression import Expression
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory

USAGE = (
    "As a module: is_valid(row) or broken_rules(row), where a row is {column: value}.",
    "As a script: python THIS_FILE TABLE.csv lists the rows that break a rule. It exits with 0",
    "when there are none, 1 when there are some, and 2 when the file cannot be read.",
)
FUNCTIONS = {"/": "divide", "^": "power", "min": "minimum", "max": "maximum"}


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    provenance, notices = theory.provenance, switched_off(theory)
    reading: dict[str, object] = {
        "SEPARATOR": provenance.reading.separator or ",",
        "HEADERLESS": provenance.columns if provenance.reading.header_row == 0 else (),
    }
    code = program("guard", theory, PythonSyntax(theory.schema), reading)
    target.write([*preamble(theory, "#", *USAGE, *notices), "", code])
    return notices


def program(template: str, theory: Theory, syntax: Syntax, extra: dict[str, object]) -> str:
    """A template with the theory's tables in it. Users' text enters only through `repr`."""
    features = features_read(theory)
    named = {name for rule in theory.enforced for name in rule.features}
    constants = {
        "COLUMNS": [name for f in features if f.name in named for name in f.file_columns],
        "NUMBERS": {f.name: _number(f) for f in features if not f.categorical},
        "CATEGORIES": {f.name: _category(f) for f in features if f.categorical and not f.one_hot},
        "ONE_HOT": {
            f.name: dict(zip(f.one_hot, f.values, strict=False)) for f in features if f.one_hot
        },
        "NOT_ONE": NOT_ONE,
        "UNREADABLE": UNREADABLE,
        "DECIMAL": theory.provenance.reading.decimal or ".",
        "SPELLINGS": spelling.NUMBER,
        "HEXADECIMAL": cells.HEXADECIMAL,
        "CURRENCIES": spelling.CURRENCIES,
        "TO_ASCII": spelling.TO_ASCII,
        "PADDING": PADDING,
        "GAPS": cells.GAPS,
        "GAP_WORDS": sorted(cells.GAP_WORDS),
        "TRUTHS": cells.TRUTHS,
    }
    lines = [f"{name} = {value!r}" for name, value in (constants | extra).items()]
    lines += ["", "", _template("cells"), "", ""]
    listing = ["# Each rule's id, its sentence, and when a row breaks it.", "RULES = ["]
    for rule in theory.enforced:
        syntax.steps.clear()
        condition = syntax.broken(rule)
        test = f"breaks_{rule.id}" if syntax.steps else f"lambda x: {condition}"
        if syntax.steps:
            steps = (f"    {name} = {part}" for part, name in syntax.steps.items())
            lines += [f"def {test}(x):", *steps, f"    return {condition}", "", ""]
        parts = repr(rule.id), repr(sentence(rule, theory.schema)), test
        listing += ["    (", *(f"        {part}," for part in parts), "    ),"]
    return _template(template).replace("# TABLES", "\n".join([*lines, *listing, "]"]))


def _number(feature: Feature) -> dict[str, object]:
    """Only what sets this feature apart."""
    traits = {
        "unknown": feature.unknown,
        "has_infinite": feature.has_infinite,
        "percent": feature.percent or max(abs(feature.low), abs(feature.high)) <= 1,
    }
    share = {"largest_share": largest_share(feature)} if feature.percent else {}
    return {name: trait for name, trait in traits.items() if trait} | share


def _category(feature: Feature) -> dict[str, object]:
    matcher = CategoryMatcher.of(feature)
    return {
        "values": dict.fromkeys(feature.values),
        "by_number": dict(matcher.by_number),
        "by_stem": dict(matcher.by_stem),
        "all_numbers": matcher.all_numbers,
        "has_infinite": matcher.has_infinite,
    }


class PythonSyntax(Syntax):
    """What has no value is NaN. The templates define the functions."""

    def cell(self, name: str) -> str:
        return f"x[{name!r}]"

    def amount(self, name: str) -> str:
        return f"amount({self.cell(name)})" if self.schema[name].categorical else self.cell(name)

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)} in {{{', '.join(map(repr, values))}}}"

    def missing(self, name: str) -> str:
        return f"missing({self.cell(name)})"

    def undefined(self, expression: Expression) -> str:
        return f"missing({self.value(expression)})"

    def fraction(self, name: str) -> str:
        return f"{self.cell(name)} % 1 > 0"

    def negation(self, condition: str) -> str:
        return f"not {condition}"

    def number(self, value: float) -> str:
        # Python's integers would not round as doubles do.
        return f"({float(value)!r})" if value < 0 else repr(float(value))

    def calculate(self, op: str, *operands: str) -> str:
        if op in ("+", "*", "neg"):
            return infix(op, *operands)
        return f"{FUNCTIONS.get(op, op)}({', '.join(operands)})"


def _template(name: str) -> str:
    return resource(f"templates/{name}.py.txt").read_text(encoding="utf-8").rstrip()
