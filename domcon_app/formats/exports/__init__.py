"""A theory for other tools. Each format is one module with a `write`, and one line here."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from domcon_app.common.errors import DomconError
from domcon_app.formats.exports.target import Target
from domcon_app.theory.theory import Theory


class ExportSpec(NamedTuple):
    title: str
    suffix: str


EXPORTS = {
    "text": ExportSpec("Sentences", ".txt"),
    "csv": ExportSpec("Table of rules", ".csv"),
    "dimacs": ExportSpec("DIMACS CNF, for SAT solvers", ".cnf"),
    "smt2": ExportSpec("SMT-LIB, for Z3 and the like", ".smt2"),
    "sql": ExportSpec("SQL query for the rows that break a rule", ".sql"),
    "python": ExportSpec("Standalone Python guard", ".py"),
    "pandera": ExportSpec("pandera schema", ".py"),
}
"""By the name of the format's module."""

DIALECTS = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL", "spark": "Spark"}


def export(
    theory: Theory, format: str, path: str | Path, dialect: str = "sqlite", table: str = "data"
) -> tuple[str, ...]:
    """Write the file, and return what the user should know about it. The file says that too."""
    if format not in EXPORTS:
        raise DomconError(f'There is no export format "{format}". Choose {", ".join(EXPORTS)}.')
    dialect = dialect.lower().replace("postgresql", "postgres")
    if dialect not in DIALECTS:
        raise DomconError(f'There is no SQL dialect "{dialect}". Choose {", ".join(DIALECTS)}.')
    return import_module(f"{__name__}.{format}").write(theory, Target(Path(path), dialect, table))
