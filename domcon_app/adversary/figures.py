"""The figures that each field quotes beside accuracy: AUC, detection rates and exposure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from domcon_app.adversary.arena import Arena
from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.models.model import Model

# Where the threat and the model do not say which of two classes raises no alarm, its name does.
HARMLESS = {"0", "false", "no", "normal", "benign", "legitimate", "good", "negative", "ham"}


@dataclass(frozen=True)
class Detection:
    """An alarm is any answer but the class `harmless`."""

    harmless: str
    before: float
    """The share of the attacked rows of other classes that raise an alarm."""
    under_attack: float
    false_alarms: float | None
    """The share of the harmless test rows that raise one; None if there are none."""


@dataclass(frozen=True)
class Exposure:
    """Sums of a column of amounts, as the real rows hold them."""

    column: str
    total: float
    """Over the attacked rows."""
    before: float
    """Over those that are lost with no attack."""
    under_attack: float


def area_under_curve(model: Model, rows: np.ndarray, labels: np.ndarray) -> float | None:
    """The area under the ROC curve. With several classes, the mean of each against the rest."""
    present = np.unique(labels)
    if len(present) < 2:
        return None
    if len(model.encoding.schema.classes) == 2:
        scores = model.scores(rows)
        return _area(scores[:, 1] - scores[:, 0], labels == 1)
    shares = model.probabilities(rows)
    return float(np.mean([_area(shares[:, one], labels == one) for one in present]))


def _area(scores: np.ndarray, positive: np.ndarray) -> float:
    """Mann and Whitney's U, as a share of the pairs. Tied scores count half."""
    own, others = scores[positive], np.sort(scores[~positive])
    below = others.searchsorted(own, "left") + others.searchsorted(own, "right")
    return float(below.mean() / 2 / len(others))


def detection(
    arena: Arena, robust: np.ndarray, confusion: tuple[tuple[int, ...], ...]
) -> Detection | None:
    """None where no one class is what the attacker's rows would pass for."""
    harmless = _harmless(arena)
    if harmless is None or not (hostile := arena.labels != harmless).any():
        return None
    answers = confusion[harmless] if confusion else ()
    return Detection(
        arena.schema.classes[harmless],
        float(arena.standing[hostile].mean()),
        float(robust[hostile].mean()),
        1 - answers[harmless] / sum(answers) if any(answers) else None,
    )


def _harmless(arena: Arena) -> int | None:
    classes = arena.schema.classes
    if arena.target is not None or len(classes) != 2:
        return arena.target
    if len(attacked := np.unique(arena.labels)) == 1:
        return 1 - int(attacked[0])
    named = [at for at, name in enumerate(classes) if name.lower() in HARMLESS]
    return named[0] if len(named) == 1 else None


def amounts_in(data: Dataset, column: str) -> np.ndarray:
    """[row], from a feature or a column that is set aside. A gap counts as nothing."""
    if column in data.schema:
        feature, values = data.schema[column], data.rows[:, data.schema.index(column)]
        cells = pd.Series([*map(feature.text, values)] if feature.categorical else values)
    elif data.ignored is not None and column in data.ignored:
        cells = data.ignored[column]
    else:
        raise DomconError(f'There is no column "{column}" to take the amounts from.')
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if (np.isnan(numbers) & (cells.astype("string").fillna("").str.strip() != "")).any():
        raise DomconError(f'"{column}" cannot be the amounts: not all its cells are numbers.')
    return np.where(np.isfinite(numbers), numbers, 0.0)


def exposure(column: str, attacked: Dataset, standing: np.ndarray, robust: np.ndarray) -> Exposure:
    amounts = amounts_in(attacked, column)
    sums = amounts.sum(), amounts[~standing].sum(), amounts[~robust].sum()
    return Exposure(column, *map(float, sums))
