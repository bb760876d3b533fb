"""A table as people really save it gives what the clean one gives, or a message."""

import bz2
import gzip
import lzma
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.data.load import input_files, load, load_like
from domcon_app.data.preview import preview
from domcon_app.data.reading import blocks
from domcon_app.data.source import ReadOptions, Source
from tests.data.helpers import CLEAN, HEADER, LINES, TABLES, cells, lines, read, said, saved

ROWS = [line.split(",") for line in [HEADER, *LINES]]
REFERENCE = read(TABLES / "clean.csv")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def thousands(text, mark):
    return re.sub(r"\b(\d+)(\d{3})(?=[,;]0[.,]\d+[,;][a-z])", rf"\1{mark}\2", text)


SAME = {
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": lines([HEADER, *LINES[:9], ",,,,,,,,", *LINES[9:], ",,,,,,,,"]),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": lines(" ".join(cell.rjust(10) for cell in row) for row in ROWS),
    "all quoted": lines(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "quoted after padding": lines(", ".join(f'"{cell}"' for cell in row) for row in ROWS),
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "separator at the end of rows only": lines([HEADER, *(f"{line}," for line in LINES)]),
    "empty first column": lines(f",{line}" for line in [HEADER, *LINES]),
    "sep line": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": lines(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row) for row in ROWS
    ),
    "points between thousands": thousands(EUROPEAN, "."),
    "spaces between thousands": thousands(EUROPEAN, "\u202f"),
    "commas between thousands": thousands(CLEAN.replace(",", ";"), ","),
    "comments": lines(["# made by hand", HEADER, *LINES[:50], "# pause", *LINES[50:]]),
    "header as a comment": "# " + CLEAN,
    "padded titles": lines(["Flows,,,,,,,,", "Made,2024,,,,,,,", ",,,,,,,,", HEADER, *LINES]),
    "units": lines([HEADER, ",,,,(s),(n),(B),(1/s),", *LINES]),
    "total and note": CLEAN + "Total,,,,1.5,2,3,4.5,\n\nSource: the lab\n",
    "joined with marks": "\ufeff" + lines([HEADER, *LINES[:7], "\ufeff" + HEADER, *LINES[7:]]),
    "shouted now and then": lines([HEADER, *LINES[:-5], *(line.upper() for line in LINES[-5:])]),
    "header repeated in capitals": lines([HEADER, *LINES[:60], HEADER.upper(), *LINES[60:]]),
    "zeek log": lines(
        ["#path,conn", f"#fields,{HEADER}", "#types" + ",string" * 9, *LINES, "#close,noon"]
    ).replace(",", "\t"),
    "end of file mark": CLEAN + "\x1a",
    "row names from R": lines([HEADER, *(f"{at},{line}" for at, line in enumerate(LINES, 1))]),
    "index from pandas": pd.read_csv(TABLES / "clean.csv").to_csv(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture(params=["one block", "many blocks"])
def any_blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)
        monkeypatch.setattr(blocks, "FIRST_BYTES", 3_000)
        monkeypatch.setattr(blocks, "TAIL_BYTES", 300)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("variant", SAME)
def test_a_variant_is_the_same_table(variant, tmp_path):
    data = read(saved(tmp_path, SAME[variant]))
    assert (data.schema, data.fingerprint) == (REFERENCE.schema, REFERENCE.fingerprint)
    assert data.source_rows.tolist() == list(range(1, 121))


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(
    ("sign", "encoding"), [("€", "utf-8"), ("≥", "utf-8"), ("−", "utf-8"), ("£", "cp1252")]
)
def test_signs_beside_digits_do_not_mislead_the_decoding(sign, encoding, tmp_path):
    text = lines(["band,label", *(f"{sign}{at % 3}k,{'ab'[at % 2]}" for at in range(60))])
    assert cells(read(saved(tmp_path, text.encode(encoding))), "band")[1] == f"{sign}1k"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_late_in_the_file(encoding, tmp_path):
    text = lines([HEADER, *LINES, LINES[0].replace("dns", "café – bar"), *LINES[:20]])
    assert cells(read(saved(tmp_path, text.encode(encoding))), "service")[120] == "café – bar"


@pytest.mark.usefixtures("any_blocks")
def test_cells_that_span_lines(tmp_path):
    data = read(saved(tmp_path, CLEAN.replace("http", '"web\nsite, ""new"""')))
    expected = [cell.replace("http", 'web\nsite, "new"') for cell in cells(REFERENCE, "service")]
    assert cells(data, "service") == expected


@pytest.mark.usefixtures("any_blocks")
def test_a_row_that_does_not_fit_is_named_and_keeps_its_number(tmp_path):
    data = read(saved(tmp_path, lines([HEADER, *LINES[:70], LINES[70] + ",more", *LINES[71:]])))
    assert (len(data), data.rows_set_aside) == (119, 1)
    assert data.source_rows[69:71].tolist() == [70, 72]
    assert "line 72" in said(data)


@pytest.mark.parametrize(
    ("spelt", "numbers"),
    [
        (["$1,200.50", "($3.25)", "$0.75"], [1200.5, -3.25, 0.75]),
        (["7%", "12.5 %", "100%"], [0.07, 0.125, 1]),
        (["−1.5", "+2.5", "1E-3"], [-1.5, 2.5, 0.001]),
        (["1'200.5", ".5", "5."], [1200.5, 0.5, 5]),
        (["1.234,5 €", "0,5 €", "n/a"], [1234.5, 0.5, None]),
    ],
)
def test_spellings_of_numbers(spelt, numbers, tmp_path):
    path = saved(tmp_path, lines(["\ufeffx\tlabel", *(f"{cell}\ta" for cell in spelt)]))
    assert cells(read(path), "x") == numbers


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_floats_are_read_exactly(tmp_path_factory, numbers):
    text = lines(["x,label", *(f"{number!r},a" for number in numbers * 60)])
    data = read(
        saved(tmp_path_factory.getbasetemp(), text), kinds=(("x", "real"),), guess_unknown=False
    )
    assert cells(data, "x") == numbers * 60


def test_a_mark_that_could_be_either_is_asked_about(tmp_path):
    path = saved(tmp_path, "size;label\n1.234;a\n12.500;b\n800;a\n")
    with pytest.raises(DomconError, match=r'"size".*1\.234.*decimal mark'):
        read(path)
    assert cells(read(path, decimal=","), "size") == [1234, 12500, 800]
    assert cells(read(path, decimal="."), "size") == [1.234, 12.5, 800]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER, "no rows"),
        (" \n\n", "empty"),
        ('[{"a": 1}]', "not a table"),
        (bytes(range(256)) * 9, "not a table"),
        (gzip.compress(CLEAN.encode())[:-200], "cut short"),
        ((TABLES / "typed.parquet").read_bytes()[:-50], "cut short"),
        ((TABLES / "title_row.xlsx").read_bytes()[:-500], "cut short"),
        (lines([HEADER, *LINES[:4], '"' + LINES[4], *LINES[5:]]), "Line 6 .* quote"),
        (lines(["a,b", *LINES]), "names 2 columns|no header"),
        (lines([HEADER, *LINES, ",".join(ROWS[0][::-1]), *LINES]), "Line 122 .* another order"),
        (CLEAN.replace(",", ":"), "set the separator"),
        ("@relation r\n@attribute a numeric\n", "@data"),
    ],
    ids=lambda one: one if isinstance(one, str) and len(one) < 30 else "",
)
def test_a_file_that_is_no_table_is_refused(content, cause, tmp_path):
    with pytest.raises(DomconError, match=cause):
        read(saved(tmp_path, content), header_row=1 if content[:4] == "a,b\n" else None)


