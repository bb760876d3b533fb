"""Spark gives the verdicts and counts of one machine, however the rows are partitioned."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from domcon_app.api import monitoring, tables
from domcon_app.cli.commands import app
from domcon_app.common.errors import DomconError
from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import frame_like, from_frame
from domcon_app.data.source import ReadOptions
from domcon_app.formats.theory_file import save_theory
from domcon_app.spark import is_spark_frame, session
from domcon_app.theory import learners
from domcon_app.theory.evidence import evidence
from domcon_app.theory.language import parse
from domcon_app.theory.learners import batches
from domcon_app.theory.learners.tuning import Tuning
from domcon_app.theory.sources import verdict_frame
from domcon_app.theory.theory import Entry, Evidence, LearnSettings

FRAME = generate_flows(3000)[["protocol", "service", "packets_in", "packets_out", "label"]]
FRAME = FRAME.astype({"protocol": str, "service": str, "label": str})
LATER = FRAME.assign(protocol=FRAME["protocol"].where(FRAME.index < 2800, "udp"))


@pytest.fixture(scope="module")
def theory():
    return replace(learners.learn(from_frame(FRAME)), habits=True)


def in_partitions(spark, frame, count):
    """In the rows' own order."""
    numbered = spark.createDataFrame(frame.reset_index())
    return (
        numbered.repartitionByRange(count, "index")
        .sortWithinPartitions("index")
        .drop("index")
        .localCheckpoint()
    )


def test_check_adds_the_verdicts_of_one_machine_without_python(spark, theory):
    from domcon_app.spark.checking import check

    later = LATER.astype({"packets_out": str}).rename(columns={"service": " Service"})
    later["valid"] = 1
    later.loc[5, "packets_out"] = "abc"
    checked = check(theory, spark.createDataFrame(later))
    assert is_spark_frame(checked) and checked.columns == [*later, "domcon_valid", "rules"]
    assert "Python" not in checked._jdf.queryExecution().executedPlan().toString()
    expected = verdict_frame(theory, frame_like(later, theory.schema))
    found = [(valid, set(ids)) for *_, valid, ids in checked.collect()]
    assert found == list(zip(expected["valid"], map(set, expected["rules"]), strict=True))
    assert 50 < (~expected["valid"]).sum() < 250


def test_learning_counts_every_row_for_any_partitioning(spark, monkeypatch):
    from domcon_app.spark import counting, table

    monkeypatch.setattr(stream, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=1000))
    monkeypatch.setattr(table, "MOST_COLLECTED", 2)
    one, three = (
        counting.learn(table.SparkTable(in_partitions(spark, FRAME, count)), LearnSettings()).theory
        for count in (1, 3)
    )
    assert one == three and one.provenance.rows == 3000
    data = frame_like(FRAME, one.schema)
    assert replace(one, habits=True).check(data).valid.all()
    several = [entry for entry in one.entries if len(entry.rule.features) > 1]
    assert several
    for entry in several:
        own, here = entry.evidence, evidence(entry.rule, data)
        assert (own.support, own.exceptions, own.exception_rows) == (
            here.support,
            here.exceptions,
            here.exception_rows,
        )


def test_the_drift_test_and_a_sample_are_those_of_one_machine(spark, theory):
    rule = parse("packets_out = 2 * packets_in", theory.schema)
    near = Entry(rule, Evidence(3000, exceptions=30), "near")
    theory = replace(theory, entries=(*theory.entries, near))
    frame = in_partitions(spark, LATER, 3)
    found = monitoring.monitor(theory, frame)
    assert found["formulas"]["alarm"]
    assert (
        found == monitoring.monitor(theory, LATER)
        and found["laws"]["rows"] + found["habits"]["rows"] > 50
    )
    assert (
        tables.dataset_of(tables.table_of(frame), lambda *_: None).fingerprint
        == from_frame(LATER).fingerprint
    )
    with pytest.raises(DomconError, match='no column "service"'):
        monitoring.monitor(theory, frame.drop("service"))


def test_the_command_checks_a_folder_of_csv_files(spark, theory, tmp_path):
    save_theory(theory, tmp_path / "theory.json")
    (tmp_path / "logs").mkdir()
    lines = LATER[2700:].to_csv(index=False, sep=";").splitlines()
    lines[3:5] = lines[3] + ";1", "tcp;http"
    (tmp_path / "logs" / "day.csv").write_text("\n".join([*lines, ""]))

    def run(*more):
        return CliRunner().invoke(app, ["check", str(tmp_path / "theory.json"), "--json", *more])

    def summary(result):
        found = json.loads(result.stdout)
        rows = [
            (one["row"], set(one["rules"]), "unreadable" in one) for one in found.pop("rejections")
        ]
        return result.exit_code, found, rows

    there = summary(run(str(tmp_path / "logs"), "--spark", "local[2]"))
    assert there == summary(run(str(tmp_path / "logs" / "day.csv"))) and there[1]["unreadable"] == 2
    assert "does not exist" in str(run(str(tmp_path / "none"), "--spark", "local[2]").exception)


@pytest.mark.parametrize(("lacking", "advice"), [("pyspark", "domcon.spark."), ("java", "Java 17")])
def test_what_is_missing_is_named(lacking, advice, monkeypatch):
    monkeypatch.setattr(session, "find_spec", lambda name: None if name == lacking else name)
    monkeypatch.setattr(session.shutil, "which", lambda name: None)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with (
        pytest.raises(DomconError, match=advice),
        session.spark_table("local", ["x"], ReadOptions()),
    ):
        pass


ON_A_CLUSTER = """
import sys
from domcon_app.data.source import ReadOptions
from domcon_app.spark.session import spark_table
from domcon_app.spark.table import Partitions

def count(batches):
    import domcon_app
    rows = sum(map(len, batches))
    return [(rows, domcon_app.__file__)] * bool(rows)

with spark_table("local-cluster[1,1,1024]", [sys.argv[1]], ReadOptions()) as table:
    partitions = Partitions(table, table.sample(0).schema, None, learning=True)
    print(*partitions.merged(count, list.__add__, lambda *_: None)[0])
"""


def test_executors_in_processes_of_their_own_get_the_code(spark, tmp_path):
    import pyspark

    # A worker keeps its files in Spark's home, so it gets a home of its own.
    (home := tmp_path / "home").mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    FRAME.to_parquet(tmp_path / "flows.parquet")
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    command = [sys.executable, "-c", ON_A_CLUSTER, str(tmp_path / "flows.parquet")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.stdout.startswith("3000 ") and ".zip" in done.stdout, done.stderr[-2000:]
