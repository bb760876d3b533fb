"""The study's table: reading it, knowing it again, and choosing rows from it."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from domcon_app.adversary.arena import class_index
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import concat, frame_like
from domcon_app.data.load import load
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Role, Source
from domcon_app.study.settings import Absorbed, Study, digest


class DataChanged(DomconError):
    """The study's file is gone, or no longer holds the table that the results came from."""


def identity(table: Dataset) -> str:
    """The fingerprint of a table as read, with its own test rows if it has them."""
    tests = None if table.is_test is None else np.packbits(table.is_test).tobytes()
    kinds = [feature.kind for feature in table.schema.features]
    return digest(table.fingerprint, kinds, tests)


def read_again(study: Study, progress: Progress) -> Dataset:
    if study.source is None:
        raise DomconError("Open a table first.")
    names = ", ".join(study.source.files)
    try:
        table = load(study.source, progress)
    except DomconError as error:
        raise DataChanged(f"The data of this project cannot be read. {error}") from error
    if identity(table) != study.fingerprint:
        raise DataChanged(f"{names} has changed since these results were made.")
    return table


def read_for(options: ReadOptions, schema: Schema) -> ReadOptions:
    """The options, set to read the label and each column's kind as a given theory knows them."""
    plain = [feature for feature in schema.features if not feature.one_hot]
    kinds = {f.name: f.kind for f in plain if f.categorical} | dict(options.kinds)
    roles: dict[str, Role] = {f.name: "feature" for f in plain}
    roles.update(options.roles)
    chosen = options.label is not None or options.no_label or "label" in roles.values()
    label = options.label if chosen else schema.label
    return replace(options, label=label, kinds=tuple(kinds.items()), roles=tuple(roles.items()))


def with_protected(table: Dataset, names: tuple[str, ...] | None) -> Dataset:
    if names is None:
        return table
    features = tuple(replace(f, protected=f.name in names) for f in table.schema.features)
    return replace(table, schema=replace(table.schema, features=features))


def absorbed_from(data: Dataset) -> Absorbed:
    cells = tuple(
        tuple(
            None if np.isnan(cell) else feature.text(cell) if feature.categorical else cell
            for feature, cell in zip(data.schema.features, row, strict=True)
        )
        for row in data.rows.tolist()
    )
    return Absorbed(data.name, data.schema.names, cells)


def learning_rows(table: Dataset, study: Study) -> Dataset:
    """The training rows less those retracted, and then those absorbed."""
    kept = np.ones(len(table), dtype=bool) if table.is_test is None else ~table.is_test
    kept[list(study.retracted)] = False
    rows = table.take(kept)
    plain = tuple(replace(feature, one_hot=()) for feature in table.schema.features)
    for more in study.absorbed:
        frame = pd.DataFrame(more.cells, columns=more.features)
        frame = frame.reindex(columns=table.schema.names)
        rows = concat(replace(rows, labels=None), frame_like(frame, Schema(plain)))
    if not len(rows):
        raise DomconError("Every row is retracted, so there is nothing to learn from.")
    return rows


def attack_sample(table: Dataset, threat: Threat, size: int | None, seed: int) -> np.ndarray:
    """Positions of the test rows to attack, with each class in proportion."""
    if table.labels is None or table.is_test is None:
        raise DomconError("An attack needs a label column. Choose one, then run the audit.")
    wanted = table.is_test.copy()
    if threat.source_class is not None:
        wanted &= table.labels == class_index(table.schema, threat.source_class)
    if threat.target_class is not None:
        wanted &= table.labels != class_index(table.schema, threat.target_class)
    index = np.flatnonzero(wanted)
    if not len(index):
        raise DomconError("There are no test rows to attack: the classes have too few rows.")
    if size is None or size >= len(index):
        return index
    # Even steps through rows sorted by class, and at random within it, keep every class's share.
    shuffled = np.random.default_rng(seed).permutation(index)
    by_class = shuffled[np.argsort(table.labels[shuffled], kind="stable")]
    return np.sort(by_class[((np.arange(size) + 0.5) * len(index) / size).astype(int)])


def file_fingerprint(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DomconError(f"Cannot read {path}: {error.strerror}.") from error


def anchored(source: Source) -> Source:
    """With whole paths, so that a project finds its files from any folder."""

    def whole(name: str) -> str:
        return str(Path(name).absolute()) if Path(name).is_file() else name

    test_file = source.test_file and whole(source.test_file)
    return replace(source, files=tuple(map(whole, source.files)), test_file=test_file)
