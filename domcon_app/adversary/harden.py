"""Adversarial training (Madry et al., 2018) on records that keep the threat and the theory."""

from dataclasses import replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.gradients import cross_entropy, gains, slopes
from domcon_app.adversary.attacks.steps import most_useful, step_lengths, towards
from domcon_app.adversary.models import mlp
from domcon_app.adversary.models.model import Model, ModelSettings
from domcon_app.adversary.models.network import Network
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.reach import changed
from domcon_app.theory.theory import Theory

ROUNDS, ROWS_A_ROUND, CELLS_A_ROUND = 60, 1000, 100_000
# A round trains on the rows and records of this many last rounds, so that old holes stay shut.
REMEMBERED = 4
STEPS_A_ROUND, BATCH = 40, 200
# The length of each step of the attack, as a share of a feature's reach.
STRIDES = (1.0, 1.0, 0.5, 0.25)
MOST_ROWS = 20_000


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
    arena = Arena.of(model, theory, threat, train, sample, settings.seed)
    size = int(np.clip(CELLS_A_ROUND // len(train.schema), BATCH, ROWS_A_ROUND))
    rows: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    for number in range(ROUNDS):
        within = part(report, number / ROUNDS, (number + 1) / ROUNDS)
        some = replace(arena.take(rng.choice(len(arena), size)), model=model)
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
        lesson = np.concatenate(rows), np.concatenate(labels), mlp.penalty_for(train)
        layers = mlp.fit(own, model.encoding, *lesson, part(within, 0.5, 1), model.layers)
        model = Network("Hardened MLP", model.encoding, layers)
    return model


def worst_records(arena: Arena, progress: Progress = quiet) -> np.ndarray:
    """For each row, a valid record within reach with a high loss, or else the row itself.

    An audit's attacks stop at the boundary, and training on their records would barely move it.
    """
    records, best = np.array(arena.rows), gains(arena, arena.rows, cross_entropy)
    worst = records.copy()
    for number, stride in enumerate(STRIDES):
        progress(number / len(STRIDES), "")
        slope = slopes(arena, records, cross_entropy)
        moved = towards(records, slope.end, step_lengths(arena, None, stride))
        moved = arena.reach.snap(np.where(most_useful(arena.reach, slope.worth), moved, arena.rows))
        records = _taken_back(arena, moved, slope.worth)
        loss = gains(arena, records, cross_entropy)
        better = loss > best
        worst[better], best[better] = records[better], loss[better]
    return worst


def _taken_back(arena: Arena, records: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Undo changes until no rule is broken: in each broken rule, the one of least worth."""
    grid, open_ = arena.grid, np.arange(len(records))
    mentions = np.zeros((len(grid.rules), len(arena.schema)), dtype=bool)
    for number, rule in enumerate(grid.rules):
        mentions[number, list(map(arena.schema.index, rule.features))] = True
    while (open_ := open_[~grid.valid(records[open_])]).size:
        rows, rules = np.nonzero(grid.broken(records[open_]))
        costs = np.where(changed(arena.rows[open_], records[open_]), worth[open_], np.inf)
        costs = np.where(mentions[rules], costs[rows], np.inf)
        rows, features = open_[rows], costs.argmin(axis=1)
        records[rows, features] = arena.rows[rows, features]
        # A rule that no change broke rejects the row itself, which is then sent as it is.
        stuck = rows[np.isinf(costs.min(axis=1))]
        records[stuck], open_ = arena.rows[stuck], np.setdiff1d(open_, stuck)
    return records
