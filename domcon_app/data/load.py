"""Opening a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.catalogue import CATALOGUE, fetch, listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import from_frame
from domcon_app.data.source import Source


def load(source: Source, progress: Progress = quiet) -> Dataset:
    if not (found := listed(source.files)):
        return from_frame(pd.read_csv(source.files[0]), source.options, source.files[0])
    name, part = found
    listing = CATALOGUE[name]
    paths = [fetch.find(name, one) or fetch.download(name, one, progress) for one in listing.files]
    frames = [listing.prepare(path) for path in paths] or [listing.prepare()]
    kinds = (*((own, "categorical") for own in listing.categories), *source.options.kinds)
    data = from_frame(pd.concat(frames), replace(source.options, kinds=kinds), source.files[0])
    features = tuple(
        replace(f, protected=f.name in listing.protected) for f in data.schema.features
    )
    data = replace(data, schema=replace(data.schema, features=features))
    if len(frames) > 1:
        numbers = np.concatenate([np.arange(1, len(frame) + 1) for frame in frames])
        data = replace(data, source_rows=numbers, is_test=np.arange(len(data)) >= len(frames[0]))
    return replace(getattr(data.split(0), part), is_test=None) if part else data
