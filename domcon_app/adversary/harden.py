"""Adversarial training (Madry et al., 2018) on records that keep the threat and the theory."""

from dataclasses import replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.threat import Threat
from domcon_app.adversary.worst import worst_records
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models import mlp
from domcon_app.models.model import Model, ModelSettings
from domcon_app.models.network import Network, reencoded
from domcon_app.theory.theory import Theory

ROUNDS, ROWS_A_ROUND, CELLS_A_ROUND = 60, 1000, 100_000
# A round trains on the rows and records of this many last rounds, so that old holes stay shut.
REMEMBERED = 4
STEPS_A_ROUND, BATCH = 40, 200
MOST_ROWS = 20_000
# With only the usual penalty, the records of a small table are learned by heart.
PENALTY_FACTOR = 8


def harden(
    model: Model,
    theory: Theory,
    threat: Threat,
    train: Dataset,
    settings: ModelSettings,
    progress: Progress = quiet,
) -> Network:
    """Train the MLP on: half on real rows, half on the worst valid records that they can reach."""
    if not isinstance(model, Network) or settings.kind != "mlp":
        raise DomconError(
            f"Only an MLP that was trained here can be hardened, not {model.name}. "
            "Choose the MLP as the model."
        )

    def report(done: float, message: str = "") -> None:
        progress(done, "Hardening the MLP")

    report(0.0)
    rng = np.random.default_rng(settings.seed)
    sample = train.take(rng.permutation(len(train))[:MOST_ROWS])
    starting = part(report, 0, 0)
    arena = Arena.of(model, theory, threat, train, sample, settings.seed, starting)
    inner = mlp.training_encoding(settings, train, model.encoding, starting)
    layers = reencoded(model.layers, model.encoding, inner)
    size = int(np.clip(CELLS_A_ROUND // len(train.schema), BATCH, ROWS_A_ROUND))
    penalty = PENALTY_FACTOR * mlp.penalty_for(train)
    rows: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    for number in range(ROUNDS):
        within = part(report, number / ROUNDS, (number + 1) / ROUNDS)
        some = replace(arena.take(rng.choice(len(arena), size)), model=model)
        # An audit's attacks stop at the boundary, and their records would barely move it.
        records = worst_records(some, part(within, 0, 0.5))
        if threat.source_class is not None:
            spared = some.labels != train.schema.classes.index(threat.source_class)
            records[spared] = some.rows[spared]
        rows = [some.rows, records, *rows][: 2 * REMEMBERED]
        labels = [some.labels, some.labels, *labels][: 2 * REMEMBERED]
        own = replace(
            settings,
            batch=BATCH,
            epochs=max(1, STEPS_A_ROUND * BATCH // (size * len(rows))),
            learning_rate=settings.learning_rate * min(1.0, 2 * (1 - number / ROUNDS)),
            seed=int(rng.integers(2**32)),
        )
        lesson = np.concatenate(rows), np.concatenate(labels), penalty
        layers = mlp.fit(own, inner, *lesson, part(within, 0.5, 1), layers)
        model = Network("Hardened MLP", model.encoding, reencoded(layers, inner, model.encoding))
    return model
