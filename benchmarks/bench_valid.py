"""How many adversarial records break a known formula that their real row keeps.

The formulas are those of `laws/laws.csv` in `DOMCON_DATA`. They are evaluated here with pandas on
the exported records, so the product's own arithmetic has no say. The theory is the learned one;
only a formula with a variable power, which is not searched for, is written in.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Figure
from domcon_app import Limit, Threat, audit, learn, with_rules

MOST_ROWS, ATTACKED = 20_000, 200
# A column that gives the label away.
LEFT_OUT = ["attack_cat"]
PADDING = Threat(
    tuple(Limit(name, "up") for name in ("dur", "spkts", "sbytes")),
    source_class="1",
    others="fixed",
)
# Columns that were worked out in single precision are this far off.
SINGLE = 1e-6


def run() -> Iterator[Figure]:
    folder = Path(os.environ["DOMCON_DATA"], "laws")
    for name, laws in pd.read_csv(folder / "laws.csv").groupby("table", sort=False):
        frame = pd.read_csv(next(folder.glob(f"{name}.*"))).drop(columns=LEFT_OUT, errors="ignore")
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).reset_index(drop=True)
        label, formulas = (
            laws["label"].iloc[0],
            dict(zip(laws["column"], laws["formula"], strict=True)),
        )
        written = [f"{column} = {text}" for column, text in formulas.items() if "^" in text]
        theory = with_rules(learn(frame, label=label), accept=written)
        threats = {"": Threat()} | ({", padding": PADDING} if "sbytes" in frame else {})
        for remark, threat in threats.items():
            found = audit(
                frame, label=label, theory=theory, threat=threat, rows=ATTACKED, remedies=False
            ).adversarial
            real = frame.iloc[found["source_row"] - 1].reset_index(drop=True)
            breaks = {
                column: (_off(real, column, text, frame) <= 1)
                & (_off(found, column, text, frame) > 1)
                for column, text in formulas.items()
            }
            broken = np.any(list(breaks.values()), axis=0)
            which = "".join(f"; {name} {rows.sum()}" for name, rows in breaks.items() if rows.any())
            yield Figure(
                f"{name}{remark}: records that break a known formula, %",
                100 * broken.mean(),
                at_most=1,
                detail=f"{broken.sum()} of {len(broken)}{which}",
            )


def _off(rows: pd.DataFrame, column: str, formula: str, table: pd.DataFrame) -> np.ndarray:
    """[row]: how far the column is from its formula, in units of what rounding explains."""
    names = [name for name in table if name in formula.translate(_SPACES).split()]
    inputs, formula = rows[names].astype(float), formula.replace("^", "**")
    exact = inputs.eval(formula)
    room = _step(table[column]) / 2 + SINGLE * exact.abs()
    for name in names:
        if (step := _step(table[name])) < 1:
            moved = (inputs.assign(**{name: inputs[name] + way * step / 2}) for way in (-1, 1))
            room += np.fmax(*((one.eval(formula) - exact).abs() for one in moved))
    return ((rows[column].astype(float) - exact).abs() / (room * 1.001)).to_numpy()


_SPACES = str.maketrans("()+-*/^", " " * 7)


def _step(column: pd.Series) -> float:
    """The unit of the last decimal that the column records."""
    values = column.dropna()
    return next((10.0**-d for d in range(12) if (values.round(d) == values).all()), 1e-12)
