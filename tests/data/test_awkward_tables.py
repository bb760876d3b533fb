"""The tables of tests/tables against their right results, and the published files as they come."""

import json

import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.frames import to_frame
from domcon_app.data.write import write_table
from tests.data.helpers import TABLES, cells, read, read_like, roles, said

EXPECTED = json.loads((TABLES / "expected.json").read_text(encoding="utf-8"))
CHECKS = json.loads((TABLES / "checks.json").read_text(encoding="utf-8"))
LOADING = [entry for entry in EXPECTED if entry["outcome"] != "refused"]


def kind(column):
    return "categorical" if column.kind == "categorical" else "numeric"


def test_the_reference_table_holds_what_pandas_reads():
    data = read(TABLES / "clean.csv")
    frame = pd.read_csv(TABLES / "clean.csv")
    assert {name: cells(data, name) for name in data.schema.names} == (
        frame.drop(columns="label").to_dict("list")
    )
    assert [data.schema.classes[code] for code in data.labels] == frame["label"].tolist()
    assert not data.notices


@pytest.mark.parametrize("entry", LOADING, ids=lambda entry: entry["file"])
def test_a_table_loads_as_expected(entry):
    data, checks = read(TABLES / entry["file"]), CHECKS.get(entry["file"], {})
    assert len(data) + data.rows_set_aside == entry["rows"]
    assert len(data) >= checks.get("complete_rows", 0)
    assert data.schema.label == (entry["label"] or data.columns[checks["label_position"] - 1].name)
    used = {column.name: kind(column) for column in data.columns if column.role != "ignored"}
    assert entry["columns"].items() <= used.items()
    assert all(name.lower() in said(data).lower() for name in entry["message_names"])
    assert not np.isinf(data.rows).any()
    if entry["outcome"] == "same_as_clean":
        clean = read(TABLES / "clean.csv")
        assert (data.schema, data.fingerprint) == (clean.schema, clean.fingerprint)
    frame = to_frame(data)
    counts = frame[data.schema.label].astype(str).value_counts().to_dict()
    assert counts == checks.get("classes", counts)
    assert list(used.values()) == checks.get("kinds_by_position", list(used.values()))
    assert all(set(kept) <= set(frame[name]) for name, kept in checks.get("keeps", {}).items())
    assert all(roles(data)[name] == "ignored" for name in checks.get("left_out", ()))
    for name, values in checks.get("only_values", {}).items():
        assert data.schema[name].values == tuple(map(str, values))
    assert all(data.schema[name].kind == "integer" for name in checks.get("whole_numbers", ()))
    if "exactly_one" in checks:
        assert data.schema["protocol"].one_hot == tuple(checks["exactly_one"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "csv.gz"])
@pytest.mark.parametrize(
    "file",
    [
        "formula_and_markup.csv",
        "na_none_categories.csv",
        "nonfinite_cells.csv",
        "already_one_hot.csv",
        "identifiers.csv",
        "quoted_unknowns.arff",
    ],
)
def test_an_export_reads_back_the_same(file, suffix, tmp_path):
    data = read(TABLES / file)
    write_table(to_frame(data), tmp_path / f"out.{suffix}")
    for again in (read(tmp_path / f"out.{suffix}"), read_like(tmp_path / f"out.{suffix}", data)):
        assert (again.schema, again.fingerprint) == (data.schema, data.fingerprint)
        pd.testing.assert_frame_equal(to_frame(again), to_frame(data))


def test_an_empty_file_is_refused():
    with pytest.raises(DomconError, match="empty"):
        read(TABLES / "zero_bytes.csv")


def test_a_single_class_is_named_and_still_gives_rows_to_learn_from():
    data = read(TABLES / "single_class.csv")
    assert len(data) == 60
    assert '"label" is "normal" in every row' in said(data)


def test_a_later_sample_is_matched_by_name():
    later = read_like(TABLES / "later_sample.csv", read(TABLES / "clean.csv"))
    unseen = [at for at, cell in enumerate(cells(later, "service"), 1) if cell == "ldap"]
    assert unseen == CHECKS["later_sample.csv"]["unseen_rows"]
    assert '"service" has "ldap" in rows 10, 14, 20 and 21' in said(later)
    assert cells(later, "bytes") == pd.read_csv(TABLES / "later_sample.csv")["bytes"].tolist()


def test_raw_adult_with_its_test_file(real_data):
    data = read(real_data / "adult/adult.data.gz", test_file=real_data / "adult/adult.test.gz")
    assert (len(data.train), len(data.test)) == (32_561, 16_281)
    assert data.schema.classes == ("<=50K", ">50K")
    assert np.array_equal(data.rows, read("adult").rows, equal_nan=True)


@pytest.mark.parametrize(
    ("file", "label", "rows", "features", "classes"),
    [
        ("nsl-kdd/KDDTest+.txt.gz", "42", 22_544, 42, 38),
        ("german/german.data", None, 1_000, 20, 2),
        ("german/german_slides.csv", None, 1_000, 20, 2),
        ("breast-cancer/wdbc.data", "2", 569, 30, 2),
        ("breast-cancer/breast_cancer_slides.csv", None, 569, 30, 2),
        ("phishing/Phishing_Legitimate_full.arff", None, 10_000, 48, 2),
        ("phishing/Phishing_Legitimate_full.csv", None, 10_000, 48, 2),
        ("compas/compas-scores-two-years.csv.gz", None, 7_214, 28, 2),
        ("cic/CICIDS2017_sample.csv.gz", None, 6_311, 76, 7),
    ],
)
def test_published_files(real_data, file, label, rows, features, classes):
    data = read(real_data / file, label=label)
    assert (*data.rows.shape, len(data.schema.classes)) == (rows, features, classes)


def test_a_raw_cicflowmeter_export(real_data):
    path = real_data / "cic/Friday-DDos_raw_head.csv"
    data = read(path)
    assert {name for name, role in roles(data).items() if role == "ignored"} == {
        "Flow ID",
        "Source IP",
        "Destination IP",
        "Timestamp",
        "Fwd Header Length.1",
    }
    assert '"Flow Bytes/s" is infinite in row 66' in said(data)
    raw = pd.read_csv(path, skipinitialspace=True)
    assert to_frame(data)["Flow Bytes/s"].tolist() == raw["Flow Bytes/s"].tolist()
