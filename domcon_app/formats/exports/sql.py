"""One SELECT that returns the rows that break a rule, each with its reasons."""

import re

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.one_hot import NOT_ONE
from domcon_app.data.schema import Feature, number_text
from domcon_app.formats.exports import DIALECTS
from domcon_app.formats.exports.syntax import Syntax, gaps, is_number, used_features
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory

# Reasons are joined in nested groups of this size: SQLite and DuckDB stop at a depth of 1,000.
GROUP = 32
LARGEST = "1.7976931348623157e308"
# The categories that a Boolean stands for, by how it reads as text.
TRUTHS = {
    "('true', '1')": ("true", "t", "yes", "y", "1"),
    "('false', '0')": ("false", "f", "no", "n", "0"),
}


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    sql = _SYNTAXES[target.dialect](theory.provenance.reading.decimal == ",")
    notices = switched_off(theory)
    if target.dialect != "postgres":
        _refuse_twins(theory, DIALECTS[target.dialect])
    reasons = "broken_rules"
    while reasons in map(str.lower, (*theory.provenance.columns, *theory.schema.names)):
        reasons += "_"
    cases = [
        f"    CASE WHEN {sql.broken(rule)}\n"
        f"      THEN {sql.string(f'[{rule.id}] {sentence(rule, theory.schema)} ')} ELSE '' END"
        for rule in theory.enforced
    ]
    cells = [f"    {sql.read(f)} AS {sql.name(f.name)}" for f in used_features(theory)]
    table = ".".join(map(sql.name, target.table.split(".")))
    query = sql.QUERY.format(
        cases=_concatenated(cases or ["    ''"]),
        cells=",\n".join(cells or ["    1 AS one"]),
        reasons=reasons,
        table=table,
    )
    usage = f"{DIALECTS[target.dialect]}: the rows that break a rule, with the rules in {reasons}."
    target.write([*preamble(theory, "--", usage, *notices), query])
    return notices


def _refuse_twins(theory: Theory, dialect: str) -> None:
    """The query would read one of two such columns for both, and give no error."""
    used = {feature.name.lower(): feature.name for feature in used_features(theory)}
    for name in (*theory.provenance.columns, *theory.schema.names):
        if (twin := used.get(name.lower(), name)) != name:
            raise DomconError(
                f'{dialect} cannot tell the columns "{name}" and "{twin}" apart, as it ignores '
                "letter case. Rename one and learn again, or export a Python guard."
            )


def _concatenated(parts: list[str]) -> str:
    while len(parts) > GROUP:
        groups = (parts[start : start + GROUP] for start in range(0, len(parts), GROUP))
        parts = [f"    (\n{_concatenated(group)}\n    )" for group in groups]
    return " ||\n".join(parts)


