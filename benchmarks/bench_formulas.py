"""The formula search: what it finds in tables with known formulas, what it makes up, and its speed.

The known formulas are those of `laws/laws.csv` in `DOMCON_DATA`.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Figure, seconds
from domcon_app.data.catalogue import CATALOGUE
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions, Source
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.learners import learn
from domcon_app.theory.learners.formulas import find_formulas
from domcon_app.theory.rule import Formula
from tests.theory.learners.planted_formulas import FORMULAS, planted

# Formulas of the catalogue's tables that their columns' descriptions bear out.
TRUE = {
    "flows": {"packets", "bytes"},
    "url": {"longest_words_raw", "ratio_extHyperlinks", "ratio_intMedia"},
}
PLANTED = {
    "1,000 rows": {},
    "2,000 rows, 4.5% exceptions and 5% gaps": {"rows": 2000, "exceptions": 0.045, "gaps": 0.05},
    "60 rows": {"rows": 60},
}
BASELINE_ROWS = 2_000


def known_tables() -> Iterator[tuple[str, Dataset, pd.DataFrame]]:
    folder = Path(os.environ["DOMCON_DATA"], "laws")
    for name, laws in pd.read_csv(folder / "laws.csv").groupby("table", sort=False):
        options = ReadOptions(label=laws["label"].iloc[0])
        yield str(name), load(Source((str(folder / f"{name}.csv.gz"),), None, options)), laws


def run() -> Iterator[Figure]:
    missed, known, shuffled = [], 0, 0
    for name, data, laws in known_tables():
        found = [entry.rule for entry in learn(data).entries if isinstance(entry.rule, Formula)]
        apart = _columns_shuffled(data)
        for column, text in zip(laws["column"], laws["formula"], strict=True):
            formula = parse(f"{column} = {text}", data.schema)
            missed += [column] * (not any(_same(one, formula, apart) for one in found))
        known += len(laws)
        shuffled += len(find_formulas(apart))
        if name == "unsw-nb15":
            yield from _speed(_rows_shuffled(data), list(laws["column"]))
    detail = f"of {known}; not {', '.join(missed)}"
    yield Figure("Known formulas found, each as one rule", known - len(missed), None, 22, detail)
    false = []
    for name in CATALOGUE:
        data = load(Source((name,))).train
        found = find_formulas(_rows_shuffled(data))
        false += [sentence(f, data.schema) for f in found if f.defines not in TRUE.get(name, ())]
        shuffled += len(find_formulas(_columns_shuffled(data)))
    yield Figure("False formulas on the catalogue's tables", len(false), 0, None, "; ".join(false))
    yield Figure("Formulas on all these tables with their columns shuffled", shuffled, 0)
    for title, options in PLANTED.items():
        right = 0
        for seed, text in enumerate(FORMULAS, 1000):
            data = planted(text, seed=seed, **options)
            right += "; ".join(sentence(f, data.schema) for f in find_formulas(data)) == text
        yield Figure(
            f"Planted formulas found to the letter, {title}", right, detail=f"of {len(FORMULAS)}"
        )


def _same(found: Formula, known: object, apart: Dataset) -> bool:
    """They define one column, and agree on rows whose columns were shuffled apart."""
    assert isinstance(known, Formula)
    if found.defines != known.defines or found.operands != known.operands:
        return False
    one, other = (own.right.smooth.on(apart.schema, apart.rows) for own in (found, known))
    return bool(np.allclose(one, other, rtol=1e-9, equal_nan=True))


def _columns_shuffled(data: Dataset) -> Dataset:
    return replace(data, rows=np.random.default_rng(0).permuted(data.rows, axis=0))


def _rows_shuffled(data: Dataset) -> Dataset:
    return data.take(np.random.default_rng(0).permutation(len(data)))


def _speed(data: Dataset, derived: list[str]) -> Iterator[Figure]:
    """gplearn is told which columns to explain. The search tries every one."""
    from gplearn.genetic import SymbolicRegressor

    numeric = [f.name for f in data.schema.features if not f.categorical]
    own = seconds(partial(find_formulas, data), 1, time.process_time) / len(numeric)
    yield Figure("UNSW-NB15: seconds of formula search for each column", own, 0.2)
    cells = pd.DataFrame(data.rows[:BASELINE_ROWS], columns=data.schema.names)[numeric]
    start = time.process_time()
    for name in derived:
        SymbolicRegressor(random_state=0).fit(cells.drop(columns=name).to_numpy(), cells[name])
    theirs = (time.process_time() - start) / len(derived)
    detail = f"{theirs:.1f} s against {own:.3f} s, in CPU time"
    yield Figure("UNSW-NB15: gplearn's time a column, times that", theirs / own, detail=detail)
