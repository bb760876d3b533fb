"""Each export's real consumer. It takes a frame and gives the ids of the rules each row breaks."""

import re
import runpy
import sqlite3
from contextlib import closing
from fractions import Fraction
from urllib.parse import quote

import duckdb
import pandas as pd
import pandera.pandas as pa
import pyarrow
import pytest
import z3

from domcon_app.data.frames import to_frame
from domcon_app.formats.exports import export
from domcon_app.formats.exports.reading import UNREADABLE

RULE_ID = re.compile(rf"\[([0-9a-f]{{10}}|{UNREADABLE})\]")
TABLE = 'my "table'
TYPES = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN"}


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def expected(theory, data):
    check = theory.check(data)
    return [{rule.id for rule in check.rules_of(row)} for row in range(len(data))]


def exported(theory, format, folder, **options):
    export(theory, format, folder / "exported", **options)
    return (folder / "exported").read_bytes().decode()


def _created(frame):
    columns = (
        '"{}" {}'.format(name.replace('"', '""'), TYPES.get(column.dtype.kind, "TEXT"))
        for name, column in frame.items()
    )
    return f'CREATE TABLE "my ""table" (place INTEGER, {", ".join(columns)})'


def _rows(frame):
    return [(at, *row.values()) for at, row in enumerate(records(frame))]


def _arrow(frame):
    kinds = {"i": pyarrow.int64(), "f": pyarrow.float64(), "b": pyarrow.bool_()}
    types = [kinds.get(kind.kind, pyarrow.string()) for kind in frame.dtypes]
    columns = map(pyarrow.array, zip(*_rows(frame), strict=True), [pyarrow.int32(), *types])
    return pyarrow.table(list(columns), ["place", *frame.columns])


def _verdicts(found, frame):
    assert all(row[-1] and len(row) == len(frame.columns) + 2 for row in found)
    reasons = {row[0]: row[-1] for row in found}
    return [set(RULE_ID.findall(reasons.get(at, ""))) for at in range(len(frame))]


def through_sqlite(theory, frame, folder):
    query = exported(theory, "sql", folder, dialect="sqlite", table=TABLE)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_created(frame))
        slots = ", ".join("?" * (len(frame.columns) + 1))
        connection.executemany(f'INSERT INTO "my ""table" VALUES ({slots})', _rows(frame))
        return _verdicts(connection.execute(query).fetchall(), frame)


def through_duckdb(theory, frame, folder):
    query = exported(theory, "sql", folder, dialect="duckdb", table=TABLE)
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.from_arrow(_arrow(frame)).create("rows")
        connection.execute('ALTER TABLE rows RENAME TO "my ""table"')
        return _verdicts(connection.execute(query).fetchall(), frame)


def through_postgres(connection, theory, frame, folder):
    query = exported(theory, "sql", folder, dialect="postgres", table=TABLE)
    connection.run(f'DROP TABLE IF EXISTS "my ""table"; {_created(frame)}')
    cells = (
        ("" if cell is None else '"' + str(cell).replace('"', '""') + '"' for cell in row)
        for row in _rows(frame)
    )
    lines = (",".join(row) + "\n" for row in cells)
    connection.run('COPY "my ""table" FROM STDIN (FORMAT csv)', stream=lines)
    return _verdicts(connection.run(query), frame)


def through_spark(session, theory, frame, folder):
    query = exported(theory, "sql", folder, dialect="spark", table="flows")
    session.createDataFrame(_arrow(frame)).createOrReplaceTempView("flows")
    return _verdicts(session.sql(query).collect(), frame)


def through_python(theory, frame, folder):
    export(theory, "python", folder / "guard.py")
    guard = runpy.run_path(folder / "guard.py")
    return [{rule_id for rule_id, _ in guard["broken_rules"](row)} for row in records(frame)]


def through_pandera(theory, frame, folder):
    export(theory, "pandera", folder / "checks.py")
    schema = runpy.run_path(folder / "checks.py")["schema"]
    broken = [set() for _ in range(len(frame))]
    try:
        pd.testing.assert_frame_equal(schema.validate(frame, lazy=True), frame)
    except pa.errors.SchemaErrors as errors:
        for check, row in errors.failure_cases[["check", "index"]].drop_duplicates().to_numpy():
            broken[row].add(RULE_ID.match(check)[1])
    return broken


def z3_values(feature, cell):
    name = quote(feature.name, safe=" ")
    yield z3.Bool(f"missing {name}"), z3.BoolVal(cell is None)
    if feature.categorical:
        codes = "".join(f"\\u{{{ord(character):x}}}" for character in str(cell))
        yield z3.String(f"value {name}"), z3.StringVal(codes)
    else:
        yield z3.Real(f"value {name}"), z3.RealVal(str(Fraction(repr(cell or 0))))


def z3_verdicts(theory, data, folder):
    """Whether each row is valid."""
    script, verdicts = z3.parse_smt2_string(exported(theory, "smt2", folder)), []
    for row in records(to_frame(data)):
        pairs = [pair for f in theory.schema.features for pair in z3_values(f, row[f.name])]
        solver = z3.SimpleSolver()
        solver.add(z3.simplify(z3.substitute(z3.And(script), *pairs)))
        answer = solver.check(*(z3.Bool(rule.id) for rule in theory.enforced))
        verdicts.append(None if answer == z3.unknown else answer == z3.sat)
    return verdicts


IN_PROCESS = {
    "python": through_python,
    "pandera": through_pandera,
    "sqlite": through_sqlite,
    "duckdb": through_duckdb,
}
SERVERS = {"postgres": through_postgres, "spark": through_spark}


def in_engines(*names):
    return pytest.mark.parametrize("guard", names, indirect=True)


# A query takes Spark seconds to plan, so it is spared the small cases.
quick_guards = in_engines(*IN_PROCESS, "postgres")
every_guard = in_engines(*IN_PROCESS, *SERVERS)