def test_one_column_with_no_header_cannot_stand_for_many(tmp_path):
    source = Source((str(saved(tmp_path, lines(map(str, range(50))))),))
    with pytest.raises(DomconError, match="its 1 column cannot be matched"):
        load_like(source, REFERENCE.schema)


def test_a_missing_file_or_name(tmp_path):
    with pytest.raises(DomconError, match=r"no file .*gone\.csv"):
        read(tmp_path / "gone.csv")
    with pytest.raises(DomconError, match="nsl-kdd"):
        read("nslkdd")
    with pytest.raises(DomconError, match="folder"):
        read(tmp_path)


def test_sparse_arff_and_declared_categories(tmp_path):
    text = (
        "% note\n@RELATION r\n@attribute 'a b' numeric\n@attribute n {3,4,5}\n"
        "@attribute class {no,yes}\n@data\n{0 1.5,2 yes}\n{1 4}\n2.5,5,no % why\n"
    )
    data = read(saved(tmp_path, text))
    assert (cells(data, "a b"), cells(data, "n")) == ([1.5, 0, 2.5], ["3", "4", "5"])
    assert data.labels.tolist() == [1, 0, 0]


def test_several_files_are_matched_by_name(tmp_path):
    first = saved(tmp_path, lines([HEADER, *LINES[:50]]), "first.csv")
    turned = lines(";".join(row[::-1]) for row in [HEADER.upper().split(","), *ROWS[51:90]])
    files = first, saved(tmp_path, turned, "second.csv"), saved(tmp_path, lines(LINES[89:]))
    data = read(*files)
    assert data.fingerprint == REFERENCE.fingerprint
    assert data.source_rows.tolist() == list(range(1, 121))
    split = read(first, test_file=files[1])
    assert (len(split.train), split.test.source_rows[0]) == (50, 1)
    assert input_files(Source((str(first),), str(files[1]))) == files[:2]


