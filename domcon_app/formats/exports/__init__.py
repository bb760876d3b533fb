"""A theory for other tools. Each format is one module with a `write`, and one line here."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from domcon_app.common.errors import DomconError
from domcon_app.formats.exports.target import Target
from domcon_app.theory.theory import Theory


class ExportSpec(NamedTuple):
    title: str
    suffix: str
    opening: str = ""
    """A pattern for the line under the file's title, by which the format is recognised. Without
    one, the module's `recognises` is asked. With neither, only --force replaces such a file."""


EXPORTS = {
    "text": ExportSpec("Sentences", ".txt", "# Rules that are switched off"),
    "csv": ExportSpec("Table of rules", ".csv"),
    "dimacs": ExportSpec("DIMACS CNF, for SAT solvers", ".cnf", "c "),
    "smt2": ExportSpec("SMT-LIB, for Z3 and the like", ".smt2", "; "),
    "sql": ExportSpec("SQL query for the rows that break a rule", ".sql", "-- "),
    "python": ExportSpec("Standalone Python guard", ".py", "# As a module"),
    "pandera": ExportSpec("pandera schema", ".py", "# Import `schema`"),
}
"""By the name of the format's module."""

DIALECTS = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL", "spark": "Spark"}

_TITLE = r"\S+ The rules.*, exported by domcon \S+\r?\n\S+\r?\n"
_HEAD_BYTES = 1 << 14


def export(
    theory: Theory, format: str, path: str | Path, dialect: str = "sqlite", table: str = "data"
) -> tuple[str, ...]:
    """Write the file, and return what the user should know about it. The file says that too."""
    _spec(format)
    dialect = dialect.lower().replace("postgresql", "postgres")
    if dialect not in DIALECTS:
        raise DomconError(f'There is no SQL dialect "{dialect}". Choose {", ".join(DIALECTS)}.')
    return import_module(f"{__name__}.{format}").write(theory, Target(Path(path), dialect, table))


def is_export(path: str | Path, format: str, theory: Theory | None = None) -> bool:
    """Whether this existing file is recognisably one that `export` wrote in this format.

    A table of rules does not count if it has verdicts or notes that `theory` lacks.
    """
    if not (opening := _spec(format).opening):
        module = import_module(f"{__name__}.{format}")
        return hasattr(module, "recognises") and module.recognises(Path(path), theory)
    try:
        with Path(path).open("rb") as file:
            return bool(re.match((_TITLE + opening).encode(), file.read(_HEAD_BYTES)))
    except OSError:
        return False


def _spec(format: str) -> ExportSpec:
    if format not in EXPORTS:
        raise DomconError(f'There is no export format "{format}". Choose {", ".join(EXPORTS)}.')
    return EXPORTS[format]
