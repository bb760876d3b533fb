"""Telling a file's format, by its content and not by its name."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.arff import is_arff, open_arff
from domcon_app.data.reading.blocks import blocks
from domcon_app.data.reading.delimited import open_delimited
from domcon_app.data.reading.names import match, quoted
from domcon_app.data.reading.packing import ZIP, Stored, tables_among
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.reading.typed import open_parquet
from domcon_app.data.source import ReadOptions

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
DECIMALS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


def stored_tables(file: str | Path, options: ReadOptions) -> list[Stored]:
    """The file itself, or the tables in it if it is a zip archive."""
    stored = Stored(Path(file).expanduser())
    if stored.path.is_dir():
        raise DomconError(f"{file} is a folder. Choose the files in it that hold the table.")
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


def open_part(stored: Stored, options: ReadOptions, expected: Expected = Expected()) -> Part:
    if options.decimal is not None:
        if options.decimal.lower() not in DECIMALS:
            raise DomconError(f'"{options.decimal}" cannot be a decimal mark. Give "." or ",".')
        options = replace(options, decimal=DECIMALS[options.decimal.lower()])
    start = stored.start(4)
    if start == b"PAR1":
        return open_parquet(stored, options)
    if start in (ZIP, OLD_EXCEL):
        from domcon_app.data.reading.workbook import open_workbook

        return open_workbook(stored, options, expected)
    with closing(blocks(stored)) as text_blocks:
        head, share, last = next(text_blocks)
        if share == 1 and not last:
            head += next(text_blocks)[0]
    text, first = head.decode(), (head, share)
    if is_arff(text):
        return open_arff(stored, first, text, expected)
    return open_delimited(stored, first, text, options, expected)
