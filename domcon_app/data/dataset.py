"""A table once it is read."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from domcon_app.common.errors import with_flags
from domcon_app.data.schema import Kind, Schema
from domcon_app.data.source import ReadOptions, Role

TEST_SHARE = 0.3
UNREAD_LINE = "unread_line"
"""The column of an output that holds a broken line as it stood."""


@dataclass(frozen=True)
class Column:
    """A column of the file, whether or not it became a feature."""

    name: str
    kind: Kind
    role: Role


@dataclass(frozen=True)
class Notice:
    """Something the reader did that the user should know."""

    code: str
    text: str
    column: str | None = None
    flags: tuple[str, ...] = ()
    """The command's options that change what was done."""

    @property
    def for_command(self) -> str:
        return with_flags(self.text, self.flags)


@dataclass(frozen=True)
class BrokenLine:
    """A line with too many cells or too few. It has a row's number, but is none of the rows."""

    row: int
    text: str
    fault: str


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    schema: Schema
    rows: np.ndarray
    """Stored column by column, since nearly all work goes a feature at a time."""
    source_rows: np.ndarray
    """Each row's number among its file's data rows, from 1."""
    labels: np.ndarray | None = None
    """Positions in `schema.classes`."""
    is_test: np.ndarray | None = None
    """None until the table is split, unless it came with a test file."""
    columns: tuple[Column, ...] = ()
    ignored: pd.DataFrame | None = None
    """The columns that are no features, row by row as `rows`."""
    notices: tuple[Notice, ...] = ()
    rows_set_aside: int = 0
    options: ReadOptions = ReadOptions()
    """How the file was read, with what was worked out filled in."""
    unread: pd.DataFrame | None = None
    """What stands in the cells that count as missing but are not empty: Infinity, a stray word."""
    copies: tuple[tuple[str, str], ...] = ()
    """Each ignored column that repeats a feature, with that feature. They change together."""
    truth_columns: frozenset[str] = frozenset()
    """The one-hot columns that say True and False in place of 1 and 0."""
    faults: np.ndarray | None = None
    """[row], in a table read by a theory's schema: why it cannot be read, or an empty text."""
    broken_lines: tuple[BrokenLine, ...] = ()
    label_candidates: tuple[str, ...] | None = None
    """The columns that hold classes, if the header leaves the label open. Any label is a guess."""
    file_names: tuple[tuple[str, str], ...] = ()
    """Each column that took a theory's name, with the name that the file gives it."""
    file_spellings: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each feature whose categories took a theory's spelling, with the file's, in order."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def unreadable(self) -> np.ndarray:
        """[row]: it has a cell that is no number, where one must be."""
        return np.zeros(len(self), dtype=bool) if self.faults is None else self.faults != ""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of names and values: the same table in another file format has the same."""
        digest = hashlib.sha256(repr(self.schema.classes).encode())
        for feature, column in zip(self.schema.features, self.rows.T, strict=True):
            digest.update(repr((feature.name, feature.values)).encode())
            digest.update(np.where(np.isnan(column), np.inf, column + 0.0).data)
        if self.labels is not None:
            digest.update(self.labels.astype(np.int32).data)
        return digest.hexdigest()

    def take(self, index: np.ndarray) -> "Dataset":
        """Some of the rows, by positions or by a mask, under the same schema."""
        index = np.arange(len(self))[index]
        # `take` is the quicker, but of a stretch of a larger table it first copies every row.
        whole = self.rows.flags.f_contiguous
        rows = self.rows.T.take(index, axis=1).T if whole else self.rows[index]
        return replace(
            self,
            rows=np.asfortranarray(rows),
            source_rows=self.source_rows[index],
            labels=None if self.labels is None else self.labels[index],
            is_test=None if self.is_test is None else self.is_test[index],
            ignored=None if self.ignored is None else self.ignored.iloc[index],
            unread=None if self.unread is None else self.unread.iloc[index],
            faults=None if self.faults is None else self.faults[index],
            broken_lines=(),
        )

    def split(self, seed: int, share: float = TEST_SHARE) -> "Dataset":
        """Set aside a share of each class for testing, unless the table has its own test rows."""
        if self.is_test is not None:
            return self
        labels = np.zeros(len(self), dtype=int) if self.labels is None else self.labels
        rng = np.random.default_rng(seed)
        is_test = np.zeros(len(self), dtype=bool)
        for label in np.unique(labels):
            members = rng.permutation(np.flatnonzero(labels == label))
            is_test[members[: min(round(share * len(members)), len(members) - 1)]] = True
        return replace(self, is_test=is_test)

    @property
    def train(self) -> "Dataset":
        """The training rows: all of them, in a table that is not split."""
        return self if self.is_test is None else self.take(~self.is_test)

    @property
    def test(self) -> "Dataset":
        return self.take(np.zeros(len(self), bool) if self.is_test is None else self.is_test)
