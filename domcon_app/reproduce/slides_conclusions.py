"""The conclusions of He (2023), each put as a test that the measurements pass or fail."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.compare import Trial
from domcon_app.reproduce.tables import ResultTable

# Success rates this close count as equal, and accuracies this close as similar.
SAME_SUCCESS, SIMILAR_ACCURACY = 0.02, 0.05
# Figures within this share of each other count as equal.
SAME_FIGURE = 0.01
# A conclusion holds when it passes in this share of the cases, and fails when it fails in as many.
MOST = 0.8
NUMBERS_ONLY = "pgd on numbers"
PROPERTIES = (
    "sparsity",
    "l2",
    "deviation",
    "sensitivity",
    "immutability",
    "feasibility",
    "interdependency",
)


@dataclass(frozen=True, eq=False)
class SlidesCase:
    """One model on one table."""

    trials: dict[str, Trial]
    """By attack, and under `NUMBERS_ONLY` PGD with the categories held."""
    sweep: tuple[Trial, ...]
    """One attack at growing budgets."""
    accuracies: tuple[float, ...]
    """Of every model on the table."""

    @property
    def published(self) -> list[Trial]:
        """Sparse C&W is what the slides call for, so it is no rival in what they found."""
        ours = ("cw_sparse", NUMBERS_ONLY)
        return [trial for name, trial in self.trials.items() if name not in ours]

    def leaders(self, figures: Sequence[str]) -> list[str]:
        """Among the most successful attacks, those of best mean rank in these figures."""
        most = max(map(_success, self.published))
        rivals = [one for one in self.published if _success(one) >= most - SAME_SUCCESS]
        ranks = [
            sum(_less(other, one, name) for other in rivals for name in figures) for one in rivals
        ]
        return [one.attack for one, rank in zip(rivals, ranks, strict=True) if rank == min(ranks)]


Finding = tuple[list[bool], str]
"""Whether each case passes, and the figures behind that."""
Test = Callable[[Sequence[SlidesCase]], Finding]


def _similar_models(cases: Sequence[SlidesCase]) -> Finding:
    gaps = [max(case.accuracies) - min(case.accuracies) for case in cases]
    return [gap <= SIMILAR_ACCURACY for gap in gaps], f"widest gap {max(gaps):.3f}"


def _trade_off_in_budget(cases: Sequence[SlidesCase]) -> Finding:
    ends = [(case.sweep[0], case.sweep[-1]) for case in cases]
    small, large = zip(*ends, strict=True)
    return (
        [_success(b) > _success(a) and _figure(b, "l2") > (a.figures["l2"] or 0) for a, b in ends],
        f"success {_mean(small):.0%} to {_mean(large):.0%}, "
        f"L2 {_mean(small, 'l2'):.2f} to {_mean(large, 'l2'):.2f}",
    )


def _trade_off_between_attacks(cases: Sequence[SlidesCase]) -> Finding:
    nearest = [min(case.published, key=lambda one: _figure(one, "l2")) for case in cases]
    best = [max(case.published, key=_success) for case in cases]
    return (
        [_success(a) < _success(b) - SAME_SUCCESS for a, b in zip(nearest, best, strict=True)],
        f"its success {_mean(nearest):.0%}, the best {_mean(best):.0%}",
    )


def _beats(ours: str, rivals: Sequence[str], figures: Sequence[str]) -> Test:
    def test(cases: Sequence[SlidesCase]) -> Finding:
        def wins(one: Trial, other: Trial) -> bool:
            less = all(_less(one, other, name) for name in figures)
            return less and _success(one) >= _success(other) - SAME_SUCCESS

        own = [case.trials[ours] for case in cases]
        others = [case.trials[name] for case in cases for name in rivals]
        return (
            [all(wins(case.trials[ours], case.trials[name]) for name in rivals) for case in cases],
            ", ".join(f"{f} {_mean(own, f):.2f} against {_mean(others, f):.2f}" for f in figures),
        )

    return test


def _cw_leads(figures: Sequence[str]) -> Test:
    def test(cases: Sequence[SlidesCase]) -> Finding:
        leaders = [case.leaders(figures) for case in cases]
        titles = Counter(ATTACKS[name].title for some in leaders for name in some)
        counts = (f"{title} {count}" for title, count in titles.most_common())
        return ["cw" in some for some in leaders], "first or joint first: " + ", ".join(counts)

    return test


TESTS = (
    ("The three models are comparable", "Their accuracies lie within 0.05", _similar_models),
    (
        "Effectiveness costs imperceptibility, within an attack",
        "From ε = 0.03 to 0.3, on numbers, PGD's success and L2 both grow",
        _trade_off_in_budget,
    ),
    (
        "Effectiveness costs imperceptibility, between attacks",
        "The attack of least L2 is less successful than another",
        _trade_off_between_attacks,
    ),
    (
        "Optimisation-based attacks are to be preferred",
        "C&W is as successful as each bounded attack, with less L2, deviation and sensitivity",
        _beats("cw", ("fgsm", "pgd", NUMBERS_ONLY), ("l2", "deviation", "sensitivity")),
    ),
    (
        "C&W L2 balances best, by distance",
        "Of the most successful attacks none has less L2",
        _cw_leads(("l2",)),
    ),
    (
        "C&W L2 balances best, by all seven properties",
        "Of the most successful attacks none has a better mean rank",
        _cw_leads(PROPERTIES),
    ),
    (
        "A sparsity term is important",
        "With one, C&W is as successful and changes fewer features",
        _beats("cw_sparse", ("cw",), ("sparsity",)),
    ),
)


def conclusions(cases: Sequence[SlidesCase]) -> ResultTable:
    rows, notes = [], []
    for number, (claim, wording, test) in enumerate(TESTS, 1):
        passed, evidence = test(cases)
        count, needed = sum(passed), MOST * len(cases)
        verdict = "yes" if count >= needed else "no" if len(cases) - count >= needed else "partly"
        rows.append((f"{number}. {claim}", verdict, f"{count} of {len(cases)}"))
        notes.append(f"{number}. Test: {wording}.\n   Measured: {evidence}.")
    notes.append(
        f"\nA case is one model on one table. Yes or no needs {MOST:.0%} of the cases.\n"
        f"Success rates within {SAME_SUCCESS * 100:.0f} points, and figures within "
        f"{SAME_FIGURE:.0%}, count as equal."
    )
    title = "The slides' conclusions, on real records"
    return ResultTable(title, ("Conclusion", "Holds", "Cases"), tuple(rows), "\n".join(notes))


def _success(trial: Trial) -> float:
    return trial.success or 0.0


def _figure(trial: Trial, name: str) -> float:
    """An attack that never succeeds comes last in everything."""
    value = trial.figures[name]
    return math.inf if value is None else value


def _less(one: Trial, other: Trial, figure: str) -> bool:
    return _figure(one, figure) < (1 - SAME_FIGURE) * _figure(other, figure)


def _mean(trials: Iterable[Trial], figure: str | None = None) -> float:
    """Of a figure, or of success, over the trials that have it."""
    values = [trial.success if figure is None else trial.figures[figure] for trial in trials]
    return float(np.mean([value for value in values if value is not None] or [0.0]))
