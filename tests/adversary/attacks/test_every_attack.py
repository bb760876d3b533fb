"""One set of checks, run over every listed attack and every model with gradients."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.driver import decoded, run_attack
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import Cancelled
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.theory.theory import Theory
from tests.adversary.attacks.cases import UNLIMITED, arena_of, right, traffic, won
from tests.build import table

LIMITS = (Limit("sent", "up", 9), Limit("delay", "fixed"), Limit("rate", "down"))
THREAT = Threat(LIMITS, share=0.3, max_features=3, class_bounds=True)
CASES = list(product(ATTACKS, ("mlp", "lr", "svm"), (2, 4)))
every_case = pytest.mark.parametrize(("name", "kind", "classes"), CASES)
every_attack = pytest.mark.parametrize("name", ATTACKS)


@cache
def attacked(name, kind, classes):
    arena = arena_of(kind, classes, THREAT)
    return arena, run_attack(name, arena)


def all_records(result):
    for outcome in result.outcomes:
        yield from (outcome.records, outcome.projection.records)
    yield result.found


@every_case
def test_the_threat_is_obeyed(name, kind, classes):
    (arena, result), train = attacked(name, kind, classes), traffic(classes)[0]
    for records in all_records(result):
        sent, protocol, _, rate, delay, version, state = np.nan_to_num(records - arena.rows).T
        assert ((sent >= 0) & (sent <= 9) & (rate <= 0) & (delay == 0) & (version == 0)).all()
        assert not (protocol * state).any()
        assert np.count_nonzero(np.nan_to_num(records - arena.rows), axis=1).max() <= 3
        for record, row, label in zip(records, arena.rows, arena.labels, strict=True):
            seen = np.vstack([train.rows[train.labels == label], row])
            assert not ((record < np.nanmin(seen, 0)) | (record > np.nanmax(seen, 0))).any()


@every_case
def test_records_are_real_and_keep_their_gaps_and_untouched_cells(name, kind, classes):
    arena, result = attacked(name, kind, classes)
    assert np.isnan(arena.rows).any(axis=0).sum() == 2
    for records in all_records(result):
        assert (np.isnan(records) == np.isnan(arena.rows)).all()
        untouched = np.isclose(records, arena.rows, rtol=0, atol=1e-6)
        assert records[untouched].tobytes() == arena.rows[untouched].tobytes()
        cells = np.nan_to_num(records)
        assert np.isin(cells[:, [1, 6]], (0, 1, 2)).all()
        assert not (cells[:, [0, 2]] % 1).any()
        assert (cells[:, 3] == cells[:, 3].round(2)).all()


@every_case
def test_it_breaks_rows_and_each_find_is_valid_and_misclassified(name, kind, classes):
    arena, result = attacked(name, kind, classes)
    assert result.broken.sum() >= 4
    assert (won(arena, result.found) == result.broken).all()
    sent, protocol, lost, *_, state = result.found.T
    assert ((lost <= sent) & ~((protocol == 2) & (state == 2))).all()
    assert not ((protocol == 0) & (sent < 20)).any()


@every_case
def test_a_row_does_not_depend_on_its_batch(name, kind, classes):
    arena, result = attacked(name, kind, classes)
    some = np.array([17, 9, 7, 2])
    apart = run_attack(name, arena.take(some))
    np.testing.assert_array_equal(apart.found, result.found[some])
    np.testing.assert_array_equal(apart.at().records, result.at().records[some])


@every_attack
def test_the_same_seed_gives_the_same_result(name):
    arena, result = attacked(name, "mlp", 4)
    again = run_attack(name, arena)
    assert again.curve == result.curve
    assert again.found.tobytes() == result.found.tobytes()


@every_attack
def test_progress_only_grows_and_cancel_stops_it(name):
    arena, shares = arena_of("mlp", 2, THREAT), []
    run_attack(name, arena, progress=lambda done, _: shares.append(done))
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    calls = iter(range(len(shares) // 2))

    def cancel_half_way(done, message):
        if next(calls, None) is None:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_attack(name, arena, progress=cancel_half_way)


@every_attack
def test_a_targeted_attack_reaches_its_class(name):
    arena = arena_of("mlp", 4, replace(UNLIMITED, share=0.5, target_class="0"))
    result = run_attack(name, arena)
    assert (arena.model.predict(result.found[result.broken]) == 0).all()
    assert result.broken.sum() > (right(arena) & (arena.labels != 0)).sum() / 2


@every_attack
def test_nothing_moves_when_all_is_fixed(name):
    fixed = tuple(Limit(feature, "fixed") for feature in traffic()[0].schema.names)
    arena = arena_of(threat=Threat(fixed))
    np.testing.assert_array_equal(decoded(name, arena), arena.rows)


@every_attack
def test_a_table_of_categories_alone(name):
    cells = np.random.default_rng(0).choice(["no", "yes"], (3, 60))
    data = table(dict(zip("abc", cells.tolist(), strict=True)), (cells == "yes").sum(axis=0) > 1)
    model = make_model(ModelSettings("lr"), data)
    arena = Arena.of(model, Theory(data.schema, ()), UNLIMITED, data, data)
    assert run_attack(name, arena).broken.all()
