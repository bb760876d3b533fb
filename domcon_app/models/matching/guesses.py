"""Guessing a model's classes, codes and order of columns, and checking that on training rows."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.model import Model, NeedsCodes, NeedsColumns, labels_of
from domcon_app.models.spelling import plain

# Numbered outputs follow the classes' order unless another order is right this much more often.
CLEAR_GAIN = 0.1
# A guessed order of codes stands if it is this many times as likely as the others are on average.
CODE_ODDS, OTHER_ORDERS = 10.0, 300
MOST_PREDICTIONS, SWAP_ROWS = 150_000, 400


def match_classes(
    model: str, names: list, named: bool, chosen: np.ndarray, sample: Dataset
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each output's position among the table's classes, and a notice if that was a guess."""
    classes = sample.schema.classes
    for spelling in (str, plain):
        places = {spelling(name): place for place, name in enumerate(classes)}
        found = [places.get(spelling(name), -1) for name in names]
        if named and min(found) >= 0 and len({*found}) == len(found):
            return np.array(found), ()
    numbered = not named or not np.isnan(pd.to_numeric(names, "coerce")).any()
    if len(names) != len(classes) or not numbered:
        gives = quoted(names) if named else f"{len(names)} scores"
        raise DomconError(
            f"{model} gives {gives}, but the table has the {len(classes)} classes "
            f"{quoted(classes)}. Choose the label column that the model was trained on."
        )
    agreement = np.zeros((len(names), len(names)))
    np.add.at(agreement, (chosen, labels_of(sample)), 1 / len(sample))
    outputs, positions = linear_sum_assignment(agreement, maximize=True)
    # A model with a low cut-off can be wrong on most rows, and still rank its classes rightly.
    recalls = agreement / np.maximum(agreement.sum(axis=0), 1e-12)
    reordered = (
        agreement[outputs, positions].sum() > agreement.trace() + CLEAR_GAIN
        and recalls[outputs, positions].sum() >= recalls.trace() - 1e-9
    )
    positions = positions if reordered else outputs
    if not reordered and list(map(plain, names)) == list(map(plain, classes)):
        return positions, ()
    why = "as fits the training rows best" if reordered else "in the classes' order"
    return positions, (
        f"The model does not name the table's classes. Its outputs {quoted(names)} are "
        f"taken to mean {quoted([classes[place] for place in positions])}, {why}.",
    )


def check_codes(model: Model, guessed: Sequence[int], sample: Dataset) -> str:
    """A notice that these features' categories count in sorted order, if the labels bear it out."""
    names = sample.schema.names
    if doubtful := [names[at] for at in guessed if not _sorted_codes_fit(model, at, sample)]:
        raise NeedsCodes(
            f"{model.name} takes numbers for the categories of {quoted(doubtful)}, and does not "
            "say which is which. The training rows do not bear out the sorted order.",
            doubtful,
        )
    return (
        f"The model takes numbers for the categories of {quoted(names[at] for at in guessed)}. "
        "They are given as 0, 1, … in sorted order, which the training rows bear out."
    )


def _sorted_codes_fit(model: Model, position: int, sample: Dataset) -> bool:
    count = len(sample.schema.features[position].values)
    present = np.flatnonzero(~np.isnan(sample.rows[:, position]))
    sample = sample.take(present[: max(MOST_PREDICTIONS // max(count, 1), 100)])
    if not len(sample):
        return True
    own, loss = sample.rows[:, position].astype(np.intp), _log_loss(model, sample)
    rows, by_code = sample.rows.copy(), []
    for code in range(count):
        rows[:, position] = code
        by_code.append(loss(rows))
    # Two codes that the model treats alike may change places freely.
    kinds = np.unique(np.round(by_code, 9), axis=0, return_inverse=True)[1].ravel()
    losses = np.array([np.bincount(own, one, count) for one in by_code]).T
    seen, codes, rng = np.unique(own), np.arange(count), np.random.default_rng(0)
    orders = rng.permuted(np.tile(codes, (OTHER_ORDERS, 1)), axis=1)
    orders = orders[(kinds[orders] != kinds)[:, seen].any(axis=1)]
    if not len(orders):
        return True
    odds = np.exp(np.minimum(losses.trace() - losses[codes, orders].sum(axis=1), 50)).mean()
    # Among many categories, some order or other fits a little better by chance.
    beaten = losses.trace() - losses[linear_sum_assignment(losses)].sum()
    return bool(odds < 1 / CODE_ODDS and beaten <= max(count - 4, 0) / 2 + 1e-6)


def check_order(model: Model, sample: Dataset, either_way: bool) -> None:
    """Refuse a model that is clearly right more often with two columns of numbers exchanged.
    With `either_way`, the order of its two classes was a guess too."""
    sample = sample.take(np.arange(min(len(sample), SWAP_ROWS)))
    numeric = np.flatnonzero(~sample.schema.categorical).tolist()
    pairs = np.random.default_rng(0).permutation(list(combinations(numeric[:200], 2)))
    right = model.predict(sample.rows) == sample.labels
    for first, second in pairs[: MOST_PREDICTIONS // len(sample)].tolist():
        rows = sample.rows.copy()
        rows[:, [first, second]] = rows[:, [second, first]]
        try:
            then = model.predict(rows) == sample.labels
        except DomconError:
            continue
        if either_way and len(sample.schema.classes) == 2 and then.mean() < 0.5:
            then = ~then
        won, lost = int((then & ~right).sum()), int((right & ~then).sum())
        # A constant answer can win on a table where one class is rare, and shows nothing.
        informed = _recall(then, sample) > _recall(right, sample) + CLEAR_GAIN / 2
        if won - lost > 4 * np.sqrt(won + lost) and informed:
            names = quoted([sample.schema.names[first], sample.schema.names[second]])
            raise NeedsColumns(
                f"{model.name} does not name its columns, and they are not in the table's order: "
                f"it is right more often with {names} exchanged."
            )


def _recall(right: np.ndarray, sample: Dataset) -> float:
    """The mean over the classes of the share that is right."""
    return float(pd.Series(right).groupby(sample.labels).mean().mean())


def _log_loss(model: Model, sample: Dataset) -> Callable[[np.ndarray], np.ndarray]:
    """For versions of the sample's rows, corrected for class weights that the model had."""
    labels, real = labels_of(sample), model.probabilities(sample.rows)
    shares = np.bincount(labels, minlength=real.shape[1]) / len(sample) + 1e-9
    weights = np.ones(len(shares))

    def corrected(probabilities: np.ndarray) -> np.ndarray:
        softened = probabilities + 0.01
        return softened * weights / (softened @ weights)[:, None]

    for _ in range(20):
        weights *= shares / corrected(real).mean(axis=0)
    return lambda rows: -np.log(corrected(model.probabilities(rows))[np.arange(len(rows)), labels])
