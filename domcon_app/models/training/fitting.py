"""What the models that scikit-learn fits have in common: a bounded sample, and a way to cancel."""

import threading
import warnings
from concurrent.futures import Future, wait
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset

FEWEST_ROWS = 2000
# A rare class keeps this many of its rows in a sample.
FEWEST_OF_A_CLASS = 20


def sample(data: Dataset, most: int, seed: int) -> tuple[Dataset, tuple[str, ...]]:
    """About `most` rows, class by class, and a notice if that leaves any out."""
    most = max(most, FEWEST_ROWS)
    if len(data) <= most:
        return data, ()
    assert data.labels is not None
    rng, chosen = np.random.default_rng(seed), []
    for label in range(len(data.schema.classes)):
        members = np.flatnonzero(data.labels == label)
        count = max(round(len(members) * most / len(data)), FEWEST_OF_A_CLASS)
        chosen.append(rng.choice(members, min(count, len(members)), replace=False))
    taken = data.take(np.sort(np.concatenate(chosen)))
    return taken, (f"The model was trained on a sample of {len(taken):,} of {len(data):,} rows.",)


def fit(
    estimator: Any,
    inputs: np.ndarray,
    data: Dataset,
    progress: Progress,
    text: str,
    weights: np.ndarray | None = None,
) -> None:
    """Fit on a thread, since scikit-learn cannot be interrupted. On Cancel it is left to end."""
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(estimator.fit(inputs, data.labels, sample_weight=weights))
        except Exception as error:
            outcome.set_exception(error)

    # A filter that stays, because `catch_warnings` is not safe beside other threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    progress(0.0, text)
    thread = threading.Thread(target=work, name="scikit-learn fit", daemon=True)
    thread.start()
    waits = 0
    while not wait([outcome], timeout=0.1).done:
        waits += 1
        progress(waits / (waits + 30), text)
    thread.join()
    outcome.result()
