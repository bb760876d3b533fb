"""The same conditions as expressions for a Spark frame. Nothing here imports Spark."""

from collections.abc import Iterable
from dataclasses import dataclass

from domcon_app.formats.exports.sql.conditions import RowConditions
from domcon_app.formats.exports.sql.dialects import SQL_DIALECTS, case, chained
from domcon_app.theory.theory import Theory


@dataclass(frozen=True)
class SparkExpressions:
    """SQL texts for `pyspark.sql.functions.expr`. Add the `steps` as columns, one step after
    another; all the others may then be selected. Conditions are never null."""

    steps: tuple[dict[str, str], ...]
    valid: str
    rules: str
    """An array of the ids of the rules that the row breaks."""
    unreadable: dict[str, str]
    """By feature, or by a remark on a rule whose numbers are too extreme to work out."""


def spark_expressions(theory: Theory, columns: Iterable[str]) -> SparkExpressions:
    """For a frame with these columns, named as the theory names them."""
    sql = RowConditions(theory, SQL_DIALECTS["spark"], columns)
    broken = [f"coalesce({when}, FALSE)" for when in sql.breaks.values()]
    unreadable = {name: f"coalesce({when}, FALSE)" for name, when in sql.unreadable.items()}
    faults = chained(" OR ", [*broken, *unreadable.values(), "FALSE"])
    valid = sql.named(f"{sql.dialect.UNPREDICTABLE} AND NOT ({faults})")
    ids = sql.listed((when, f"{rule_id} ") for rule_id, when in sql.breaks.items())
    listed = case([(valid, "array()")], f"array_remove(split({ids}, ' '), '')")
    return SparkExpressions(tuple(sql.layers(valid)), valid, listed, unreadable)
