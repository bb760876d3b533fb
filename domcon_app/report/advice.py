"""How the model is evaded, at what cost, and what to do about it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.wording import clipped, percent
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
from domcon_app.report.charts import Arrows, ChartScale, Dots, Series, line_chart, map_chart
from domcon_app.study.audit import Audit
from domcon_app.views.examples.costs import CostCurve
from domcon_app.views.examples.map_axes import MapAxis
from domcon_app.views.examples.map_scene import audit_scene

if TYPE_CHECKING:
    from domcon_app.adversary.remedies import Remedy

MOST_DOTS, MOST_ARROWS, MOST_STEPS, MOST_TICKS = 1500, 120, 80, 12
# Pale dots and strong arrows, from the two ends of the palette.
CLASS_TONES, RECIPE_TONES = (7, 5, 8, 6), (4, 0, 2, 3, 1)


def evasion(audit: Audit) -> Iterator[Block]:
    if not audit.best[0].any():
        return
    if audit.recipes:
        yield Heading("Recipes")
        yield Text(
            "A recipe is a few changes that anyone could make, without the model. Each count comes"
            " from applying it as worded, within the threat, with derived features following."
        )
        yield _recipes(audit)
        yield Text(
            "The two shares are of the broken rows that were kept out of choosing the recipes:"
            " those that this one evades, and those that it or one above it evades.",
            small=True,
        )
    yield Heading("Where the attacks go")
    yield _map(audit)
    yield Heading("What an attack costs")
    yield _costs(CostCurve.of(audit))


def _recipes(audit: Audit) -> ReportTable:
    figures = (ReportColumn(one, 1.2) for one in ("Evades", "Of rows kept out", "With those above"))
    rows: list[tuple[str | Cell, ...]] = []
    for number, one in enumerate(audit.recipes, 1):
        evades, unseen = f"{int(one.works.sum()):,} of {one.among:,}", one.unseen_rows
        shares = (n / unseen if unseen else None for n in (one.unseen_works, one.unseen_covered))
        rows.append((str(number), clipped(one.text, 300), evades, *map(shaded, shares)))
    return ReportTable((text_column("", 0.25), text_column("Recipe", 4.6), *figures), rows)


def _map(audit: Audit) -> Picture:
    scene, classes = audit_scene(audit), audit.attacked.schema.classes
    shown, drawn = _evenly(len(scene.points), MOST_DOTS), _evenly(len(scene.tails), MOST_ARROWS)
    points, labels = scene.points[shown], scene.labels[shown]
    order = np.argsort(-np.bincount(labels), kind="stable")[: len(set(labels))]
    groups = [(audit.threat.title(classes[one]), [one]) for one in order]
    if len(groups) > len(CLASS_TONES):
        groups[len(CLASS_TONES) - 1 :] = [("Other classes", [*order[len(CLASS_TONES) - 1 :]])]
    dots = [
        Dots(name, points[np.isin(labels, own)], tone)
        for (name, own), tone in zip(groups, CLASS_TONES, strict=False)
    ]
    kinds: list[tuple[int, str, str | int]] = [
        (at, f"Recipe {at + 1}", tone) for at, tone in enumerate(RECIPE_TONES)
    ]
    kinds.append((-1, "No recipe" if audit.recipes else "Attack", "text"))
    arrows = [
        Arrows(name, scene.tails[own], scene.heads[own], tone)
        for at, name, tone in kinds
        if (own := drawn[scene.recipes[drawn] == at]).size
    ]
    some = f" {len(drawn)} of the {len(scene.tails):,} are drawn." * (len(drawn) < len(scene.tails))
    return Picture(
        map_chart(dots, arrows, _scale(scene.x), _scale(scene.y)),
        "Dots are real records, by class. Each arrow leads from a real record to the valid one that"
        f" fooled the model, which may differ in other features too.{some}",
    )


def _evenly(count: int, most: int) -> np.ndarray:
    """At most `most` positions, evenly spread among `count`."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _scale(axis: MapAxis) -> ChartScale:
    ticks = [(place, text) for place, text in axis.ticks if axis.low <= place <= axis.high]
    named = tuple(ticks[:: 1 + (len(ticks) - 1) // MOST_TICKS]) if ticks else ((axis.low, ""),)
    return ChartScale(clipped(axis.title), (axis.low, axis.high), named=named)


def _costs(curve: CostCurve) -> Picture:
    beyond, scale, title = curve.beyond, curve.scale, "The attacker's cost"
    most = float(max(curve.steps[-1], (beyond or curve).steps[-1]))
    across = ChartScale.up_to(title, most)
    if ticks := scale.ticks(0.0, most):
        across = ChartScale(title, (0.0, float(scale.place(most))), named=tuple(ticks))

    def stairs(own: CostCurve) -> list[tuple[float, float]]:
        costs = own.steps[_evenly(len(own.steps), MOST_STEPS)]
        places = np.append(scale.place(costs).repeat(2)[1:], across.ticks[-1])
        return list(zip(places.tolist(), own.shares(costs).repeat(2).tolist(), strict=True))

    lines = [Series("Within the threat" * bool(beyond), stairs(curve), "accent")]
    if beyond is not None:
        name = "With no limit on the cost, or on how many features and categories change"
        lines.append(Series(name, stairs(beyond), 1, dashed=True))
    up = ChartScale.up_to("Records evaded", max(lines[-1].points[-1][1], 0.05), form="{:.0%}")
    return Picture(line_chart("", lines, across, up, height=200), curve.about)


def best_remedy(found: "Sequence[Remedy] | None") -> str:
    if not found:
        return "Not measured." if found is None else "None of those tried made the model safer."
    best = found[0]
    return (
        f"{clipped(best.text, 300).rstrip('.')}: accuracy under attack becomes"
        f" {percent(best.robust_accuracy)}. {best.price}"
    )


def remedies(found: "Sequence[Remedy] | None", audit: Audit) -> Iterator[Block]:
    if not found:
        return
    today = audit.bracket[1]
    yield Text(
        "Each remedy was measured by attacking again, with an attacker who knows of it. As things"
        f" stand, accuracy under attack is {percent(today)}."
    )
    rows: list[tuple[str | Cell, ...]] = []
    for one in found:
        gain = f"{100 * (one.robust_accuracy - today):+.1f}"
        rows.append((clipped(one.text, 400), shaded(one.robust_accuracy), gain, one.price))
    figures = ReportColumn("Under attack", 1.1), ReportColumn("Points gained", 0.9)
    yield ReportTable((text_column("Remedy", 4), *figures, text_column("Price", 3)), rows)
