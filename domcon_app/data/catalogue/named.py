"""Loading a data set of the catalogue."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, nth, part
from domcon_app.data.catalogue import CATALOGUE, fetch, listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import cells_of
from domcon_app.data.reading.build import build
from domcon_app.data.reading.table import joined
from domcon_app.data.source import Source

# `name:train` and `name:test` are the same rows for everyone.
SPLIT_SEED = 0


def files_of(name: str) -> tuple[Path, ...]:
    """Those that are on this machine."""
    return tuple(filter(None, (fetch.find(name, remote) for remote in CATALOGUE[name].files)))


def load_named(source: Source, progress: Progress) -> Dataset:
    name, half = listed(source.files) or ("", "")
    listing, options, message = CATALOGUE[name], source.options, f"Reading {name}"
    if source.test_file is not None:
        raise DomconError(f"A test file goes with files of your own, not with the data set {name}.")
    progress(0.0, message)
    frames = [] if listing.files else [listing.prepare()]
    for at, remote in enumerate(listing.files):
        own = nth(part(progress, 0, 0.8), at, len(listing.files))
        path = fetch.find(name, remote) or fetch.download(name, remote, own)
        frames.append(listing.prepare(path))
        own(1.0, message)
    # Whether a column is a category is the listing's to say, not its pandas type's.
    first, *test = (
        replace(cells_of(f, options, source.files[0]), declared=frozenset(listing.categories))
        for f in frames
    )
    table = joined([first], *test)
    label = list(table.columns)[-1]
    chosen = (
        options.label
        or "label" in dict(options.roles).values()
        or label in (*options.features, *dict(options.roles))
    )
    if not chosen:
        options = replace(options, label=label)
    data = build(table, options, lambda: progress(0.9, message), curated=True)
    features = tuple(
        replace(f, protected=f.name in listing.protected) for f in data.schema.features
    )
    schema = replace(data.schema, features=features)
    data = replace(data, schema=schema, notices=(*listing.notices, *data.notices))
    if not half:
        return data
    data = data.split(SPLIT_SEED)
    data = data.train if half == "train" else data.test
    return replace(data, is_test=None, source_rows=np.arange(1, len(data) + 1))
