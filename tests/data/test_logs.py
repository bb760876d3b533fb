"""Logs, declared types, lines that are no rows, and files that the system refuses."""

import json

import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.common.files import expanded
from domcon_app.data import preview as previews
from domcon_app.data.frames import to_frame, with_broken_lines
from domcon_app.data.source import Source
from domcon_app.data.write import write_table
from tests.data.helpers import (
    CASES,
    CLEAN,
    HEADER,
    LINES,
    TABLES,
    cells,
    lines,
    read,
    read_like,
    saved,
    with_column,
)

REFERENCE = read(TABLES / "clean.csv")
FRAME = pd.read_csv(TABLES / "clean.csv")


@pytest.mark.parametrize(("file", "columns"), [("conn.log.labeled", 10), ("conn_json.log", 8)])
def test_zeek_logs(file, columns):
    data = read(CASES / file)
    assert (len(data), len(data.columns), data.schema.label) == (300, columns, "label")
    assert (data.schema.classes, data.labels.sum()) == (("Benign", "Malicious"), 161)
    assert "cut-off" not in [notice.code for notice in data.notices]


def test_json_lines_with_late_keys_nesting_and_a_broken_line(tmp_path):
    rows = FRAME.to_json(orient="records", lines=True).splitlines()
    assert read(saved(tmp_path, lines(rows))).fingerprint == REFERENCE.fingerprint
    rows[100] = json.dumps(json.loads(rows[100]) | {"peer": {"ports": [1, 2]}})
    data = read(saved(tmp_path, lines([*rows[:5], rows[5][:30], *rows[6:]])))
    assert (len(data), data.rows_set_aside) == (119, 1)
    assert "peer.ports" in data.schema


def test_a_key_that_no_line_has_is_a_gap_if_it_had_gaps(tmp_path):
    known, log = read(CASES / "conn_json.log"), (CASES / "conn_json.log").read_text().splitlines()
    assert cells(known, "service").count(None) == 50
    assert cells(read_like(saved(tmp_path, log[4]), known), "service") == [None]


def test_a_declared_type_wins(tmp_path):
    head = "@relation r\n@attribute x REAL\n@attribute port numeric\n@attribute zone string\n@data"
    rows = [f"{at * 37 % 170:05},{(1, 6, 17)[at % 3]},{at * 7 % 20}" for at in range(170)]
    schema = read(saved(tmp_path, lines([head, *rows])), no_label=True).schema
    assert [feature.kind for feature in schema.features] == ["integer", "integer", "categorical"]


def test_a_workbook_named_xls_with_a_bracketed_number(tmp_path):
    frame = FRAME.astype({"bytes": object})
    frame.loc[3, "bytes"] = "(3)"
    frame.to_excel(tmp_path / "book.xlsx", index=False, engine="xlsxwriter")
    data = read((tmp_path / "book.xlsx").rename(tmp_path / "book.xls"))
    assert cells(data, "bytes")[2:4] == [FRAME["bytes"][2], -3]


def test_the_preview_gives_what_the_load_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(previews, "PREVIEW_CELLS", 100)
    first = saved(tmp_path, with_column("x", [0, 1]))
    second = saved(tmp_path, with_column("x", [0.5, 7]).replace("scan\n", "\n", 1), "more.csv")
    source, data = Source((str(first), str(second))), read(first, second)
    seen = previews.preview(source)
    assert (seen.columns, seen.rows, seen.rows_set_aside, seen.whole) == (
        data.columns,
        239,
        1,
        True,
    )
    assert not previews.preview(source, glance=True).whole


@pytest.mark.parametrize("bad", [LINES[0] + ",1", "tcp,dns", "oops"])
@pytest.mark.parametrize("place", [1, 4])
def test_a_line_that_does_not_fit_is_kept_in_its_place(bad, place, tmp_path):
    rows = [*LINES[:place], bad, *LINES[place:4]]
    data = read_like(saved(tmp_path, lines([HEADER, *rows])), REFERENCE)
    assert [(line.row, line.text) for line in data.broken_lines] == [(place + 1, bad)]
    frame = with_broken_lines(data, to_frame(data))
    assert frame["unread_line"].fillna("").tolist() == [bad * (row == bad) for row in rows]
    assert frame["bytes"].dropna().tolist() == FRAME["bytes"][:4].tolist()


def test_an_overlong_name_is_an_error_with_its_cause(tmp_path):
    for name in ("x" * 300, "x" * 300 + ".xlsx"):
        with pytest.raises(DomconError):
            read(tmp_path / name)
        with pytest.raises(DomconError, match="Cannot write"):
            write_table(FRAME, tmp_path / name)


def test_a_failed_workbook_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    path = saved(tmp_path, "old", "out.xlsx")
    monkeypatch.setattr("xlsxwriter.Workbook._store_workbook", full)
    with pytest.raises(DomconError, match="No space left"):
        write_table(FRAME, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_wildcards_are_filled_in_unless_a_file_has_that_name(tmp_path):
    paths = [str(saved(tmp_path, CLEAN, name)) for name in ("a1.csv", "a2.csv", "a[1].txt")]
    assert expanded([str(tmp_path / "a?.csv"), paths[2], "flows"]) == [*paths, "flows"]


def test_a_line_break_in_the_middle_cell_is_no_unclosed_quote(tmp_path):
    row = LINES[0].split(",")
    row[4] = f'"\r{row[4]}"'
    data = read(saved(tmp_path, lines([HEADER, ",".join(row), *LINES[1:]])))
    assert data.fingerprint == REFERENCE.fingerprint


def test_an_object_or_a_list_in_place_of_a_number_is_unreadable(tmp_path):
    known = read(
        saved(tmp_path, lines(f'{{"x": {x}, "y": 1}}' for x in ["null", *range(0, 99, 4)])),
        no_label=True,
    )
    later = [
        '{"x": {"a": 9}, "y": 1}',
        '{"x": [], "y": 1}',
        '{"x": [4], "y": 1}',
        '{"y": 1}',
        '{"x',
    ]
    data = read_like(saved(tmp_path, lines(later)), known)
    assert data.unreadable.tolist() == [True, True, True, False]
    assert data.broken_lines[0].fault == "line 5 is no whole JSON object"