class _Sql(Syntax):
    """Each feature is read once into `cell`: a number as a double, a category as text."""

    AND, OR, EQUALS, FALSE = "AND", "OR", "=", "1 = 0"
    TEXT, CHARACTER = "TEXT", "chr"
    BOOLEAN = "lower(typeof({})) = 'boolean'"
    QUERY = """\
SELECT * FROM (
  SELECT source.*, rtrim(
{cases}
  ) AS {reasons}
  FROM {table} AS source, LATERAL (SELECT
{cells}
  ) AS cell
) AS checked
WHERE {reasons} <> '';"""

    def __init__(self, decimal_comma: bool) -> None:
        self.decimal_comma = decimal_comma

    def cell(self, name: str) -> str:
        return f"cell.{self.name(name)}"

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)} IN ({', '.join(map(self.string, values))})"

    def missing(self, name: str) -> str:
        return f"{self.cell(name)} IS NULL"

    def fraction(self, name: str) -> str:
        return f"{self.cell(name)} <> round({self.cell(name)})"

    def negation(self, condition: str) -> str:
        return f"NOT ({condition})"

    def number(self, value: float) -> str:
        # Without an exponent, a fraction is a decimal in most dialects, which rounds otherwise.
        text = number_text(value)
        return f"{text}e0" if "." in text and "e" not in text else text

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise DomconError(f"SQL cannot name the table or column {name!r}.")
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        # Control characters go by number, as editors and clients change line ends.
        pieces = re.split(r"([\x00-\x1f])", text)
        parts = [
            f"{self.CHARACTER}({ord(piece)})" if at % 2 else "'" + piece.replace("'", "''") + "'"
            for at, piece in enumerate(pieces)
        ]
        return self._joined("||", parts)

    def read(self, feature: Feature) -> str:
        if feature.one_hot:
            return self._one_hot(feature)
        column = f"source.{self.name(feature.name)}"
        return self._category(feature, column) if feature.categorical else self.double(column)

    def double(self, column: str) -> str:
        """A finite number, whether it is stored as one or as text; otherwise NULL."""
        # By way of its digits, a short float's 0.1 stays 0.1 and does not become 0.10000000149.
        number = f"TRY_CAST({self._pointed(self._text(column))} AS DOUBLE)"
        return f"CASE WHEN abs({number}) <= {LARGEST} THEN {number} END"

    def _text(self, column: str) -> str:
        return f"trim(CAST({column} AS {self.TEXT}))"

    def _pointed(self, cell: str) -> str:
        if not self.decimal_comma:
            return cell
        pointed = f"replace(replace({cell}, '.', ''), ',', '.')"
        return _case([(f"{cell} LIKE '%,%'", pointed)], otherwise=cell)

    def _one_hot(self, feature: Feature) -> str:
        """The value whose column is 1 while the others are 0. Missing when all of them are."""
        bits = [self._bit(f"source.{self.name(column)}") for column in feature.one_hot]
        total = " + ".join(f"coalesce(abs({bit}), 0)" for bit in bits)
        odd = self.string(NOT_ONE)
        values = zip((f"{bit} = 1" for bit in bits), map(self.string, feature.values), strict=False)
        empty = " AND ".join(f"{bit} IS NULL" for bit in bits)
        return _case([(empty, "NULL"), (f"{total} <> 1", odd), *values], otherwise=odd)

    def _bit(self, column: str) -> str:
        truths = [("'true'", "1"), ("'false'", "0")]
        return _case(truths, f"lower({self._text(column)})", self.double(column))

    def _category(self, feature: Feature, column: str) -> str:
        text = self._text(column)
        known = ", ".join(map(self.string, feature.values)) or "NULL"
        missing = ", ".join(map(self.string, gaps(feature)))
        branches = [(f"{text} IN ({known})", text), (f"lower({text}) IN ({missing})", "NULL")]
        # A database loads a column of yes and no as Booleans, and forgets how they were spelt.
        for value in feature.values:
            for truth, words in TRUTHS.items():
                if value.lower() in words:
                    stored = f"{self.BOOLEAN.format(column)} AND {text} IN {truth}"
                    branches.append((stored, self.string(value)))
        spelt = []
        if numbers := [value for value in feature.values if is_number(value)]:
            cases = [(self.number(float(value)), self.string(value)) for value in numbers]
            spelt.append(_case(cases, self.double(column)))
        if lettered := [value for value in feature.values if value.lower() != value.upper()]:
            cases = [(self.string(value.lower()), self.string(value)) for value in lettered]
            spelt.append(_case(cases, f"lower({text})"))
        return _case(
            branches, otherwise=f"coalesce({', '.join([*spelt, text])})" if spelt else text
        )


class _Sqlite(_Sql):
    CHARACTER = "char"
    BOOLEAN = "typeof({}) = 'integer'"
    # There is no LATERAL, but a subquery may see the outer row.
    QUERY = """\
SELECT * FROM (
  SELECT source.*, (SELECT rtrim(
{cases}
  ) FROM (SELECT
{cells}
  ) AS cell) AS {reasons}
  FROM {table} AS source
) AS checked
WHERE {reasons} <> '';"""

    def double(self, column: str) -> str:
        # A cast makes 0 of any text. The comparison converts only text that is a number.
        cell = self._pointed(column)
        number = f"CAST({cell} AS REAL)"
        numeric = f"CAST({cell} AS NUMERIC) = {cell}"
        return f"CASE WHEN {numeric} AND abs({number}) < 9e999 THEN {number} END"


class _Postgres(_Sql):
    BOOLEAN = "CAST(pg_typeof({}) AS TEXT) = 'boolean'"
    # OFFSET 0 keeps the planner from reading a cell anew for every rule.
    QUERY = _Sql.QUERY.replace("  ) AS cell", "  OFFSET 0) AS cell")

    def double(self, column: str) -> str:
        text = self._pointed(self._text(column))
        number = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$'"
        return _case([(f"{text} ~ {number}", f"CAST({text} AS DOUBLE PRECISION)")])


class _Spark(_Sql):
    TEXT = "STRING"

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def string(self, text: str) -> str:
        # Spark reads backslash escapes, and fills in ${variables}.
        escaped = re.sub(r"[\\']", r"\\\g<0>", text)
        return "'" + re.sub(r"[\x00-\x1f$]", lambda c: f"\\u{ord(c[0]):04x}", escaped) + "'"


_SYNTAXES = {"sqlite": _Sqlite, "duckdb": _Sql, "postgres": _Postgres, "spark": _Spark}


def _case(branches: list[tuple[str, str]], subject: str = "", otherwise: str = "") -> str:
    whens = (f"WHEN {when} THEN {then}" for when, then in branches)
    return " ".join(
        filter(None, ["CASE", subject, *whens, otherwise and f"ELSE {otherwise}", "END"])
    )
