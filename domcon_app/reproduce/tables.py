"""What a reproduction hands back to be printed."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ResultTable:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


@dataclass(frozen=True)
class Reproduction:
    tables: tuple[ResultTable, ...]
    files: tuple[Path, ...] = ()