def test_a_file_that_lacks_a_column_is_named(tmp_path):
    short = saved(tmp_path, lines(",".join(row[1:]) for row in ROWS), "short.csv")
    with pytest.raises(DomconError, match=r'short\.csv has no column "protocol"'):
        read(TABLES / "clean.csv", test_file=short)


def test_a_zip_archive_is_one_table_unless_one_file_is_chosen(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Two days of flows.")
        archive.writestr("days/1.csv", lines([HEADER, *LINES[:50]]))
        archive.writestr("days/2.csv", lines([HEADER, *LINES[50:]]))
        archive.writestr("__MACOSX/days/._1.csv", b"\0\5")
    assert read(path).fingerprint == REFERENCE.fingerprint
    assert len(read(path, sheet="2.csv")) == 70
    assert preview(Source((str(path),))).sheets == ("days/1.csv", "days/2.csv")


def test_the_sheet_with_the_table_is_chosen(tmp_path):
    book = openpyxl.Workbook()
    book.active.title, book.active["A1"] = "Cover", "Flows"
    for name, rows in (("All", ROWS), ("Some", ROWS[:31])):
        sheet = book.create_sheet(name)
        for line, row in enumerate(rows, 3):
            for position, cell in enumerate(row, 2):
                # Numbers stored as text, in every other row.
                typed = float(cell) if line % 2 and cell[0].isdigit() else cell
                sheet.cell(line, position, typed)
    book.save(path := tmp_path / "book.xlsx")
    data = read(path)
    assert (data.fingerprint, data.options.sheet) == (REFERENCE.fingerprint, "All")
    assert data.options.header_row == 3
    assert len(read(path, sheet="some")) == 30
    seen = preview(Source((str(path),), options=ReadOptions(sheet="None")))
    assert seen.sheets == ("Cover", "All", "Some")
    assert 'no sheet "None"' in seen.error


def test_typed_columns(tmp_path):
    frame = pd.DataFrame(
        {
            "short": np.float32([0.1, 0.2, 0.7, 0.1]),
            "flag": [True, False, None, True],
            "when": pd.to_datetime(["2024-01-01 10:00"] * 2 + ["2024-02-01 11:00"] * 2),
            "level": pd.Categorical([3, 4, 5, 3]),
            "label": list("abab"),
        }
    )
    frame.to_parquet(tmp_path / "typed.parquet")
    data = read(tmp_path / "typed.parquet")
    assert data.schema.names == ("short", "flag", "level")
    assert cells(data, "short") == [0.1, 0.2, 0.7, 0.1]
    assert cells(data, "flag") == ["True", "False", None, "True"]


def test_what_was_worked_out_reads_the_file_the_same_way_again(tmp_path):
    path = saved(tmp_path, "Flows\n" + EUROPEAN)
    options = read(path).options
    assert options == ReadOptions("label", separator=";", header_row=2, decimal=",")
    assert load(Source((str(path),), options=options)).fingerprint == REFERENCE.fingerprint


def test_a_preview_shows_how_a_file_is_read(tmp_path):
    seen = preview(Source((str(saved(tmp_path, EUROPEAN)),)))
    assert (seen.error, seen.rows, seen.options.separator) == (None, 120, ";")
    assert seen.columns == REFERENCE.columns
    assert seen.lines[:2] == tuple(EUROPEAN.splitlines()[:2])
    assert seen.frame["duration"].tolist() == cells(REFERENCE, "duration")[:100]


def test_a_preview_shows_what_it_can_of_a_file_that_fails(tmp_path):
    path = str(saved(tmp_path, CLEAN))
    seen = preview(Source((path,), options=ReadOptions(label="labl")))
    assert 'Did you mean "label"' in seen.error
    assert [column.name for column in seen.columns] == ROWS[0]
    seen = preview(Source((path,), options=ReadOptions(header_row=900)))
    assert "Line 900" in seen.error
    assert (seen.lines[0], seen.frame) == (HEADER, None)


@pytest.mark.parametrize("calls", [1, 3, 12, 40])
def test_reading_can_be_cancelled(calls):
    shares = []

    def progress(done, message):
        shares.append(done)
        if len(shares) == calls:
            raise Cancelled

    with pytest.raises(Cancelled):
        load(Source((str(TABLES / "clean.csv"),)), progress)
    assert shares == sorted(shares)
