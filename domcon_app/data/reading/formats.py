"""Telling a file's format, by its content and not by its name."""

import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors
from domcon_app.common.wording import quoted
from domcon_app.data.reading import limits
from domcon_app.data.reading.arff import is_arff, open_arff
from domcon_app.data.reading.blocks import FIRST_BYTES, blocks
from domcon_app.data.reading.delimited import open_delimited
from domcon_app.data.reading.json_lines import is_json_lines, open_json_lines
from domcon_app.data.reading.names import key, match
from domcon_app.data.reading.packing import ZIP, Stored, tables_among
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.reading.typed import open_parquet
from domcon_app.data.source import ReadOptions

SHOWN_LENGTH = 2_000
PARQUET = b"PAR1"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
DECIMALS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


def stored_tables(file: str | Path, options: ReadOptions) -> list[Stored]:
    """The file itself, or the tables in it if it is a zip archive."""
    stored = Stored(Path(file).expanduser())
    with file_errors("read", file):
        if stored.path.is_dir():
            raise DomconError(f"{file} is a folder. Choose the files in it that hold the table.")
        if not stored.path.exists():
            raise DomconError(f"There is no file {file}.")
        if not stored.path.is_file():
            raise DomconError(f"{file} is not a file that can be opened. Save the table first.")
    if stored.start(4) != ZIP or WORKBOOK_MEMBERS & set(members := stored.members()):
        return [stored]
    tables = tables_among(members)
    if options.sheet is not None and len(members) > 1:
        named = {Path(member).name: member for member in members} | {one: one for one in members}
        if not (chosen := match([options.sheet], named)):
            raise DomconError(f'{file} does not hold "{options.sheet}". It has {quoted(tables)}.')
        tables = [named[chosen[options.sheet]]]
    if not tables:
        raise DomconError(f"{stored.name} is empty.")
    return [Stored(stored.path, member) for member in tables]


def open_part(stored: Stored, options: ReadOptions, expected: Expected) -> Part:
    if options.decimal is not None:
        if options.decimal.lower() not in DECIMALS:
            raise DomconError(f'"{options.decimal}" cannot be a decimal mark. Give "." or ",".')
        options = replace(options, decimal=DECIMALS[options.decimal.lower()])
    part = _open(stored, options, expected)
    limits.check_columns(part.file, len(part.header))
    alike = part.options.separator == expected.reading.separator
    usual = expected.reading.decimal if alike else None
    known = frozenset(map(key, expected.features))
    return replace(part, told_decimal=options.decimal is not None, usual_decimal=usual, known=known)


def may_be_long(stored: Stored) -> bool:
    """False for a short text, and for a workbook, which is read whole or not at all."""
    start = stored.start(FIRST_BYTES)
    return start[:4] == PARQUET or (len(start) == FIRST_BYTES and start[:4] not in (ZIP, OLD_EXCEL))


def sheets_of(file: str) -> tuple[str, ...]:
    """What the option `sheet` can choose from: a workbook's sheets, or an archive's tables."""
    first, *rest = stored = stored_tables(file, ReadOptions())
    if rest:
        return tuple(one.member for one in stored if one.member)
    if first.start(4) not in (ZIP, OLD_EXCEL):
        return ()
    from domcon_app.data.reading.workbook import sheet_names

    return sheet_names(first)


def first_lines(stored: Stored, count: int) -> tuple[str, ...]:
    """A text file's start as it stands; nothing for any other."""
    if stored.start(4) in (PARQUET, ZIP, OLD_EXCEL):
        return ()
    lines = re.split(r"\r\n?|\n", _start(stored)[0].decode().rstrip("\r\n"), maxsplit=count)
    return tuple(line[:SHOWN_LENGTH] for line in lines[:count])


def _open(stored: Stored, options: ReadOptions, expected: Expected) -> Part:
    start = stored.start(4)
    if start == PARQUET:
        return open_parquet(stored, options)
    if start in (ZIP, OLD_EXCEL):
        from domcon_app.data.reading.workbook import open_workbook

        return open_workbook(stored, options, expected)
    first = _start(stored)
    text = first[0].decode()
    if is_arff(text):
        return open_arff(stored, first, text, expected)
    if is_json_lines(text):
        return open_json_lines(stored, first, text, expected)
    return open_delimited(stored, first, text, options, expected)


def _start(stored: Stored) -> tuple[bytes, float]:
    """The first block of a text, and its share of the file. A short file comes whole."""
    with closing(blocks(stored)) as text_blocks:
        head, share, last = next(text_blocks)
        if len(head) < FIRST_BYTES // 4 and not last:
            more, share, _ = next(text_blocks)
            head += more
    return head, share
