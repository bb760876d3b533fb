"""What differs between the databases: names, texts, types, and a few functions."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.cells import EXACT
from domcon_app.data.reading.names import PADDING
from domcon_app.data.schema import number_text

Named = Callable[[str], str]
"""Gives a part of the query a name, by which it can be used more than once."""

# Long chains are joined in nested groups of this size: SQLite and DuckDB stop at a depth of 1,000.
GROUP = 32
PLAIN = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"
# Past these sizes PostgreSQL stops the whole query, where others give infinity or zero.
LEAST, MOST = "1e-307", "1e308"


def case(branches: Iterable[tuple[str, str]], otherwise: str = "", subject: str = "") -> str:
    whens = [f"WHEN {when} THEN {then}" for when, then in branches]
    parts = ["CASE", subject, *whens, otherwise and f"ELSE {otherwise}", "END"]
    return " ".join(filter(None, parts)) if whens else otherwise or "NULL"


def chained(operator: str, parts: Sequence[str]) -> str:
    """For operators whose grouping does not matter."""
    while len(parts) > GROUP:
        parts = [f"({operator.join(parts[at : at + GROUP])})" for at in range(0, len(parts), GROUP)]
    return operator.join(parts)


class DuckDB:
    TEXT, DOUBLE, CHARACTER, POSITION, ROUND = "TEXT", "DOUBLE", "chr", "instr", "round"
    INFINITY = "CAST('Infinity' AS DOUBLE)"
    TYPE = "lower(typeof({}))"
    NUMBER_TYPES = "('double', 'bigint', 'integer', 'int')"
    """Those that are cast directly. Any other is read by its digits, so that a short float's 0.1
    does not become 0.10000000149."""
    TEXT_TYPES = "^(text|string|char|varchar|enum)"
    BOOLEAN: str | None = "'boolean'"
    """The type that its loaders give a column of yes and no, which forgets the spelling."""
    PADDING = PADDING
    TRIM = "trim"
    UNPREDICTABLE = "random() >= 0"
    """True, but not known to be: it keeps a filter from being written out in full."""

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise DomconError(f"SQL cannot name the table or column {name!r}.")
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        # Invisible characters go by number, as editors and clients change line ends.
        parts = []
        for visible, run in groupby(text, str.isprintable):
            own = "".join(run).replace("'", "''")
            parts += [f"'{own}'"] if visible else [f"{self.CHARACTER}({ord(c)})" for c in own]
        return f"({'||'.join(parts)})" if parts[1:] else "".join(parts) or "''"

    def strings(self, texts: Iterable[str]) -> str:
        return f"({', '.join(map(self.string, texts))})"

    def number(self, value: float) -> str:
        """Exactly this double. Without an exponent it would be an integer or a decimal."""
        text = number_text(value)
        return text if "e" in text else f"{text}e0"

    def text(self, value: str) -> str:
        return f"CAST({value} AS {self.TEXT})"

    def trimmed(self, text: str) -> str:
        return f"{self.TRIM}({text}, {self.string(self.PADDING)})"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def is_text(self, column: str) -> str:
        return self.matches(self.TYPE.format(column), self.TEXT_TYPES)

    def beyond_ascii(self, text: str) -> str:
        return self.matches(text, "[^ -~]")

    def has_digits(self, text: str) -> str:
        return self.matches(text, "[0-9]")

    def stored(self, column: str) -> str:
        """The number in a column of one of the NUMBER_TYPES."""
        return f"nullif(TRY_CAST({column} AS DOUBLE), CAST('NaN' AS DOUBLE))"

    def parsed(self, text: str, named: Named) -> tuple[str, str | None]:
        """The number that a text in lower case plainly spells, or NULL. Also the condition, if
        there is one, under which that may be off in its last binary digit."""
        return case([(self.matches(text, PLAIN + "$"), f"TRY_CAST({text} AS DOUBLE)")]), None

    def log10(self, positive: str) -> str:
        return f"log10({positive})"


class Spark(DuckDB):
    TEXT, ROUND, TRIM = "STRING", "rint", "btrim"
    BOOLEAN = None
    UNPREDICTABLE = "spark_partition_id() >= 0"

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def string(self, text: str) -> str:
        # Spark reads backslash escapes, and fills in ${variables}.
        escaped = re.sub(r"[\\']", r"\\\g<0>", text)
        odd = (c for c in set(escaped) if c == "$" or (not c.isprintable() and c <= "\uffff"))
        return "'" + escaped.translate({ord(c): f"\\u{ord(c):04x}" for c in odd}) + "'"

    def matches(self, text: str, pattern: str) -> str:
        # Java's $ also matches before a last line break.
        return f"{text} RLIKE " + self.string(pattern.replace("$", r"\z"))


class Postgres(DuckDB):
    DOUBLE, POSITION, TRIM = "FLOAT8", "strpos", "btrim"
    INFINITY = "CAST('Infinity' AS FLOAT8)"
    TYPE = "CAST(pg_typeof({}) AS TEXT)"
    NUMBER_TYPES = "('double precision', 'bigint', 'integer')"
    PADDING = PADDING.replace("\0", "")

    def number(self, value: float) -> str:
        return f"{number_text(value)}::FLOAT8"

    def lower(self, text: str) -> str:
        return f'lower({text} COLLATE "C")'

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '{pattern}'"

    def stored(self, column: str) -> str:
        return f"nullif(CAST({self.text(column)} AS FLOAT8), CAST('NaN' AS FLOAT8))"

    def parsed(self, text: str, named: Named) -> tuple[str, str | None]:
        short = f"length({text}) < 999 AND NOT {self.matches(text, 'e.?[0-9]{4}')}"
        plain = f"{self.matches(text, PLAIN + '$')} AND {short}"
        exact = named(case([(plain, f"CAST({text} AS NUMERIC)")]))
        fits = f"{exact} = 0 OR abs({exact}) BETWEEN {LEAST} AND {MOST}"
        return case([(fits, f"CAST({exact} AS FLOAT8)")]), None


class SQLite(DuckDB):
    """It reads some decimals one binary digit off. A whole number below 2^53 and a power of ten up
    to 1e22 are both exact, so their quotient is the nearest double (Clinger's fast path)."""

    DOUBLE, CHARACTER, INFINITY = "REAL", "char", "9e999"
    TYPE = "typeof({})"
    NUMBER_TYPES = "('real', 'integer')"
    BOOLEAN = "'integer'"
    PADDING = Postgres.PADDING

    def number(self, value: float) -> str:
        if value.is_integer() and abs(value) < EXACT:
            return f"{value:.0f}e0"
        for decimals in range(1, 23) if abs(value) < EXACT else ():
            digits = round(value * 10**decimals)
            if abs(digits) < EXACT and digits / 10.0**decimals == value:
                return f"({digits} / 1e{decimals})"
        # Scaling by a power of two is exact too.
        top, bottom = value.as_integer_ratio()
        twos = (top & -top).bit_length() - 1
        shift, sign = (twos, "*") if bottom == 1 else (bottom.bit_length() - 1, "/")
        scales = (f" {sign} {1 << min(62, left)}" for left in range(shift, 0, -62))
        return f"(CAST({top >> twos} AS REAL){''.join(scales)})"

    def is_text(self, column: str) -> str:
        return f"typeof({column}) = 'text'"

    def beyond_ascii(self, text: str) -> str:
        return f"({text} GLOB '*[^ -~]*' OR instr({text}, char(0)))"

    def has_digits(self, text: str) -> str:
        return f"{text} GLOB '*[0-9]*'"

    def stored(self, column: str) -> str:
        return f"CAST({column} AS REAL)"

    def parsed(self, text: str, named: Named) -> tuple[str, str | None]:
        # A cast makes 0 of any text. The comparison converts only text that is a number.
        plain = f"{text} NOT GLOB '*[^0-9.e+-]*' AND CAST({text} AS NUMERIC) = {text}"
        end = f"instr({text} || 'e', 'e')"
        front = f"substr({text}, 1, {end} - 1)"
        pointed = case([(f"instr({text}, '.')", f"rtrim({front}, '0')")], f"{front} || '.'")
        mantissa = named(case([(plain, pointed)]))
        digits = named(f"CAST(replace({mantissa}, '.', '') AS INTEGER)")
        exponent = f"CAST(substr({text}, {end} + 1) AS REAL)"
        decimals = named(f"length({mantissa}) - instr({mantissa}, '.') - {exponent}")
        inexact = f"(abs({digits} * 1e0) >= {EXACT:.0f} OR abs({decimals}) > 22)"
        scale = f"CAST('1e' || CAST(abs({decimals}) AS INTEGER) AS REAL)"
        branches = [(inexact, f"CAST({text} AS REAL)"), (f"{decimals} > 0", f"{digits} / {scale}")]
        return case(branches, f"{digits} * {scale}"), inexact

    def log10(self, positive: str) -> str:
        # Its own makes 2.9999999999999996 of 1,000.
        whole = f"round(log10({positive}))"
        return case([(f"power(10, {whole}) = {positive}", whole)], f"log10({positive})")


SQL_DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": Postgres(), "spark": Spark()}
