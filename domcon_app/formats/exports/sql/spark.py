"""The same conditions as expressions for a Spark frame. Nothing here imports Spark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from domcon_app.formats.exports.sql.conditions import RowConditions
from domcon_app.formats.exports.sql.dialects import SQL_DIALECTS, case, chained
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Theory


@dataclass(frozen=True)
class SparkExpressions:
    """SQL texts for `pyspark.sql.functions.expr`. Add the `steps` as columns, one step after
    another; all the others may then be selected. Conditions are never null."""

    steps: tuple[dict[str, str], ...]
    valid: str
    rules: str
    """An array of the ids of the rules that the row breaks."""
    broken: dict[str, str]
    """By rule id."""
    unreadable: dict[str, str]
    """By feature, or by a remark on a rule whose numbers are too extreme to work out."""
    cells: dict[str, str]
    """By feature, as it is read: a double, a category's text, or null for a gap."""


def spark_expressions(
    theory: Theory, columns: Iterable[str], rules: Sequence[Rule] | None = None
) -> SparkExpressions:
    """For a frame with these columns, named as the theory names them. `rules` are by default
    those that it enforces."""
    rules = theory.enforced if rules is None else rules
    sql = RowConditions(theory, rules, SQL_DIALECTS["spark"], columns)
    broken, unreadable = (
        {key: f"coalesce({when}, FALSE)" for key, when in conditions.items()}
        for conditions in (sql.breaks, sql.unreadable)
    )
    faults = chained(" OR ", [*broken.values(), *unreadable.values(), "FALSE"])
    valid = sql.named(f"{sql.dialect.UNPREDICTABLE} AND NOT ({faults})")
    ids = sql.listed((when, f"{rule_id} ") for rule_id, when in sql.breaks.items())
    listed = case([(valid, "array()")], f"array_remove(split({ids}, ' '), '')")
    cells = {name: cell.value for name, cell in sql.cells.items()}
    steps = sql.layers([valid, *cells.values()])
    return SparkExpressions(tuple(steps), valid, listed, broken, unreadable, cells)
