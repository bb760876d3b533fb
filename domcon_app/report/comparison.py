"""Attacks side by side: success, the size of the change, and transfer between models."""

from collections.abc import Iterator

from domcon_app.adversary.compare import Comparison, Trial
from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.common.wording import counted
from domcon_app.report.blocks import (
    Block,
    Cell,
    Heading,
    Picture,
    ReportColumn,
    ReportTable,
    Text,
    shaded,
    text_column,
)
from domcon_app.report.charts import ChartScale, Series, line_chart
from domcon_app.views.titles import attack_title, figure_text, model_title

_SHOWN_NAMES = ("sparsity", "l2", "deviation", "sensitivity", "interdependency")
SHOWN = [figure for figure in FIGURES if figure.name in _SHOWN_NAMES]


def compared(comparison: Comparison | None) -> Iterator[Block]:
    if comparison is None or not comparison.trials:
        return
    budget = 1.0 if 1.0 in comparison.budgets else comparison.budgets[-1]
    trials = [trial for trial in comparison.trials if trial.budget == budget]
    yield Text(
        f"Each attack was run on {counted(len(trials[0].records), 'test row')}, and its records"
        " judged as it left them: none is repaired or turned away. Success is the share of the"
        " rows that the model got right that turn wrong."
    )
    yield from _trade_off(comparison, trials[0].model)
    yield Heading("Within the threat assumed")
    names = text_column("Model", 1.6), text_column("Attack", 1.2)
    figures = map(ReportColumn, ("Success", *(figure.title for figure in SHOWN)))
    yield ReportTable((*names, *figures), [_row(trial) for trial in trials])
    if len(comparison.models) > 1:
        yield from _transfer(comparison, budget)


def _row(trial: Trial) -> tuple[str | Cell, ...]:
    figures = (figure_text(figure, trial.figures[figure.name]) for figure in SHOWN)
    return model_title(trial.model), attack_title(trial.attack), shaded(trial.success), *figures


def _trade_off(comparison: Comparison, model: str) -> Iterator[Block]:
    points: dict[str, list[tuple[float, float]]] = {}
    for trial in comparison.trials:
        if trial.model == model and trial.success and (l2 := trial.figures["l2"]) is not None:
            points.setdefault(trial.attack, []).append((l2, trial.success))
    if points:
        lines = [Series(attack_title(name), points[name], tone) for tone, name in enumerate(points)]
        farthest = max(l2 for own in points.values() for l2, _ in own)
        across = ChartScale.up_to("Distance (L2)", farthest)
        yield Heading(f"Success against the size of the change: {model_title(model)}")
        yield Picture(
            line_chart("", lines, across, ChartScale.shares("Success"), height=240),
            "A dot for each budget. The most dangerous attacks lie towards the top left.",
        )


def _transfer(comparison: Comparison, budget: float | None) -> Iterator[Block]:
    matrices = [comparison.transfer(attack, budget) for attack in comparison.attacks]

    def share(source: str, other: str) -> float | None:
        cells = [matrix[source, other] for matrix in matrices if (source, other) in matrix]
        tried = sum(int(cell.tried.sum()) for cell in cells)
        fooled = sum(int(cell.fooled.sum()) for cell in cells)
        return fooled / tried if tried and source != other else None

    models = comparison.models
    yield Heading("Transfer between models")
    targets = (ReportColumn(f"Sent to: {model_title(model)}") for model in models)
    rows: list[tuple[str | Cell, ...]] = [
        (model_title(one), *(shaded(share(one, other)) for other in models)) for one in models
    ]
    yield ReportTable((text_column("Made for", 1.3), *targets), rows)
    yield Text(
        "Of all the attacks’ records that fool one model, the share that also fool another. Where"
        " it is high, keeping the model secret is little protection.",
        small=True,
    )
