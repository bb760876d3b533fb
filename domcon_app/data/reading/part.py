"""What every file format gives the reader."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import BrokenLine, Notice
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.names import distinct
from domcon_app.data.source import ReadOptions

Tick = Callable[[], None]
"""Called between steps, so that the job can be cancelled."""


@dataclass(frozen=True)
class Expected:
    """What is known of a file beforehand, from a theory or from the first of several files."""

    columns: tuple[str, ...] = ()
    """In order. They find the header, or stand in for it."""
    label: str | None = None
    textual: tuple[str, ...] = ()
    """The columns whose cells must stay texts, even where they all look like numbers."""
    reading: ReadOptions = ReadOptions()
    """How the earlier file was read. It settles only what this file leaves open."""
    features: tuple[str, ...] = ()
    """The columns of a theory's features."""
    optional: tuple[str, ...] = ()
    """The columns that had gaps. A format that leaves out empty cells may never name them."""
    every_line: bool = False
    """The file is being checked, so a line that does not fit is reported, however many do not."""


@dataclass(frozen=True, eq=False)
class Chunk:
    columns: list[Cells]
    done: float
    """The share of the file that has been read."""
    broken: tuple[BrokenLine, ...] = ()
    """Numbered by their positions in the chunk, where their cells are all empty."""

    def __len__(self) -> int:
        return len(self.columns[0])


@dataclass(frozen=True, eq=False)
class Part:
    """A table in a file, opened but not yet read."""

    file: str
    header: list[str]
    """Empty for a column that has no name."""
    chunks: Callable[[], Iterator[Chunk]]
    rows: int
    """For text, an estimate."""
    options: ReadOptions = ReadOptions()
    notices: list[Notice] = field(default_factory=list)
    """More are added as the chunks are read."""
    categorical: tuple[int, ...] = ()
    """The positions of the columns that the file itself declares to be categories."""
    numeric: tuple[int, ...] = ()
    """Of those that it declares to be numbers."""
    count: Callable[[int, Progress], int] | None = None
    """Where `rows` is an estimate: a close one from the lines, counted no further than asked."""
    told_decimal: bool = False
    """The user chose the decimal mark, so that no column may have another."""
    usual_decimal: str | None = None
    """The mark of an earlier file of the same make, for when this one leaves it open."""
    known: frozenset[str] = frozenset()
    """The `names.key` of each column that holds a theory's feature."""

    @cached_property
    def names(self) -> list[str]:
        return distinct(self.header)
