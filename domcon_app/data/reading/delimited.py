"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from domcon_app.common.errors import DomconError
from domcon_app.data.reading import formulas, limits
from domcon_app.data.reading.blocks import not_text
from domcon_app.data.reading.cells import TEXT
from domcon_app.data.reading.layout import HEAD_ROWS, Record, find_layout, is_number, usual_width
from domcon_app.data.reading.lines import LineSyntax, text_part
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.source import ReadOptions

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}
SNIFFED_ROWS = 100
SNIFFED_LENGTH = 10_000

_OTHER_FORMAT = re.compile(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html)|%PDF', re.I)
_SPACED_ZEEK = re.compile(r"^#fields\t.*\S {2,}\S", re.M)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")

csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_LINE_BYTES))


def open_delimited(
    stored: Stored, first: tuple[bytes, float], text: str, options: ReadOptions, expected: Expected
) -> Part:
    """`text` is the start of the file."""
    if _OTHER_FORMAT.match(text) or len(_CONTROL.findall(text[:1000])) > len(text[:1000]) / 50:
        raise not_text(stored.name)
    preprocess = _spaces_as_tabs if _SPACED_ZEEK.search(text[:SNIFFED_LENGTH]) else bytes
    text = preprocess(text.encode()).decode()
    told = re.match(r'"?sep=(.)"?[\r\n]', text)
    separator = _chosen(options.separator or (told and told[1])) or _likely(text, expected)
    records = partial(_records, stored.name, separator)
    head = list(islice(records(text, 1), HEAD_ROWS + max(options.header_row or 0, 0)))
    layout = find_layout(
        stored.name, [_unescaped(row) for row in head], options.header_row, expected
    )
    # pyarrow takes a quote that follows padding for part of the cell.
    padded = f'{separator} "'.encode()
    syntax = LineSyntax(
        separator,
        records,
        lambda block: b'"' in block and padded in block,
        formulas.unescape,
        preprocess,
    )
    return text_part(stored, first, syntax, layout, options.decimal, expected)


def _spaces_as_tabs(block: bytes) -> bytes:
    """Some Zeek logs have fields added to each line, with runs of spaces in place of tabs."""
    return re.sub(rb"(?m) {2,}(?=[^\t\r\n]+\r?$)", b"\t", block)


def _chosen(separator: str | None) -> str | None:
    if not separator:
        return None
    separator = "\t" if separator == "\\t" else SEPARATORS.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        names = ", ".join(SEPARATORS)
        raise DomconError(f'"{separator}" cannot be a separator. Give one character, or {names}.')
    return separator


def _likely(text: str, expected: Expected) -> str:
    """The separator that gives rows of one length, with no other separator left in the cells."""

    def score(separator: str) -> float:
        rows = [row for row in islice(_reader(text, separator), SNIFFED_ROWS) if any(row)]
        if not rows or (width := usual_width(rows)) == 1:
            return 0.0
        regular = [row for row in rows if len(row) == width]
        cells = [cell for row in regular[:20] for cell in row[:50]]
        mixed = sum(bool(re.search(r"[,;\t|]", cell)) and not is_number(cell) for cell in cells)
        share = len(regular) / len(rows)
        if separator == " ":
            # Texts have spaces too, so this takes better evidence.
            share = share - 0.1 if share > 0.8 else -1.0
        return share + 1 - mixed / len(cells)

    known = _chosen(expected.reading.separator)
    candidates = [*SEPARATORS.values(), *([known] if known else [])]
    return max(candidates, key=lambda one: score(one) if one in text else 0.0)


def _reader(text: str, separator: str) -> Any:
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _records(file: str, separator: str, text: str, first_line: int) -> Iterator[Record]:
    reader, read = _reader(text, separator), 0
    for cells in reader:
        line, spans_lines, read = first_line + read, reader.line_num > read + 1, reader.line_num
        if spans_lines and _swallowed_rows(cells, separator):
            raise DomconError(
                f'Line {line} of {file} opens a quote (") that is not closed, so that the rows '
                "after it would be read as one cell. Close the quote or take it out."
            )
        # A Zeek log has a tag in front of its names and of their types.
        yield Record(line, cells[1:] if cells[:1] in (["#fields"], ["#types"]) else cells)


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a record of several lines would be rows of one length if it had no quotes."""
    counts = [line.count(separator) for line in separator.join(cells).splitlines() if line]
    if sum(counts) < len(cells):
        return False  # No cell holds a separator, so the line break is a cell's own.
    return len(counts) > 1 and counts[0] >= 2 and 2 * counts[1:].count(counts[0]) >= len(counts)


def _unescaped(record: Record) -> Record:
    if "'" not in "".join(record.cells):
        return record
    return Record(record.line, formulas.unescape(pa.array(record.cells, TEXT)).to_pylist())
