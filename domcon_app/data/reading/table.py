"""A file's chunks joined into columns, and several files joined by their columns' names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import BrokenLine, Notice
from domcon_app.data.reading import spelling
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.names import match
from domcon_app.data.reading.part import Chunk, Part, Tick
from domcon_app.data.source import ReadOptions


@dataclass(frozen=True, eq=False)
class Table:
    """Cells with their numbers read, before any column has a kind or a role."""

    name: str
    columns: dict[str, Cells]
    numbers: np.ndarray
    """Each row's number among the data rows, from 1."""
    header: Mapping[str, str]
    """Each column's name as the file gives it: maybe empty, or the same as another's."""
    options: ReadOptions
    declared: frozenset[str] = frozenset()
    """The columns that the file itself calls categories."""
    notices: tuple[Notice, ...] = ()
    set_aside: int = 0
    is_test: np.ndarray | None = None
    absent: Mapping[str, str] = field(default_factory=dict)
    """For a column that one of several files lacks: that file."""
    numeric: frozenset[str] = frozenset()
    """The columns that the file itself calls numbers."""
    broken: tuple[BrokenLine, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def without(self, dropped: np.ndarray) -> "Table":
        kept = np.flatnonzero(~dropped)
        return replace(
            self,
            columns={name: cells.take(kept) for name, cells in self.columns.items()},
            numbers=self.numbers[kept],
            is_test=None if self.is_test is None else self.is_test[kept],
            set_aside=self.set_aside + len(self) - len(kept),
        )

    def renamed(self, wanted: Mapping[str, str]) -> "Table":
        """`wanted` gives each new name with the column that takes it."""
        names = {name: name for name in self.columns} | {own: new for new, own in wanted.items()}
        return replace(
            self,
            columns={names[own]: cells for own, cells in self.columns.items()},
            header={
                names[own]: given if names[own] == own else names[own]
                for own, given in self.header.items()
            },
            absent={names[own]: file for own, file in self.absent.items()},
            declared=frozenset(names.get(own, own) for own in self.declared),
            numeric=frozenset(names[own] for own in self.numeric),
        )

    def require(self, names: Iterable[str]) -> None:
        if lacking := [name for name in names if name in self.absent]:
            file = self.absent[lacking[0]]
            shown = quoted(name for name in lacking if self.absent[name] == file)
            raise DomconError(
                f"{file} has no column {shown}. Files that are read together need the same "
                "columns. Of a zip archive, choose one file as the sheet.",
                ["--sheet"],
            )


def table_of(part: Part, chunks: Iterable[Chunk], tick: Tick, before: int = 0) -> Table:
    """`before` data rows came before these."""
    pieces: list[list[Cells]] = [[] for _ in part.header]
    broken: list[BrokenLine] = []
    first = rows = before + 1
    for chunk in filter(len, chunks):
        for column, cells in zip(pieces, chunk.columns, strict=True):
            column.append(cells)
        broken += (replace(line, row=rows + line.row) for line in chunk.broken)
        rows += len(chunk)
    columns = {}
    for name in part.names:
        tick()
        # Taken off the list, so that a column is never held twice for long.
        columns[name] = spelling.tidied(Cells.join(pieces.pop(0) or [Cells.empty(0)]), tick)
    columns, mark, notices = spelling.with_numbers(part, columns, tick)
    numeric = frozenset(part.names[position] for position in part.numeric)
    # Where the file declares numbers, zeros in front mean nothing.
    columns |= {n: Cells(columns[n].floats) for n in numeric if not columns[n].is_word.any()}
    table = Table(
        part.file,
        columns,
        np.arange(first, rows),
        dict(zip(part.names, part.header, strict=True)),
        replace(part.options, decimal=mark),
        frozenset(part.names[position] for position in part.categorical),
        tuple(notices),
        numeric=numeric,
        broken=tuple(broken),
    )
    return table.without(np.isin(table.numbers, [one.row for one in broken])) if broken else table


def joined(tables: Sequence[Table], test: Table | None = None) -> Table:
    """One table with the columns of the first."""
    first, every = tables[0], [*tables, *([] if test is None else [test])]
    if len(every) == 1:
        return first
    pieces: dict[str, list[Cells]] = {name: [] for name in first.columns}
    absent = dict(first.absent)
    notices: list[Notice] = []
    for table in every:
        found = match(first.columns, table.columns)
        for name, column in pieces.items():
            column.append(table.columns[found[name]] if name in found else Cells.empty(len(table)))
            if name not in found:
                absent.setdefault(name, table.name)
        notices += table.notices
        unused = [name for name in table.columns if name not in found.values()]
        if extra := [name for name in unused if not table.columns[name].blank]:
            text = f"Left out {quoted(extra)} of {table.name}: {first.name} has no such column."
            notices.append(Notice("extra-columns", text))
    numbers = np.concatenate([table.numbers for table in every])
    return replace(
        first,
        columns={name: Cells.join(column) for name, column in pieces.items()},
        numbers=numbers,
        notices=tuple(dict.fromkeys(notices)),
        set_aside=sum(table.set_aside for table in every),
        is_test=None if test is None else np.arange(len(numbers)) >= len(numbers) - len(test),
        absent=absent,
        broken=tuple(line for table in every for line in table.broken),
    )
