"""Saving a table, so that it reads back the same and no text of it becomes a formula."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.common.errors import DomconError
from domcon_app.common.files import replacing
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.reading import formulas
from domcon_app.data.reading.cells import TEXT

SLICE_CELLS = 200_000
SHEET_ROWS = 1_048_575
CELL_LENGTH = 32_767


def write_table(frame: pd.DataFrame, path: str | Path, progress: Progress = quiet) -> None:
    """As xlsx, Parquet or TSV if the name ends so, else as CSV; gzipped if it ends in .gz."""
    name = Path(path).name.lower()
    if name.endswith((".xls", ".ods", ".arff", ".zip", ".json")):
        raise DomconError(f"Cannot write {path}: a table is saved as csv, tsv, xlsx or parquet.")
    with replacing(path) as scratch:
        if name.endswith(".xlsx"):
            _write_workbook(frame, scratch, progress)
        elif name.endswith(".parquet"):
            _write_parquet(frame, scratch)
        else:
            separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            with pa.output_stream(scratch, "gzip" if name.endswith(".gz") else None) as file:
                # Without a byte order mark, spreadsheets take UTF-8 for their own code page.
                file.write(b"" if _is_ascii(frame) else codecs.BOM_UTF8)
                for lines in _lines(frame, separator, progress):
                    file.write(lines.encode("utf-8"))


def table_text(frame: pd.DataFrame) -> str:
    """With its header. Tabs are what a spreadsheet expects on the clipboard."""
    return "".join(_lines(frame, "\t", quiet))


def _is_ascii(frame: pd.DataFrame) -> bool:
    texts = (_array(column) for _, column in frame.select_dtypes(exclude="number").items())
    header = "".join(map(str, frame.columns))
    return header.isascii() and not any(pc.string_is_ascii(one).false_count for one in texts)


def _slices(frame: pd.DataFrame, cells: int, progress: Progress) -> Iterator[list[pa.Array]]:
    step = 1 + cells // max(len(frame.columns), 1)
    for start in range(0, len(frame), step):
        progress(start / len(frame), "Saving the table")
        yield [_array(column) for _, column in frame.iloc[start : start + step].items()]


def _array(column: pd.Series) -> pa.Array:
    """Numbers as they are, and anything else as text."""
    if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
        column = column.astype("string")
    array = pa.array(column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _lines(frame: pd.DataFrame, separator: str, progress: Progress) -> Iterator[str]:
    yield separator.join(_fields(pa.array(map(str, frame.columns), TEXT)).to_pylist()) + "\n"
    for arrays in _slices(frame, SLICE_CELLS, progress):
        rows = pc.binary_join_element_wise(*map(_fields, arrays), pa.scalar(separator, TEXT))
        yield "\n".join(rows.to_pylist()) + "\n"


def _fields(array: pa.Array) -> pa.Array:
    texts = array.cast(TEXT).fill_null("")
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return texts
    texts = formulas.escape(texts)
    # Other separators are quoted too: a spreadsheet may split on them, and so free a formula.
    risky = pc.match_substring_regex(texts, r'[",;|\t\r\n]|^#')
    if not risky.true_count:
        return texts
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.if_else(risky, pc.replace_substring_regex(doubled, r"(?s)^(.+)$", r'"\1"'), texts)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow.parquet

    arrays = [_array(column) for _, column in frame.items()]
    pyarrow.parquet.write_table(pa.table(arrays, names=list(map(str, frame.columns))), path)


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and some floats need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import xlsxwriter

    # XlsxWriter leaves its archive open when a write fails, so it writes to memory.
    content = io.BytesIO()
    try:
        with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
            yield book
    except xlsxwriter.exceptions.XlsxFileError as error:
        cause = error.args[0]
        raise (cause if isinstance(cause, OSError) else OSError(str(error))) from error
    path.write_bytes(content.getbuffer())


def _write_workbook(frame: pd.DataFrame, path: Path, progress: Progress) -> None:
    if len(frame) > SHEET_ROWS:
        raise DomconError(f"A sheet holds at most {SHEET_ROWS:,} rows. Save as CSV or Parquet.")
    with _workbook(path) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for position, name in enumerate(map(str, frame.columns)):
            sheet.set_column(position, position, min(max(len(name) + 2, 10), 40))
            sheet.write_string(0, position, name, bold)
        slices = _slices(frame, SLICE_CELLS // 10, progress)
        rows = (row for some in slices for row in zip(*(a.to_pylist() for a in some), strict=True))
        for line, row in enumerate(rows, 1):
            for position, cell in enumerate(row):
                if isinstance(cell, int | float) and abs(cell) < 1e308 and float(cell) == cell:
                    sheet.write_number(line, position, _Exact(cell))
                elif cell is not None and sheet.write_string(line, position, str(cell)):
                    raise DomconError(
                        f"Row {line:,} has a text past a sheet's limit of {CELL_LENGTH:,} "
                        "characters. Save as CSV or Parquet."
                    )
