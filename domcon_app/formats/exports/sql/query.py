"""Putting the steps together as one query."""

from domcon_app.formats.exports.sql.conditions import RowConditions
from domcon_app.formats.exports.sql.dialects import Postgres, Spark, SQLite, case


def query(sql: RowConditions, reasons: str, table: str, column: str) -> str:
    """The table's rows that have `reasons`, with those as a last `column`."""
    dialect, source, row = sql.dialect, sql.source, f"{sql.prefix}row"
    layers = sql.layers(reasons)
    if isinstance(dialect, SQLite | Postgres):
        # These two allow few columns, so the steps run beside each row without its own. An OFFSET
        # keeps the planner from writing a step out wherever it is used.
        fence = "LIMIT -1 OFFSET 0" if isinstance(dialect, SQLite) else "OFFSET 0"
        steps, last = _steps(sql, layers, reasons, fence=fence)
        return (
            f"SELECT * FROM (SELECT {source}.*, (\n{steps}\n  SELECT {reasons}\n  FROM {last}\n"
            f") AS {column} FROM {table} AS {source} {fence}) AS checked\nWHERE {column} <> '';"
        )
    layers[0] = {row: "struct(*)" if isinstance(dialect, Spark) else source, **layers[0]}
    steps, last = _steps(sql, layers, reasons, f"{table} AS {source}", kept=row)
    return (
        f"{steps}\nSELECT * FROM (\n  SELECT {row}.*, {case([(dialect.UNPREDICTABLE, reasons)])}"
        f" AS {column}\n  FROM {last}\n) AS checked\nWHERE {column} <> '';"
    )


def _steps(
    sql: RowConditions,
    layers: list[dict[str, str]],
    result: str,
    start: str = "",
    kept: str = "",
    fence: str = "",
) -> tuple[str, str]:
    """The WITH clause, and its last name. Each step passes on only what later ones use."""
    wanted, selects = {kept, *sql.uses(result)}, []
    for at in reversed(range(len(layers))):
        passed = [name for layer in layers[:at] for name in layer if name in wanted]
        own = [f"{part} AS {name}" for name, part in layers[at].items()]
        lines = [", ".join(passed)] * bool(passed) + own or ["1 AS one"]
        source = f"{sql.prefix}step_{at}" if at else start
        end = " ".join(filter(None, [source and f"FROM {source}", fence]))
        select = ",\n    ".join(lines)
        selects.append(f"{sql.prefix}step_{at + 1} AS (SELECT\n    {select}\n  {end})")
        wanted.update(name for part in layers[at].values() for name in sql.uses(part))
    return "WITH " + ", ".join(reversed(selects)), f"{sql.prefix}step_{len(layers)}"
