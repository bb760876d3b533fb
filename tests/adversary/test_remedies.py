from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.remedies import find_remedies, verified
from domcon_app.adversary.search import break_rows
from domcon_app.models.cutoff import with_cutoff
from domcon_app.theory.language import parse
from domcon_app.theory.verdicts import Ruling, apply_rulings
from tests.adversary.test_recipes import THREAT, Detector, contest

# The first stops padded scans until they change their port too. The last costs too many rows.
HABITS = "if port = a then mean <= 150", "if mean >= 150 then time >= 3.5", "mean <= 200"


class Stricter(Detector):
    def scores(self, rows):
        return super().scores(rows) - [2, 0]


@pytest.fixture(scope="module")
def case():
    limits = (*THREAT.limits[::2], replace(THREAT.limits[1], change=3.2))
    threat = replace(THREAT, limits=limits)
    arena, attacked, broken, records = contest(threat, HABITS)
    harder = Stricter(arena.train)
    found = find_remedies(arena, threat, attacked, arena.train, broken, records, lambda _: harder)
    return arena, threat, attacked, broken, found


def test_each_kind_is_offered_best_first_and_gains(case):
    arena, _, _, broken, remedies = case
    figures = [remedy.robust_accuracy for remedy in remedies]
    assert {remedy.kind for remedy in remedies} == {"verify", "habits", "threshold", "harden"}
    assert figures == sorted(figures, reverse=True)
    assert figures[-1] > (arena.standing & ~broken).mean()


def test_each_figure_is_that_of_a_fresh_attack_once_the_remedy_is_applied(case):
    arena, threat, attacked, _, remedies = case
    train, right = arena.train, arena.model.predict(arena.train.rows) == arena.train.labels
    for remedy in remedies:
        rulings = [Ruling(arena.theory.by_id[one].rule, "accepted") for one in remedy.rules]
        theory = apply_rulings(arena.theory, rulings)
        model = with_cutoff(arena.model, train, remedy.threshold, remedy.positive)
        model = Stricter(train) if remedy.kind == "harden" else model
        known = verified(threat, remedy.features) if remedy.kind == "verify" else threat
        after = Arena.of(model, theory, known, train, attacked)
        robust = (after.standing & ~break_rows(after)[0]).mean()
        assert remedy.robust_accuracy == pytest.approx(robust, abs=0.01), remedy.text
        lost = right & (model.predict(train.rows) != train.labels) | ~theory.check(train).valid
        assert remedy.rejected == pytest.approx(lost.mean()), remedy.text


def test_a_habit_that_turns_many_real_rows_away_is_not_offered(case):
    arena, _, _, _, remedies = case
    (habits,) = (remedy for remedy in remedies if remedy.kind == "habits")
    assert parse(HABITS[1], arena.schema).id in habits.rules
    assert parse(HABITS[2], arena.schema).id not in habits.rules


def test_with_no_broken_row_there_is_nothing_to_fix(case):
    arena, threat, attacked, _, _ = case
    none = np.zeros(len(arena), dtype=bool)
    assert find_remedies(arena, threat, attacked, arena.train, none, arena.rows) == ()
