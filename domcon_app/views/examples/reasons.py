"""Why an example ended as it did: what fools the model, what breaks rules, and the repair."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted, listed, percent
from domcon_app.data.schema import number_text
from domcon_app.theory.language.wording import sentence
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.explain import Explanation, explain
from domcon_app.theory.solve.result import Status
from domcon_app.views.columns import Tone
from domcon_app.views.examples.attempts import UNTRIED
from domcon_app.views.examples.inspection import EDITED, Inspection, RowVersion, change_text

MOST_LINES = 20


class Reason(NamedTuple):
    heading: str
    lines: Sequence[str]
    tone: Tone = "text"


def explained(shown: Inspection, progress: Progress) -> Explanation:
    """Why the projection ended as it did. It may take a search."""
    arena, tried, at = shown.examples.arena, shown.examples.tried, shown.position
    if tried.repair[at] not in (Status.PROJECTED, Status.IMPOSSIBLE):
        return Explanation()
    freed = tried.freed[at] if shown.examples.by_dpll else None
    own = arena.take(np.array([at])).binding
    return explain(own.grid, tried.records[at], tried.repaired[at], own.reach, freed, progress)


def reasons_for(shown: Inspection, explanation: Explanation) -> list[Reason]:
    """What is wrong with the user's edit comes first, where they will see it change."""
    edit = list(_faults(shown, shown.versions[-1])) if shown.edited else []
    faults = [fault for version in shown.reset().versions for fault in _faults(shown, version)]
    found = [*edit, *faults, *_repair(shown, explanation), *_effects(shown)]
    found = found or [Reason("Nothing was changed", ["The row is as it was."])]
    return [reason._replace(lines=_capped(reason.lines)) for reason in found]


def _effects(shown: Inspection) -> Iterator[Reason]:
    """What each change of the last version adds, found by taking it back. The weightiest first."""
    first, last, label = shown.versions[0], shown.versions[-1], shown.label
    moved = np.flatnonzero(changed(first.record, last.record) & ~last.followed)
    if not moved.size:
        return
    probes = np.tile(last.record, (len(moved), 1))
    probes[np.arange(len(moved)), moved] = first.record[moved]
    if last.followed.any():
        probes = shown.reach.take(np.zeros(len(moved), dtype=int)).follow(probes)
    without = shown.examples.arena.model.probabilities(probes)[:, label]
    lines = [
        f"The model’s score for the true class, {shown.examples.class_titles[label]}, goes from"
        f" {percent(first.scores[label])} to {percent(last.scores[label])}."
    ]
    for place in np.argsort(-without, kind="stable"):
        at = moved[place]
        move = change_text(shown.schema.features[at], first.record[at], last.record[at])
        effect = f"Without this change the score is {percent(without[place])}."
        lines.append(f"{move}. {effect if len(moved) > 1 else 'It is the only change made.'}")
    fooled = last.fools and not first.fools
    yield Reason("Why it fools the model" if fooled else "What the changes do", lines)
    if last.followed.any():
        features, followed = shown.schema.features, np.flatnonzero(last.followed)
        lines = [change_text(features[at], first.record[at], last.record[at]) for at in followed]
        yield Reason("What followed, by the formulas", lines, "muted")


def _faults(shown: Inspection, version: RowVersion) -> Iterator[Reason]:
    who = version.title if version.title == EDITED else f"The {version.title.lower()} record"
    if version.broken:
        heading = f"{who} breaks {counted(len(version.broken), 'rule')}"
        yield Reason(heading, [sentence(rule, shown.schema) for rule in version.broken], "bad")
    if not version.within:
        lines = [_beyond(shown, version, at) for at in version.beyond]
        yield Reason(f"{who} goes beyond the threat", lines or [_excess(shown, version)], "warning")


def _excess(shown: Inspection, version: RowVersion) -> str:
    """Why a record whose single changes are all allowed is out of reach."""
    reach, records = shown.reach, version.record[None]
    if reach.derived and not reach.derived.kept(reach.origin, records)[0]:
        return "Its derived features are not what their formulas give."
    if reach.ties is not None and (reach.ties.excess(reach.origin, records) > 0).any():
        return f"Its changes must keep {listed(shown.examples.threat.ties)}."
    if reach.max_cost is not None and (cost := reach.cost(records)[0]) > reach.max_cost:
        return f"It costs {cost:,.4g}, which is more than the threat allows."
    if ((records < reach.floor) | (records > reach.ceiling)).any():
        return "It moves a derived feature further than the threat allows."
    return "It changes more features or categories than the threat allows."


def _beyond(shown: Inspection, version: RowVersion, position: int) -> str:
    feature, value = shown.schema.features[position], version.record[position]
    fine = not math.isnan(value) and np.round(value, feature.decimals) != value
    steps = f", in steps of {number_text(feature.step)}" * bool(fine)
    return f"{feature.name} {shown.allowed(position)}{steps}"


def _repair(shown: Inspection, explanation: Explanation) -> Iterator[Reason]:
    tried, at, schema = shown.examples.tried, shown.position, shown.schema
    if explanation.changes:
        lines = []
        for change in explanation.changes:
            rules = listed([f"“{sentence(rule, schema)}”" for rule in change.rules], 2)
            why = f"to keep {rules}" if rules else "to stay within the limit on changes"
            move = change_text(schema[change.feature], change.before, change.after)
            lines.append(f"{move}, {why}")
        yield Reason(f"The repair changes {counted(len(lines), 'feature')}", lines, "good")
    if explanation.conflict:
        lines = [sentence(rule, schema) for rule in explanation.conflict]
        which = "this rule cannot" if len(lines) == 1 else "these rules cannot all"
        yield Reason(f"There is no repair: {which} hold", lines, "accent")
        locks = [_why_fixed(shown, schema.index(name)) for name in explanation.locks]
        locks += ["The threat limits how many features may change."] * explanation.limited
        if locks:
            yield Reason("What stands in the way", locks, "accent")
    if tried.repair[at] == Status.GAVE_UP:
        yield Reason("The repair was given up", ["Its search ran out of steps."], "warning")
    if tried.repair[at] == UNTRIED and len(shown.reset().versions) > 1:
        yield Reason("No repair was tried", ["The record is judged as it was made."], "muted")
    if shown.examples.by_dpll and tried.freed[at].any():
        freed = [schema.names[one] for one in np.flatnonzero(tried.freed[at])]
        yield Reason("Features freed for the repair", [listed(freed, 40)])


def _why_fixed(shown: Inspection, position: int) -> str:
    held = shown.examples.by_dpll and not shown.examples.tried.freed[shown.position, position]
    why = "was not freed" if held else shown.allowed(position)
    return f"{shown.schema.names[position]} {why}"


def _capped(lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - MOST_LINES:,} more"] if len(lines) > MOST_LINES else []
    return [*lines[:MOST_LINES], *more]
