"""One SELECT that returns the rows that break a rule, each with its reasons."""

from domcon_app.common.errors import DomconError
from domcon_app.formats.exports import DIALECTS
from domcon_app.formats.exports.reading import UNREADABLE, features_read
from domcon_app.formats.exports.sql.conditions import RowConditions
from domcon_app.formats.exports.sql.dialects import SQL_DIALECTS
from domcon_app.formats.exports.sql.query import query
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    dialect, notices = SQL_DIALECTS[target.dialect], switched_off(theory)
    taken = (*theory.provenance.columns, *theory.schema.names)
    if target.dialect != "postgres":
        _refuse_twins(theory, taken, DIALECTS[target.dialect])
    column = "broken_rules"
    while column in map(str.lower, taken):
        column += "_"
    sql = RowConditions(theory, dialect, taken)
    reasons = [
        *((sql.breaks[r.id], f"[{r.id}] {sentence(r, theory.schema)} ") for r in theory.enforced),
        *((doubt, f"[{UNREADABLE}] {name} ") for name, doubt in sql.unreadable.items()),
    ]
    table = ".".join(map(dialect.name, target.table.split(".")))
    usage = (
        f"{DIALECTS[target.dialect]}: the rows that break a rule, with the rules in {column}.",
        f"A row with a cell that cannot be read as domcon reads it is listed as [{UNREADABLE}].",
    )
    text = query(sql, sql.listed(reasons), table, column)
    target.write([*preamble(theory, "--", *usage, *notices), "", text])
    return notices


def _refuse_twins(theory: Theory, columns: tuple[str, ...], dialect: str) -> None:
    """The query would read one of two such columns for both, and give no error."""
    used = {one.name.lower(): one.name for one in features_read(theory)}
    for name in columns:
        if (twin := used.get(name.lower(), name)) != name:
            raise DomconError(
                f'{dialect} cannot tell the columns "{name}" and "{twin}" apart, as it ignores '
                "letter case. Rename one and learn again, or export a Python guard."
            )
