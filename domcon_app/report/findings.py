"""The figures behind the first page: how the attacks went, and where the model is weak."""

from collections.abc import Iterator

import numpy as np

from domcon_app.common.wording import clipped, counted, percent
from domcon_app.report import plots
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
from domcon_app.report.boxes import reject_box
from domcon_app.report.charts import ladder_chart
from domcon_app.report.rules import rule_text
from domcon_app.study.audit import Audit
from domcon_app.study.rule_impact import RuleBreaches, stopping_rules
from domcon_app.theory.rule import Box
from domcon_app.theory.theory import Entry

MOST_CLASSES, MOST_RULES, MOST_BOXES = 20, 8, 2


def attacks(audit: Audit, before: Audit | None) -> Iterator[Block]:
    yield Heading("Accuracy against each attacker")
    yield Picture(
        ladder_chart(audit.ladder),
        f"The share of the {counted(len(audit.attacked), 'attacked record')} that the model still"
        " gets right. The thin lines are 95% intervals.",
    )
    sweep = audit.sweep
    if sweep is not None and np.ptp([sweep.accuracy, sweep.accuracy_without]) > 0:
        yield Heading("If the attacker could do more, or less")
        yield Picture(
            plots.budget(sweep),
            "The gap between the lines is the protection that the rules give. Only the limits on"
            " numbers are scaled: at 0×, categories may still change as the threat allows.",
        )
    yield Heading("Step by step")
    yield Picture(
        plots.curves(audit),
        "Each attack on its own, with 95% bands. A record that cannot be repaired counts as"
        " answered right. The bars above are stricter: there a record is lost once any attack, at"
        " any step, has fooled the model with it.",
    )
    if before is not None and before.arena.model.digest != audit.arena.model.digest:
        yield Heading("Before and after hardening")
        yield Text("The model was trained again on valid attacks, and then attacked afresh.")
        earlier = {rung.name: rung.share for rung in before.ladder}
        yield ReportTable(
            (text_column("Attacker", 3), ReportColumn("Before"), ReportColumn("After")),
            [(r.title, shaded(earlier.get(r.name)), shaded(r.share)) for r in audit.ladder],
        )
    yield from _classes(audit)


def _classes(audit: Audit) -> Iterator[Block]:
    classes, labels = audit.attacked.schema.classes, audit.arena.labels
    rows = np.bincount(labels)
    fooled = np.bincount(labels[audit.best[0]], minlength=len(rows))
    present = [one for one in np.lexsort((-rows, -fooled)) if rows[one]]
    if len(present) < 2:
        return
    yield Heading("Class by class")
    lines: list[tuple[str | Cell, ...]] = []
    for one in present[:MOST_CLASSES]:
        shares = (shaded(rung.share) for rung in audit.class_ladder(classes[one]))
        lines.append((clipped(audit.threat.title(classes[one])), f"{rows[one]:,}", *shares))
    rungs = (ReportColumn(rung.title) for rung in audit.ladder)
    yield ReportTable((text_column("True class", 1.7), ReportColumn("Rows", 0.7), *rungs), lines)
    more = len(present) - MOST_CLASSES
    yield Text(
        "Accuracy against each attacker, led by the class with most records fooled. A class with"
        " few rows gives only a rough figure."
        + (f" Left out: {counted(more, 'class', 'classes')} with no more." if more > 0 else ""),
        small=True,
    )


def what_matters(audit: Audit, breaches: RuleBreaches) -> Iterator[Block]:
    if audit.feature_use.any():
        yield Heading("The features that attacks lean on")
        yield Picture(
            plots.feature_use(audit),
            "From the least changed valid record that fooled the model, for each row. These are the"
            " features to verify, or to make harder to alter.",
        )
    theory = audit.arena.theory
    impact, leading = breaches.impact(theory), stopping_rules(theory, breaches)
    if leading:
        yield Heading("The rules that stop most attacks")
        yield Text(
            f"The attacks made {counted(impact.attacks, 'record')} that fool the model, and the"
            f" rules turn away {impact.attacks_blocked:,}"
            f" ({percent(impact.attacks_blocked / impact.attacks)}). A rule that stops many on its"
            " own deserves review first: if it is wrong, they get through."
        )
        yield ReportTable(
            (text_column("Rule", 7), ReportColumn("Stops"), ReportColumn("On its own", 1.2)),
            [
                (rule_text(entry, theory), f"{stops:,}", f"{alone:,}")
                for entry, stops, alone in leading[:MOST_RULES]
            ],
        )
    yield from _boxes(audit, breaches, [entry for entry, _, _ in leading])
    if theory.enforced:
        yield Heading("How far each feature’s value satisfies the rules")
        yield Picture(
            plots.clause_bars(audit),
            "On each attack’s last records, with 95% intervals, for the"
            f" {plots.MOST_BARS} leading features at most. A value that satisfies many leaves the"
            " other features more freedom.",
        )


def _boxes(audit: Audit, breaches: RuleBreaches, leading: list[Entry]) -> Iterator[Block]:
    """Rules of two features come first, since all of their box can be drawn."""
    theory = audit.arena.theory
    supported = (entry for entry in theory.entries if entry.enforced and entry.evidence.support)
    boxes: dict[tuple[str, ...], tuple[Box, Entry]] = {}
    for entry in sorted(leading or supported, key=lambda entry: len(entry.rule.features) > 2):
        if isinstance(entry.rule, Box) and len(entry.rule.features) > 1:
            boxes.setdefault(entry.rule.features, (entry.rule, entry))
    for box, entry in list(boxes.values())[:MOST_BOXES]:
        yield Heading(f"What a rule forbids: {clipped(rule_text(entry, theory), 160)}")
        yield reject_box(box, audit.arena.train, breaches.attacks.rows[breaches.attacks.of(box)])
