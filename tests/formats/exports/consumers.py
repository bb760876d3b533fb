"""Each export's real consumer. It takes a frame and gives the ids of the rules each row breaks."""

import re
import runpy
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pandera.pandas as pa

from domcon_app.formats.exports import export

RULE_ID = re.compile(r"\[([0-9a-f]{10})\]")


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def expected(theory, data):
    check = theory.check(data)
    return [{rule.id for rule in check.rules_of(row)} for row in range(len(data))]


def exported(theory, format, folder, **options):
    export(theory, format, folder / "exported", **options)
    return (folder / "exported").read_bytes().decode()


def through_sql(connection, dialect, theory, frame, folder):
    types = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN"}
    columns = [
        '"{}" {}'.format(name.replace('"', '""'), types.get(column.dtype.kind, "TEXT"))
        for name, column in frame.items()
    ]
    connection.execute(f'CREATE TABLE "my ""table" (position INTEGER, {", ".join(columns)})')
    rows = [(at, *row.values()) for at, row in enumerate(records(frame))]
    slots = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
    connection.execute(f'INSERT INTO "my ""table" VALUES {slots}', [c for r in rows for c in r])
    query = exported(theory, "sql", folder, dialect=dialect, table='my "table')
    found = connection.execute(query).fetchall()
    assert all(row[-1] and len(row) == len(columns) + 2 for row in found)
    reasons = {row[0]: row[-1] for row in found}
    return [set(RULE_ID.findall(reasons.get(at, ""))) for at in range(len(frame))]


def through_sqlite(theory, frame, folder):
    with closing(sqlite3.connect(":memory:")) as connection:
        return through_sql(connection, "sqlite", theory, frame, folder)


def through_duckdb(theory, frame, folder):
    with duckdb.connect(config={"threads": 1}) as connection:
        return through_sql(connection, "duckdb", theory, frame, folder)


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


GUARDS = [through_sqlite, through_duckdb, through_python, through_pandera]
