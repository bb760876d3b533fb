"""Reading a source's files, within the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.progress import part as stretch
from domcon_app.common.wording import counted, quoted
from domcon_app.data.dataset import Notice
from domcon_app.data.reading import limits
from domcon_app.data.reading.formats import open_part, stored_tables
from domcon_app.data.reading.part import Chunk, Expected, Part, Tick
from domcon_app.data.reading.table import Table, joined, table_of
from domcon_app.data.source import ReadOptions

# Titles, blank lines and notes are counted with the rows, so that a count is this far off at most.
SLACK = 0.01


@dataclass(frozen=True)
class Files:
    """The files of one table, opened."""

    parts: tuple[Part, ...]
    expected: Expected
    """What the first of them tells about any other."""

    @classmethod
    def open(cls, files: Sequence[str], options: ReadOptions, expected: Expected) -> "Files":
        if not files:
            raise DomconError("No file is given.")
        chosen = tuple(name for name, kind in options.kinds if kind == "categorical")
        expected = replace(expected, textual=(*expected.textual, *chosen))
        parts = []
        for stored in [one for file in files for one in stored_tables(file, options)]:
            parts.append(first := open_part(stored, options, expected))
            if not expected.columns:
                expected = replace(expected, columns=tuple(first.names), reading=first.options)
        return cls(tuple(parts), expected)

    @property
    def width(self) -> int:
        return len(self.parts[0].header)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """Whole only once every chunk has been read."""
        if len(self.parts) == 1:
            return tuple(self.parts[0].notices)
        names = quoted(part.file for part in self.parts)
        notices = [Notice("files", f"Read {counted(len(self.parts), 'file')} as one: {names}.")]
        for part in self.parts:
            notices += (_naming(part.file, notice) for notice in part.notices)
        return tuple(notices)

    def count(self, enough: int, progress: Progress) -> int:
        """About how many rows there are, counted no further than `enough` in any file."""
        return sum(part.count(enough, progress) if part.count else part.rows for part in self.parts)

    def chunks(self, progress: Progress) -> Iterator[tuple[Part, Iterator[Chunk], Tick]]:
        """Each file with its chunks, which report their progress, and a tick that does so again."""
        total, before = sum(part.rows + 1 for part in self.parts), 0
        for part in self.parts:
            reading = _FileProgress(
                part, stretch(progress, before / total, (before + part.rows + 1) / total)
            )
            before += part.rows + 1
            yield part, reading.chunks(), reading.tick

    def read(self, progress: Progress, held: int = 0, may_be_empty: bool = False) -> Table:
        """All the rows. `held` rows of the same table are in memory already."""
        name, most = self.parts[0].file, limits.most_rows(self.width)
        name += " with the files after it" if len(self.parts) > 1 else ""
        counted_rows = self.count(int(most * (1 + 2 * SLACK)), progress)
        limits.check_rows(name, held + int(counted_rows * (1 - SLACK)), self.width)
        rows = 0

        def within_limit(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
            nonlocal rows
            for chunk in chunks:
                rows += len(chunk)
                limits.check_rows(name, held + rows, self.width)
                yield chunk

        tables = [
            table_of(part, within_limit(chunks), tick, before=rows)
            for part, chunks, tick in self.chunks(progress)
        ]
        table = joined(tables)
        # With a notice, it may be empty only because its lines were set aside.
        return table if may_be_empty and not self.notices else self.noted(table)

    def noted(self, table: Table) -> Table:
        """A table of these files, once they are read, with what was found on the way."""
        if not len(table) and not (table.broken and self.expected.every_line):
            raise DomconError(f"{table.name} is empty: it has a header, but no rows.")
        return replace(table, notices=(*self.notices, *table.notices))


@dataclass
class _FileProgress:
    part: Part
    progress: Progress
    done: float = 0.0

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self.part.chunks():
            self.done = max(self.done, chunk.done)
            self.tick()
            yield chunk

    def tick(self) -> None:
        self.progress(self.done, f"Reading {self.part.file}")


def _naming(file: str, notice: Notice) -> Notice:
    return notice if file in notice.text else replace(notice, text=f"{file}: {notice.text}")
