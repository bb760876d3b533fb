"""An audit's figures as charts."""

from collections.abc import Sequence

import numpy as np

from domcon_app.adversary.sweep import Sweep
from domcon_app.report.charts import (
    HALF,
    Bars,
    Chart,
    ChartScale,
    Series,
    bar_chart,
    beside,
    line_chart,
)
from domcon_app.study.audit import Audit
from domcon_app.study.ladder import interval
from domcon_app.views.robustness.result import feature_shares
from domcon_app.views.titles import attack_title

MOST_POINTS = 60
MOST_BARS = 12


def curves(audit: Audit, prefix: str = "") -> Chart:
    """The share of invalid records, and the accuracy, by iteration."""
    invalid: list[Series] = []
    accuracy: list[Series] = []
    for tone, (name, result) in enumerate(audit.results.items()):
        kept = np.unique(np.linspace(0, len(result.curve) - 1, MOST_POINTS).round().astype(int))
        points = [result.curve[at] for at in kept]
        title, rows = attack_title(name), len(audit.arena)
        invalid.append(_line(title, [(p.iteration, p.invalid) for p in points], tone, rows))
        accuracy += (
            _line("", [(p.iteration, p.accuracy) for p in points], tone, rows, dashed=True),
            _line(title, [(p.iteration, p.constrained_accuracy) for p in points], tone, rows),
        )
    last = max(result.curve[-1].iteration for result in audit.results.values())
    steps = ChartScale.up_to("Iteration", last, whole=True)

    def panel(title: str, lines: list[Series]) -> Chart:
        return line_chart(prefix + title, lines, steps, ChartScale.shares(), width=HALF)

    left = panel("Records that break a rule", invalid)
    return beside(left, panel("Accuracy (dashed: before repair)", accuracy))


def budget(sweep: Sweep) -> Chart:
    scales, rows = sweep.scales.tolist(), len(sweep.correct)
    ruled = list(zip(scales, sweep.accuracy.tolist(), strict=True))
    free = list(zip(scales, sweep.accuracy_without.tolist(), strict=True))
    lines = (
        _line("The attacker must keep the rules", ruled, 0, rows),
        _line("The attacker may break them", free, 1, rows, dashed=True),
    )
    title = "How far numbers may move, as a multiple of the threat assumed"
    across = ChartScale.up_to(title, max(scales), form="{:g}×")
    return line_chart("", lines, across, ChartScale.shares("Accuracy under attack"), height=200)


def clause_bars(audit: Audit, title: str = "") -> Chart:
    """Of a wide table, the features whose values satisfy most."""
    tones = {name: tone for tone, name in enumerate(audit.results)}
    bars = {name: audit.clause_bars(name) for name in list(tones)[:4]}
    totals = np.sum([means for means, _ in bars.values()], axis=0)
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_BARS])
    series = [
        Bars(attack_title(name), means[shown].tolist(), tones[name], errors[shown].tolist())
        for name, (means, errors) in bars.items()
    ]
    most = max((means + errors)[shown].max() for means, errors in bars.values())
    what = "Rules" if audit.arena.theory.clauses is None else "Clauses"
    scale = ChartScale.up_to(f"{what} that the feature’s value satisfies, on average", most)
    return bar_chart(title, [audit.attacked.schema.names[one] for one in shown], series, scale)


def feature_use(audit: Audit) -> Chart:
    names, shares = zip(*feature_shares(audit)[:MOST_BARS], strict=True)
    title = "Share of the successful attacks that change it"
    scale = ChartScale.up_to(title, max(shares[0], 0.05), form="{:.0%}")
    return bar_chart("", names, [Bars("", [*map(float, shares)], "accent")], scale)


def _line(
    name: str, points: Sequence[tuple[float, float]], tone: int, rows: int, dashed: bool = False
) -> Series:
    return Series(name, points, tone, [interval(share, rows) for _, share in points], dashed)
