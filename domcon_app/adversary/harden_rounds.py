"""The rounds of hardening. Each yields a model, and `harden` chooses among them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof import prove, proves_first
from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.worst import worst_records
from domcon_app.common.progress import Progress, nth, part
from domcon_app.data.dataset import Dataset
from domcon_app.models.cutoff import uncut
from domcon_app.models.encoding import Encoding
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.models.model import Model, ModelSettings, labels_of
from domcon_app.models.network import Network, reencoded
from domcon_app.models.training import mlp
from domcon_app.models.training import trees as tree_models

SEARCH_EFFORT = 0.1

NETWORK_ROUNDS, TURNS_A_ROUND, TURNS_A_SEARCH = 3, 20, 10
ROWS_A_TURN, CELLS_A_TURN = 1000, 100_000
# The searches go on while each breaks this many rows for every one that the climb breaks.
LEAST_SEARCH_YIELD, CHECKED_ROWS = 0.5, 400
# A turn trains on the rows and records of this many last turns, so that none is unlearned.
REMEMBERED_TURNS = 4
STEPS_A_TURN, BATCH = 40, 200
# With only the usual penalty, the records of a small table are learned by heart.
PENALTY_FACTOR = 8

TREE_ROUNDS, FITS_A_ROUND, SEARCHED_ROWS = 3, 2, 2000
# If the last round loses too much clean accuracy, adversarial records are given these weights.
LIGHTER_WEIGHTS = (0.4, 0.15, 0.05)


class Training(NamedTuple):
    arena: Arena
    """The model to start from, on a sample of `data`."""
    attacked: np.ndarray
    """[row of the arena]: the threat attacks it."""
    data: Dataset
    settings: ModelSettings
    with_threshold: Callable[[Model], Model]
    """Gives a model the audit's cut-off."""
    too_costly: Callable[[Model], bool]
    """The model has lost more clean accuracy than `harden.FREE_LOSS`."""


def attack(arena: Arena, effort: float, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are broken, and their records. A short search misses the few attacks that
    still work on hardened trees, which the exact method finds."""
    if proves_first(arena.model):
        # The search goes first: trees that learn from the exact method's records hold up less.
        known = break_rows(arena, part(progress, 0, 0.5), effort, exact_first=False)
        proof = prove(arena, known, progress=part(progress, 0.5, 1))
        return arena.standing & (proof.status == ProofStatus.BROKEN), proof.found
    found = worst_records(arena, part(progress, 0, 0))
    broken = arena.standing & arena.succeeds(found)
    rest = np.flatnonzero(arena.standing & ~broken)
    broken[rest], found[rest] = break_rows(arena.take(rest), progress, effort)
    return broken, found


def network(training: Training, progress: Progress) -> Iterator[Model]:
    """Adversarial training (Madry et al., 2018): half real rows, half their worst records.

    A quick climb makes the records. It cannot keep an equation between features that all move, so
    each round adds what the rule-aware search finds beyond it. With no records to learn from,
    more training would only sharpen the model, and make it easier to fool."""
    arena, attacked, data, settings, with_threshold, _ = training
    rng, model = np.random.default_rng(settings.seed), uncut(arena.model)
    assert model.layers is not None
    inner = mlp.training_encoding(settings, data, model.encoding, part(progress, 0, 0))
    layers = reencoded(model.layers, model.encoding, inner)
    size = int(np.clip(CELLS_A_TURN // len(data.schema), BATCH, ROWS_A_TURN))
    penalty, turns = PENALTY_FACTOR * mlp.penalty_for(data), NETWORK_ROUNDS * TURNS_A_ROUND
    recent: list[tuple[np.ndarray, np.ndarray]] = []
    missed, missed_labels, searching = arena.rows[:0], arena.labels[:0], True
    for turn in range(turns):
        within = nth(progress, turn, turns)
        chosen = rng.choice(len(arena), size)
        some = replace(arena.take(chosen), model=with_threshold(model))
        # An audit's attacks stop at the boundary, and their records would barely move it.
        records, own = some.rows.copy(), np.flatnonzero(attacked[chosen])
        if own.size:
            records[own] = worst_records(some.take(own), part(within, 0, 0.5))
        if searching and own.size and turn % TURNS_A_SEARCH == 0:
            climbed = some.take(own).succeeds(records[own])
            held = replace(some.take(own[~climbed][:CHECKED_ROWS]), seed=turn)
            broken, found = break_rows(held, part(within, 0.5, 0.5), SEARCH_EFFORT)
            missed = np.concatenate([missed, found[broken]])
            missed_labels = np.append(missed_labels, held.labels[broken])
            by_search = broken.sum() / max(len(held), 1) * np.sum(~climbed)
            searching = by_search >= LEAST_SEARCH_YIELD * np.sum(climbed & some.standing[own])
        again = rng.choice(len(missed), min(2 * len(missed), size // 4))
        rows = np.concatenate([some.rows, records, missed[again]])
        labels = np.concatenate([some.labels, some.labels, missed_labels[again]])
        recent = [(rows, labels), *recent][:REMEMBERED_TURNS]
        own_settings = replace(
            settings,
            batch=BATCH,
            epochs=max(1, STEPS_A_TURN * BATCH // (2 * size * len(recent))),
            learning_rate=settings.learning_rate * min(1.0, 2 * (1 - turn / turns)),
            seed=int(rng.integers(2**32)),
        )
        rows, labels = map(np.concatenate, zip(*recent, strict=True))
        layers = mlp.fit(own_settings, inner, rows, labels, penalty, part(within, 0.5, 1), layers)
        model = Network("Hardened MLP", model.encoding, reencoded(layers, inner, model.encoding))
        if (turn + 1) % TURNS_A_ROUND == 0:
            yield model


def trees(training: Training, progress: Progress) -> Iterator[Model]:
    """Attack the last model, grow new trees on the real rows and all records so far, repeat."""
    arena, attacked, data, settings, with_threshold, _ = training
    rng, model = np.random.default_rng(settings.seed), uncut(arena.model)
    name, encoding = f"Hardened {MODEL_KINDS[settings.kind].lower()}", Encoding.fit(data)
    rows, labels, fits = [data.rows], [labels_of(data)], TREE_ROUNDS * FITS_A_ROUND

    def grown(weight: float, progress: Progress) -> Model:
        cells = np.concatenate(rows)
        both = Dataset(data.name, data.schema, cells, np.arange(len(cells)), np.concatenate(labels))
        weights = None if weight == 1 else np.where(both.source_rows < len(data), 1.0, weight)
        return tree_models.train(name, settings, both, encoding, progress, weights)

    for number in range(fits):
        within = nth(progress, number, fits + 1)
        chosen = rng.permutation(np.flatnonzero(attacked))[:SEARCHED_ROWS]
        some = replace(arena.take(chosen), model=with_threshold(model), seed=number)
        broken, found = attack(some, SEARCH_EFFORT, part(within, 0, 0.5))
        rows.append(found[broken])
        labels.append(some.labels[broken])
        model = grown(1.0, part(within, 0.5, 1))
        if (number + 1) % FITS_A_ROUND == 0:
            yield model
    for weight in LIGHTER_WEIGHTS if training.too_costly(model) else ():
        if not training.too_costly(model := grown(weight, part(progress, 1, 1))):
            yield model
            break
