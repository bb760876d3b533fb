"""The study of He (2023), run again on real records."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.compare import Budget, Comparison, compare
from domcon_app.adversary.threat import Threat
from domcon_app.common.progress import Progress, nth, part, quiet
from domcon_app.reproduce.slides_conclusions import NUMBERS_ONLY, SlidesCase, conclusions
from domcon_app.reproduce.slides_data import MODELS, TABLES, Prepared, prepare
from domcon_app.reproduce.tables import Reproduction, ResultTable
from domcon_app.theory.learners import learn

BOUNDED = ("fgsm", "pgd")
MINIMAL = ("jsma", "deepfool", "cw", "lowprofool", "cw_sparse")
THREAT = Threat(share=0.3, full_range=True, max_categories=None)
SWEEP = (0.1, 1 / 3, 1.0)
# By figure: its heading and its format.
SHOWN = {
    "sparsity": ("Sparsity", ".1f"),
    "l2": ("L2", ".2f"),
    "deviation": ("Deviation", ".1f"),
    "outlier": ("Outliers", ".0%"),
    "sensitivity": ("Sensitivity", ".1f"),
    "immutability": ("Protected", ".0%"),
    "feasibility": ("Infeasible", ".0%"),
    "interdependency": ("Break a rule", ".0%"),
}


def reproduce_slides(progress: Progress = quiet, rows: int = 1000) -> Reproduction:
    """Accuracy is on all test rows; the attacks are on at most `rows` of each table's."""
    accuracy, comparisons, transfers, cases = [], [], [], []
    for number, (name, table) in enumerate(TABLES.items()):
        within = nth(progress, number, len(TABLES))
        prepared = prepare(table, part(within, 0.0, 0.3))
        pairs = zip(prepared.accuracy, table.accuracy, strict=True)
        accuracy.append((name, *(f"{share:.4f}" for pair in pairs for share in pair)))
        bounded, minimal, sweep = _attack(prepared, rows, part(within, 0.3, 1.0))
        own = [_case(model, bounded, minimal, sweep, prepared.accuracy) for model in MODELS]
        comparisons.append(_comparison(name, own, len(bounded.rows)))
        transfers.append((name, *_transfer(bounded), *_transfer(minimal)))
        cases += own
    headings = (f"{model}, {whose}" for model in MODELS for whose in ("ours", "slides"))
    transfer = ResultTable(
        "Transfer between the three models",
        ("Table", *(ATTACKS[name].title for name in (*BOUNDED, *MINIMAL))),
        tuple(transfers),
        "Of the records that fool one model, the share that fool another that was right before.",
    )
    accuracies = ResultTable("Accuracy", ("Table", *headings), tuple(accuracy))
    return Reproduction((accuracies, *comparisons, transfer, conclusions(cases)))


def _attack(prepared: Prepared, rows: int, progress: Progress) -> list[Comparison]:
    """The bounded attacks at the slides' budget, the minimal ones with none, and a sweep."""
    theory = learn(prepared.train, progress=part(progress, 0.0, 0.25))
    attacked = prepared.test.take(np.arange(min(rows, len(prepared.test))))
    runs: tuple[tuple[tuple[str, ...], Threat, tuple[Budget, ...], Progress], ...] = (
        (BOUNDED, THREAT, (1.0,), part(progress, 0.25, 0.3)),
        (MINIMAL, THREAT, (None,), part(progress, 0.3, 0.9)),
        # Free categories would fool the models at any budget, and leave nothing to sweep.
        (("pgd",), replace(THREAT, max_categories=0), SWEEP, part(progress, 0.9, 1.0)),
    )
    return [
        compare(prepared.models, attacks, theory, threat, prepared.train, attacked, budgets, within)
        for attacks, threat, budgets, within in runs
    ]


def _case(
    model: str,
    bounded: Comparison,
    minimal: Comparison,
    sweep: Comparison,
    accuracies: tuple[float, ...],
) -> SlidesCase:
    first, rest = (
        {trial.attack: trial for trial in one.trials if trial.model == model}
        for one in (bounded, minimal)
    )
    growing = sweep.sweep(model, "pgd")
    return SlidesCase(first | {NUMBERS_ONLY: growing[-1]} | rest, growing, accuracies)


def _comparison(name: str, cases: list[SlidesCase], rows: int) -> ResultTable:
    headings = (heading for heading, _ in SHOWN.values())
    return ResultTable(
        f"Attacks on {name}",
        ("Model", "Attack", "Success", "Of all rows", *headings),
        tuple(
            (
                trial.model,
                "PGD, numbers only" if attack == NUMBERS_ONLY else ATTACKS[attack].title,
                _text(trial.success, ".0%"),
                _text(trial.success_of_all, ".0%"),
                *(_text(trial.figures[figure], form) for figure, (_, form) in SHOWN.items()),
            )
            for case in cases
            for attack, trial in case.trials.items()
        ),
        f"{rows:,} test rows. Figures are means over the successes.",
    )


def _transfer(comparison: Comparison) -> Iterable[str]:
    for attack in comparison.attacks:
        matrix = comparison.transfer(attack, comparison.budgets[0])
        cells = [cell for (source, other), cell in matrix.items() if source != other]
        tried = sum(cell.tried.sum() for cell in cells)
        yield _text(sum(cell.fooled.sum() for cell in cells) / tried if tried else None, ".0%")


def _text(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)
