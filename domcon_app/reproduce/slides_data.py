"""The five tables and three models of He (2023), prepared as the slides prepare them."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import train_test_split

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import select
from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions, Source
from domcon_app.models.encoding import Encoding
from domcon_app.models.kinds import make_model
from domcon_app.models.model import Model, ModelSettings

BATCH = 64
MODELS = {
    "LR": ModelSettings("lr"),
    "SVM": ModelSettings("svm"),
    "MLP": ModelSettings(
        "mlp", hidden=(24, 12, 12, 12, 12), epochs=20, batch=BATCH, learning_rate=1e-3
    ),
}


@dataclass(frozen=True)
class SlidesTable:
    source: str
    accuracy: tuple[float, float, float]
    """The slides' figures, in the order of `MODELS`."""
    dropped: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()


TABLES = {
    "Adult": SlidesTable(
        "adult:train", (0.8524, 0.8532, 0.8521), dropped=("fnlwgt", "education-num")
    ),
    "German": SlidesTable(
        "german",
        (0.8125, 0.8125, 0.7969),
        categories=("credits_this_bank", "people_under_maintenance"),
    ),
    "COMPAS": SlidesTable("compas", (0.7933, 0.7976, 0.8089)),
    "Diabetes": SlidesTable("diabetes", (0.7578, 0.7578, 0.7266)),
    "Breast Cancer": SlidesTable("breast-cancer", (0.9844, 0.9844, 0.9688)),
}


@dataclass(frozen=True, eq=False)
class Prepared:
    train: Dataset
    test: Dataset
    """In shuffled order, so that its first rows are a fair sample."""
    models: dict[str, Model]

    @property
    def accuracy(self) -> tuple[float, ...]:
        rows, labels = self.test.rows, self.test.labels
        return tuple(float((one.predict(rows) == labels).mean()) for one in self.models.values())


def prepare(table: SlidesTable, progress: Progress = quiet) -> Prepared:
    options = ReadOptions(kinds=tuple((name, "categorical") for name in table.categories))
    data = load(Source((table.source,), options=options), part(progress, 0.0, 0.1))
    data = _filled(select(data, [name for name in data.schema.names if name not in table.dropped]))
    first, second = train_test_split(np.arange(len(data)), test_size=0.2, random_state=42)
    train, test = data.take(first), data.take(second[: len(second) // BATCH * BATCH])
    # The slides scale by all rows, test rows included.
    encoding, cuts = Encoding.fit(data), (0.1, 0.2, 0.3, 1.0)
    models = {
        name: make_model(settings, train, part(progress, *cuts[number : number + 2]), encoding)
        for number, (name, settings) in enumerate(MODELS.items())
    }
    return Prepared(train, test, models)


def _filled(data: Dataset) -> Dataset:
    """Each gap takes its column's most common value."""
    rows = data.rows.copy(order="F")
    for column in rows.T:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        column[np.isnan(column)] = values[counts.argmax()]
    features = tuple(replace(feature, has_missing=False) for feature in data.schema.features)
    return replace(data, rows=rows, schema=replace(data.schema, features=features), is_test=None)
