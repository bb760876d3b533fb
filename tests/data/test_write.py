import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.data.write import table_text, write_table
from tests.data.helpers import cells, read

RISKY = ["=1+1", "+a", "-x", "@b", "'=c", "a;=1", 'say "=hi"', "#1", "two\nlines", "≥5"]
FRAME = pd.DataFrame({"=name": RISKY, "x": -np.arange(10) / 7, "label": ["a", "b"] * 5})


def test_no_cell_of_a_text_file_is_a_formula(tmp_path):
    write_table(FRAME, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows[:6]] == ["'=name", "'=1+1", "'+a", "'-x", "'@b", "''=c"]
    assert [float(row[1]) for row in rows[1:]] == FRAME["x"].tolist()
    assert table_text(FRAME[:1]) == "'=name\tx\tlabel\n'=1+1\t0\ta\n"


def test_no_cell_of_a_workbook_is_a_formula(tmp_path):
    write_table(FRAME, tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [
        (t, "s") for t in ["=name", *RISKY]
    ]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_risky_texts_and_long_floats_read_back(suffix, tmp_path):
    write_table(FRAME, tmp_path / f"out.{suffix}")
    data = read(tmp_path / f"out.{suffix}")
    assert (cells(data, "=name"), cells(data, "x")) == (RISKY, FRAME["x"].tolist())


@given(st.lists(st.text("ab=+-@'\",;|\t\n#é€ ", max_size=6), min_size=1, max_size=6))
def test_any_text_reads_back(tmp_path_factory, texts):
    texts = [f"{text.strip()}z" for text in texts]
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    write_table(pd.DataFrame({"text": texts, "x": 0.5, "label": "a"}), path)
    written = read(path, roles=(("text", "ignored"),)).ignored["text"]
    assert written.tolist() == texts


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    def cancel(done, message):
        raise Cancelled

    for name in ("out.csv", "out.xlsx"):
        (tmp_path / name).write_bytes(b"old")
        with pytest.raises(Cancelled):
            write_table(FRAME, tmp_path / name, cancel)
    with pytest.raises(DomconError, match="32,767"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "out.xlsx")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old", b"old"]
