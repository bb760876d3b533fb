"""The default learner: formulas, short boxes and relations, each graded as a law or a habit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.bins import binned, rule_edges
from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.batches import (
    Batches,
    evidence_of,
    in_batches,
    outermost_inside,
    sample_of,
    sample_size,
)
from domcon_app.theory.learners.formulas.fitting import exceptions_allowed
from domcon_app.theory.learners.grades import GradeReason
from domcon_app.theory.learners.limits import graded_domain
from domcon_app.theory.learners.short.candidate import RuleChoice, most_exceptions
from domcon_app.theory.learners.short.ranking import merged, ranked
from domcon_app.theory.learners.short.search import search
from domcon_app.theory.learners.short.trimming import trimmed
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.premise import split_box, tidy
from domcon_app.theory.rule import Box, Categories, Rule
from domcon_app.theory.theory import Entry, Evidence, LearnSettings, Provenance, Theory


def learn(data: Dataset, settings: LearnSettings, progress: Progress = quiet) -> Theory:
    if len(data) <= sample_size(len(data.schema)):
        return learn_sample(data, len(data), in_batches(data), settings, progress)
    sample, rows = sample_of(in_batches(data)(part(progress, 0, 0.1)), settings.seed)
    return learn_sample(sample, rows, in_batches(data), settings, part(progress, 0.1, 1))


# Tables mark gaps with numbers like 1e308. A sum that overflows is infinite, and compares rightly.
@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def learn_sample(
    sample: Dataset, rows: int, batches: Batches, settings: LearnSettings, progress: Progress
) -> Theory:
    """Search the result of `sample_of`, then hold each rule to all the rows of `batches`."""
    searched, fitted = (0.85, 0.9) if len(sample) == rows else (0.4, 0.7)
    sample = binned(sample, rule_edges, settings.edges, part(progress, 0, 0.02))
    domain = graded_domain(sample, part(progress, 0.02, 0.04), settings.budget)
    found = search(sample, settings, part(progress, 0.04, searched))
    sample, chosen = replace(sample, schema=found.schema), found.choices
    gaps = {entry.rule: entry.evidence.expected for entry in domain if entry.evidence.expected}
    if len(sample) == rows:
        batches = in_batches(sample)
    if found.rows < rows:
        exact = [*(choice.rule for choice in chosen if not choice.near), *gaps]
        inside = outermost_inside(exact, batches, part(progress, searched, fitted))
        smaller = trimmed(exact, sample, inside[0] if inside else sample.take(np.arange(0)))
        chosen = [
            fit for one in chosen for fit in _after_trimming(one, smaller.get(one.rule), sample)
        ]
        gaps = {smaller[rule]: expected for rule, expected in gaps.items() if rule in smaller}
    choices: dict[Rule, RuleChoice] = {}
    for choice in merged(chosen):
        rule = tidy(choice.rule, sample.schema) if isinstance(choice.rule, Box) else choice.rule
        choices.setdefault(rule, choice)
    rules = [*found.formulas, *choices]
    evidence = evidence_of(rules, sample, batches, part(progress, fitted, 1))
    entries = []
    for formula in found.formulas:
        if not (own := evidence[formula]).exceptions:
            entries.append(GradeReason.FORMULA.entry(formula, own))
        elif own.exceptions <= exceptions_allowed(own.support):
            entries.append(GradeReason.NEAR_FORMULA.entry(formula, own, near=True))
    entries += _ranked(choices, evidence, rows, settings.near_rules)
    entries += [
        GradeReason.EMPTY.entry(rule, Evidence(rows, round(expected * rows / len(sample), 2)))
        for rule, expected in gaps.items()
    ]
    entries += [replace(e, evidence=Evidence(rows)) for e in domain if not e.evidence.expected]
    notices = _notices(domain, found.rejected, settings.budget)
    return Theory(sample.schema, tuple(entries), replace(found.rejected, notices=notices))


def _after_trimming(
    choice: RuleChoice, smaller: Rule | None, sample: Dataset
) -> Iterator[RuleChoice]:
    """What is left of a choice once trimmed, and the whole of it if that may be a near-rule."""
    if smaller == choice.rule:
        yield choice
        return
    if isinstance(smaller, Box) and isinstance(choice.rule, Box):
        # A law stays one only if it merely lost some categories from its "if".
        (side,) = set(smaller.literals) - set(choice.rule.literals) or {smaller.literals[0]}
        stays = isinstance(side, Categories) and side in split_box(smaller, sample.schema)[0]
        habit = GradeReason.LIST if isinstance(side, Categories) else GradeReason.FITTED
        reason = choice.reason if stays or not choice.reason.law else habit
        yield choice._replace(rule=smaller, reason=reason)
    if not smaller or choice.strength >= TUNING.strong:
        yield choice._replace(near=True)


def _ranked(
    choices: dict[Rule, RuleChoice], evidence: dict[Rule, Evidence], rows: int, near_rules: int
) -> list[Entry]:
    """Laws, habits and near-rules, each best first. A rule that any row breaks is a near-rule."""
    laws, habits, near = list[Entry](), list[Entry](), list[Entry]()
    for rule, choice in choices.items():
        own, reason = evidence[rule], choice.reason
        if not own.exceptions:
            (laws if reason.law else habits).append(reason.entry(rule, own))
        elif own.exceptions <= min(most_exceptions(rows), own.expected / TUNING.near_ratio):
            near.append(
                (GradeReason.NEAR if reason.law else GradeReason.EXCEPTIONS).entry(rule, own, True)
            )
    priority = {rule: choice.priority for rule, choice in choices.items()}
    best_near = ranked(near, priority)[:near_rules]
    return [*ranked(laws, priority), *ranked(habits, priority), *best_near]


def _notices(domain: list[Entry], rejected: Provenance, budget: float) -> tuple[str, ...]:
    notices = [
        f'"{entry.rule.features[0]}" has so many rare categories that new ones are to be expected, '
        "so the rule that lists its known values is off until you accept it."
        for entry in domain
        if entry.origin == "near"
    ]
    laws, both = rejected.laws_rejected or 0, rejected.expected_rejected or 0
    if both > budget:
        share = f"About {laws:.1%}" if laws > budget else f"With the habits, about {both:.1%}"
        notices.append(
            f"{share} of new rows may be rejected, more than the {budget:.1%} asked for. Only the "
            "strongest rules and those on single features are left; more rows to learn from would "
            "lower the share."
        )
    return tuple(notices)
