"""The rule-aware attack beside the others under one threat, and its speed."""

from collections.abc import Iterator

import numpy as np
import torch
from art.attacks.evasion import ProjectedGradientDescent
from art.estimators.classification import PyTorchClassifier

from benchmarks.measure import Figure, seconds
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.projector import EFFORT
from domcon_app.data.source import Source
from domcon_app.models.relu_net import ReluNet
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.presets import paper_preset
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.solve.nearest import repair

ART_STEPS = 10


def run() -> Iterator[Figure]:
    study, source = paper_preset(Study(), Source(("phishing",)))
    assert source is not None
    paper = _arena(study, source)
    time = seconds(lambda: run_attack("aware", paper))
    yield Figure(
        "aware on Phishing's paper model, rows a second",
        len(paper) / time,
        at_least=500,
        detail=f"{len(paper):,} rows in {time:.2f} s",
    )
    for name in ("phishing", "nsl-kdd", "adult", "url"):
        yield _lead(name, _arena(Study(), Source((name,))))


def _arena(study: Study, source: Source) -> Arena:
    work = open_table(Workspace().of(study), source)
    work.run(stages.LEARNED, stages.MODEL)
    return stages.contest(work)[0]


def _lead(name: str, arena: Arena) -> Figure:
    attacks = ("aware", "pgd", "csp", "capgd")
    broken = {attack: run_attack(attack, arena).broken for attack in attacks}
    broken["ART's PGD, repaired"] = _art_then_repair(arena)
    aware, *others = broken.values()
    counts = ", ".join(f"{attack} {rows.sum()}" for attack, rows in broken.items())
    return Figure(
        f"{name}: rows that aware breaks beyond the best other attack",
        int(aware.sum() - max(rows.sum() for rows in others)),
        at_least=0,
        detail=f"{counts}; only by others {(np.any(others, axis=0) & ~aware).sum()}",
    )


def _art_then_repair(arena: Arena) -> np.ndarray:
    """[row]: broken. Each input has its own budget, which is the row's reach."""
    model, reach, encoding = arena.model, arena.reach, arena.model.encoding
    assert model.layers is not None
    inputs, low, high = (encoding.encode(rows) for rows in (arena.rows, reach.low, reach.high))
    budget = np.maximum(high - inputs, inputs - low)
    for position, allowed in reach.allowed.items():
        budget[:, encoding.block(position)] = allowed
    budget = np.maximum(budget, 1e-12).astype(np.float32)
    classes = len(arena.schema.classes)
    classifier = PyTorchClassifier(
        ReluNet(model.layers).float(), torch.nn.CrossEntropyLoss(), (encoding.width,), classes
    )
    attack = ProjectedGradientDescent(
        classifier,
        eps=budget,
        eps_step=budget / 4,
        max_iter=ART_STEPS,
        batch_size=len(arena),
        verbose=False,
    )
    moved = attack.generate(inputs.astype(np.float32), np.eye(classes)[arena.labels])
    records = reach.snap(encoding.decode(moved.astype(float)))
    repaired = repair(arena.grid, records, reach, effort=EFFORT).records
    return (model.predict(arena.rows) == arena.labels) & arena.succeeds(repaired)
