"""The study's table: reading it, knowing it again, and choosing rows from it."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors, is_file
from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.frames import concat, frame_like
from domcon_app.data.load import load
from domcon_app.data.schema import Schema
from domcon_app.data.source import Source
from domcon_app.study.settings import Absorbed, Study, digest


class DataChanged(DomconError):
    """The study's file is gone, or no longer holds the table that the results came from."""


class NeedsTestRows(DomconError):
    """The user's model may have been trained on the very rows that would be attacked."""


def require_test_rows(study: Study) -> None:
    if study.model_fingerprint and not study.held_out:
        raise NeedsTestRows(
            "Your own model needs test rows that it was not trained on, or its figures would"
            " flatter it. Give those rows as the test table. If it has seen none of this table,"
            " give the table itself.",
            ["--test"],
        )


def split(table: Dataset, seed: int) -> Dataset:
    """With test rows. Of a test table that repeats the training rows, the user is told."""
    if table.is_test is None:
        return table.split(seed)
    if not _repeated(table, table.is_test):
        return table
    text = (
        "Every test row is among the training rows too. The figures hold only if the model was"
        " not trained on them; one that domcon trains is. Leave them out of the data."
    )
    return replace(table, notices=(*table.notices, Notice("files", text)))


def require_apart(table: Dataset) -> None:
    """Refuse test rows that take in the whole training table."""
    assert table.is_test is not None
    if _repeated(table, ~table.is_test):
        raise NeedsTestRows(
            "The test table holds every training row, so its figures would flatter the model."
            " Give only the rows that the model was not trained on.",
            ["--test"],
        )


def _repeated(table: Dataset, part: np.ndarray) -> bool:
    """Each row of this part is in the rest, though its rows seldom repeat one another."""
    if not 20 <= part.sum() <= (~part).sum():
        return False
    hashes = pd.util.hash_pandas_object(pd.DataFrame(table.rows, copy=False), index=False)
    own = hashes[part]
    return bool(own.isin(hashes[~part]).all() and own.duplicated(keep=False).mean() < 0.5)


def read(source: Source, progress: Progress) -> Dataset:
    """A table that is named as its own test file is read once, to be split as usual."""
    files = {Path(file).expanduser().resolve() for file in source.files}
    if source.test_file is not None and Path(source.test_file).expanduser().resolve() in files:
        if len(files) > 1:
            raise DomconError(
                f"{source.test_file} is given both among the data files and as the test table."
                " Leave it out of the data files."
            )
        source = replace(source, test_file=None)
    return load(source, progress)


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
        table = read(study.source, progress)
    except DomconError as error:
        raise DataChanged(f"The data of this project cannot be read. {error}") from error
    if identity(table) != study.fingerprint:
        raise DataChanged(f"{names} has changed since these results were made.")
    return table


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
    labels = () if data.labels is None else data.labels
    classes = tuple(data.schema.classes[label] for label in labels)
    return Absorbed(data.name, data.schema.names, cells, classes)


def learning_rows(table: Dataset, study: Study) -> Dataset:
    """The training rows less those retracted, and then those absorbed."""
    kept = np.ones(len(table), dtype=bool) if table.is_test is None else ~table.is_test
    kept[list(study.retracted)] = False
    rows = table.take(kept)
    plain = tuple(replace(feature, one_hot=()) for feature in table.schema.features)
    for more in study.absorbed:
        frame = pd.DataFrame(more.cells, columns=more.features)
        frame = frame.reindex(columns=table.schema.names)
        new, known = frame_like(frame, Schema(plain)), table.schema.classes
        if more.classes and set(more.classes) <= set(known):
            labels = np.array([known.index(name) for name in more.classes])
            new = replace(new, schema=replace(new.schema, classes=known), labels=labels)
        rows = concat(rows, new)
    if not len(rows):
        raise DomconError("Every row is retracted, so there is nothing to learn from.")
    return rows


def attack_sample(table: Dataset, threat: Threat, size: int | None, seed: int) -> np.ndarray:
    """Positions of the test rows to attack, with each class in proportion."""
    if table.labels is None or table.is_test is None:
        raise DomconError("An attack needs a label column. Choose one, then run the audit.")
    index = np.flatnonzero(table.is_test & threat.attacks(table.schema, table.labels))
    if not len(index):
        raise DomconError("There are no test rows to attack: the classes have too few rows.")
    if size is None or size >= len(index):
        return index
    # Even steps through rows sorted by class, and at random within it, keep every class's share.
    shuffled = np.random.default_rng(seed).permutation(index)
    by_class = shuffled[np.argsort(table.labels[shuffled], kind="stable")]
    return np.sort(by_class[((np.arange(size) + 0.5) * len(index) / size).astype(int)])


def file_fingerprint(path: str | Path) -> str:
    with file_errors("read", path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def anchored(source: Source) -> Source:
    """With whole paths, so that a project finds its files from any folder."""
    return with_paths(source, lambda name: str(Path(name).absolute()) if is_file(name) else name)


def with_paths(source: Source, path_of: Callable[[str], str]) -> Source:
    test_file = source.test_file and path_of(source.test_file)
    return replace(source, files=tuple(map(path_of, source.files)), test_file=test_file)
