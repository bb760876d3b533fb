"""Writing small files and reading them back."""

from pathlib import Path

import numpy as np

from domcon_app.data.load import load, load_like
from domcon_app.data.source import ReadOptions, Source

TABLES = Path(__file__).parents[1] / "tables"
CASES = Path(__file__).parent / "cases"
CLEAN = (TABLES / "clean.csv").read_text(encoding="utf-8")
HEADER, *LINES = CLEAN.splitlines()


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))
    return path


def read(*files, test_file=None, **options):
    test_file = test_file and str(test_file)
    return load(Source(tuple(map(str, files)), test_file, ReadOptions(**options)))


def read_like(path, known, **options):
    source = Source((str(path),), options=ReadOptions(**options))
    return load_like(source, known.schema, known.options, [one.name for one in known.columns])


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def with_column(name, cells):
    """The clean table with one more column in front; `cells` are repeated to fill it."""
    rows = (f"{cells[at % len(cells)]},{line}" for at, line in enumerate(LINES))
    return lines([f"{name},{HEADER}", *rows])


def cells(data, name):
    """A feature's cells: texts or numbers, and None for a gap."""
    feature = data.schema[name]
    column = data.rows[:, data.schema.index(name)].tolist()
    return [None if np.isnan(c) else feature.text(c) if feature.categorical else c for c in column]


def said(data):
    return " ".join(notice.text for notice in data.notices)


def roles(data):
    return {column.name: column.role for column in data.columns}
