import numpy as np
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.theory.learners.tuning import Tuning
from domcon_app.theory.learners.valiant import folding
from domcon_app.theory.learners.valiant.folding import fold
from domcon_app.theory.learners.valiant.space import Survivors, clause_count, rejected_cells
from tests.theory.learners.valiant import paper

# Figure 6: A, B and C go with 4, and D with 1.
APPENDIX_A = np.array([[0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1], [1, 0, 0, 0]])


def clauses_of(survivors):
    return {
        tuple(frozenset(own.picks(at)) for own, at in zip(survivors.literals, index, strict=True))
        for index in np.argwhere(survivors.clauses)
    }


def spelt(survivors, *names):
    return {
        " ".join("".join(own[at] for at in sorted(s)) for own, s in zip(names, clause, strict=True))
        for clause in clauses_of(survivors)
    }


def random_cells(seed, axes):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 7 if axes < 4 else 4, axes)
    occupied = np.zeros(shape, dtype=bool)
    occupied.flat[rng.integers(occupied.size, size=rng.integers(1, 14))] = True
    return occupied, int(rng.integers(1, 5))


def test_the_example_of_section_4_2():
    survivors = Survivors(np.array([[1, 1, 0], [0, 1, 1]], dtype=bool), k=2)
    assert spelt(survivors, "01", "ABC") == {"0 BC", "1 AB"}
    assert np.argwhere(survivors.rejected).tolist() == [[0, 2], [1, 0]]


def test_the_clauses_of_appendix_a():
    one, two, three = (spelt(Survivors(APPENDIX_A > 0, k), "ABCD", "1234") for k in (1, 2, 3))
    assert one == {"D 4"}
    assert two == {f"{pair} 14" for pair in ("AB", "AC", "BC")} | {
        f"{first}D {second}4" for first in "ABC" for second in "123"
    }
    assert len(three) == 12
    assert not three & {"BCD 123", "ACD 123", "ABD 123", "ABC 234"}


def test_the_nested_reject_boxes_of_appendix_a():
    one, two, three = (rejected_cells(APPENDIX_A, k) for k in (1, 2, 3))
    assert [cells.sum() for cells in (one, two, three)] == [9, 11, 12]
    assert one[:3, :3].all()
    assert np.argwhere(two ^ one).tolist() == [[3, 1], [3, 2]]
    assert np.argwhere(three ^ two).tolist() == [[3, 3]]


@pytest.mark.parametrize("seed", range(60))
def test_the_tensor_method_equals_the_paper_s_algorithms(seed):
    occupied, k = random_cells(seed, 1 + seed % 4)
    domains = [range(cells) for cells in occupied.shape]
    space = paper.candidates(domains, k)
    expected = paper.survivors(np.argwhere(occupied).tolist(), space)
    survivors = Survivors(occupied, k)
    assert clause_count(occupied.shape, k) == len(space)
    assert clauses_of(survivors) == set(expected)
    assert (~survivors.rejected).ravel().tolist() == paper.accepted(domains, expected)
    for axis, domain in enumerate(domains):
        counts = [sum(cell in clause[axis] for clause in expected) for cell in domain]
        assert survivors.satisfied(axis).tolist() == counts


@pytest.mark.parametrize("seed", range(40))
def test_two_features_alone_give_the_same_cells(seed):
    occupied, k = random_cells(seed, 2)
    np.testing.assert_array_equal(rejected_cells(occupied, k), Survivors(occupied, k).rejected)


@pytest.mark.parametrize("seed", range(60))
def test_folding_keeps_the_accepted_set_and_nothing_to_spare(seed):
    occupied, k = random_cells(seed, 1 + seed % 6)
    survivors, cells = Survivors(occupied, k), np.indices(occupied.shape)

    def box(picks):
        return ~np.any([cells[axis] == cell for axis, cell in picks] or [occupied & False], axis=0)

    clauses = [
        {(axis, cell) for axis, own in clause.items() for cell in own}
        for clause in fold(survivors, occupied)
    ]
    covers = sum(map(box, clauses), np.zeros(occupied.shape, dtype=int))
    np.testing.assert_array_equal(covers > 0, survivors.rejected)
    for picks in clauses:
        assert (covers[box(picks)] == 1).any()
        assert all((box(picks - {pick}) & occupied).any() for pick in picks)


def test_too_many_folded_rules_are_refused(monkeypatch):
    monkeypatch.setattr(folding, "TUNING", Tuning(most_folded=5))
    parity = np.indices([2] * 4).sum(axis=0) % 2 == 0
    with pytest.raises(DomconError, match=r"more than 5 rules.*short rules"):
        fold(Survivors(parity, 1), parity)
