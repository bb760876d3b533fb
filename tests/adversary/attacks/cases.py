"""Trained models on a small table of mixed kinds, with gaps, a constant column and rules."""

from functools import cache

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.threat import Threat
from domcon_app.data.schema import BOTTOM, Edge
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.theory.rule import Box, Categories, Numbers, Relation, Term
from domcon_app.theory.theory import Entry, Theory
from tests.build import table

UNLIMITED = Threat(share=None, max_categories=None, class_bounds=False)
RULES = (
    Relation((Term(("lost",)), Term(("sent",), -1)), "<="),
    Box((Categories("protocol", ("udp",)), Categories("state", ("reset",)))),
    Box((Categories("protocol", ("icmp",)), Numbers("sent", ((BOTTOM, Edge(20, False)),)))),
)


@cache
def traffic(classes=2):
    """Training rows, rows to attack, and a theory that they all obey."""
    rng, count = np.random.default_rng(classes), 424
    protocol = rng.choice(["icmp", "tcp", "udp"], count)
    state = np.where(protocol == "udp", "open", rng.choice(["closed", "open", "reset"], count))
    sent = rng.integers(np.where(protocol == "icmp", 20, 0), 60)
    lost, rate, delay = rng.integers(0, sent + 1), rng.random(count), rng.gamma(2.0, 0.1, count)
    risk = lost / 20 - sent / 40 + rate + delay + 0.4 * (protocol == "tcp")
    risk += rng.normal(0, 0.1, count)
    columns = {
        "sent": sent,
        "protocol": protocol.tolist(),
        "lost": lost,
        "rate": np.where(np.arange(count) % 9 == 0, np.nan, rate.round(2)),
        # Finer than the column is taken to be recorded, so that any rounding shows.
        "delay": delay,
        "version": np.full(count, 4),
        "state": [None if row % 7 == 0 else one for row, one in enumerate(state.tolist())],
    }
    data = table(columns, np.digitize(risk, np.quantile(risk, np.arange(1, classes) / classes)))
    theory = Theory(data.schema, tuple(map(Entry, RULES)))
    return data.take(np.arange(24, count)), data.take(np.arange(24)), theory


@cache
def trained(kind="mlp", classes=2):
    settings = ModelSettings(kind, hidden=(16, 8), epochs=12, learning_rate=0.02)
    return make_model(settings, traffic(classes)[0])


def arena_of(kind="mlp", classes=2, threat=Threat(share=0.3)):
    train, attacked, theory = traffic(classes)
    return Arena.of(trained(kind, classes), theory, threat, train, attacked)


@cache
def measurements(kind="mlp", classes=2):
    """A model, training rows and rows to attack, on finely recorded numbers from 0 to 1."""
    rng = np.random.default_rng(0)
    numbers = np.vstack([rng.random((400, 5)), np.zeros(5), np.ones(5)])
    scores = (numbers - 0.5) @ rng.normal(size=(5, classes)) + 0.2 * numbers[:, :classes] ** 2
    data = table(dict(zip("abcde", numbers.T, strict=True)), scores.argmax(axis=1))
    settings = ModelSettings(kind, hidden=(16,), epochs=10, learning_rate=0.02)
    return make_model(settings, data), data, data.take(np.arange(40))


def numeric_arena(kind, classes, threat):
    model, train, attacked = measurements(kind, classes)
    return Arena.of(model, Theory(train.schema, ()), threat, train, attacked)


def right(arena):
    return arena.model.predict(arena.rows) == arena.labels


def won(arena, records):
    return right(arena) & arena.fooled(arena.model.predict(records))
