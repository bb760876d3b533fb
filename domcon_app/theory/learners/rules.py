"""The default learner: short boxes, relations and near-rules, within a budget of rejected rows."""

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
    intruders,
    sample_of,
    sample_size,
)
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.formulas.fitting import most_missed
from domcon_app.theory.learners.short.candidate import most_exceptions
from domcon_app.theory.learners.short.choose import RuleChoice
from domcon_app.theory.learners.short.ranking import merged, ranked
from domcon_app.theory.learners.short.search import search
from domcon_app.theory.learners.short.trimming import trimmed
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.premise import tidy
from domcon_app.theory.rule import Box, Formula, Rule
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
    domain = domain_entries(sample, part(progress, 0.02, 0.04), settings.budget)
    schema, formulas, chosen, rejected, seen = search(
        sample, settings, part(progress, 0.04, searched)
    )
    sample = replace(sample, schema=schema)
    gaps = {entry.rule: entry.evidence.expected for entry in domain if entry.evidence.expected}
    if len(sample) == rows:
        batches = in_batches(sample)
    if seen < rows:
        exact = [*(choice.rule for choice in chosen if not choice.near), *gaps]
        smaller = trimmed(
            exact, sample, intruders(exact, batches, part(progress, searched, fitted))
        )
        chosen = [fit for choice in chosen for fit in _fitted(choice, smaller.get(choice.rule))]
        gaps = {smaller[rule]: expected for rule, expected in gaps.items() if rule in smaller}
    entries = _entries(formulas, chosen, sample, rows, batches, settings, part(progress, fitted, 1))
    entries += [
        Entry(rule, Evidence(rows, round(expected * rows / len(sample), 2)))
        for rule, expected in gaps.items()
    ]
    entries += [
        replace(entry, evidence=Evidence(rows)) for entry in domain if not entry.evidence.expected
    ]
    notices = _notices(domain, rejected, settings.budget)
    return Theory(schema, tuple(entries), Provenance(expected_rejected=rejected, notices=notices))


def _fitted(choice: RuleChoice, smaller: Rule | None) -> Iterator[RuleChoice]:
    """What is left of a choice once trimmed, and the whole of it if that may be a near-rule."""
    if smaller:
        yield choice._replace(rule=smaller)
    if not smaller or (smaller != choice.rule and choice.strength >= TUNING.strong):
        yield choice._replace(near=True)


def _entries(
    formulas: list[Formula],
    chosen: list[RuleChoice],
    sample: Dataset,
    rows: int,
    batches: Batches,
    settings: LearnSettings,
    progress: Progress,
) -> list[Entry]:
    """The rules with their evidence, best first. Only one that no row breaks is enforced."""
    choices: dict[Rule, RuleChoice] = {
        tidy(choice.rule, sample.schema) if isinstance(choice.rule, Box) else choice.rule: choice
        for choice in merged(chosen)
    }
    found = evidence_of([*choices, *formulas], sample, batches, progress)
    evidence = dict(zip(choices, found, strict=False))
    exact = [rule for rule, found in evidence.items() if not found.exceptions]
    near = [
        rule
        for rule, found in evidence.items()
        if 0 < found.exceptions <= min(most_exceptions(rows), found.expected / TUNING.near_ratio)
    ]
    appeal = {rule: choice.appeal for rule, choice in choices.items()}
    return [
        *(
            Entry(formula, own, "near" if own.exceptions else "learned")
            for formula, own in zip(formulas, found[len(choices) :], strict=True)
            if own.exceptions <= most_missed(own.support)
        ),
        *ranked([Entry(rule, evidence[rule]) for rule in exact], appeal),
        *ranked([Entry(r, evidence[r], "near") for r in near], appeal)[: settings.near_rules],
    ]


def _notices(domain: list[Entry], rejected: float | None, budget: float) -> tuple[str, ...]:
    notices = [
        f'"{entry.rule.features[0]}" has so many rare categories that new ones are to be expected, '
        "so the rule that lists its known values is off until you accept it."
        for entry in domain
        if not entry.enforced
    ]
    if rejected is not None and rejected > budget:
        notices.append(
            f"About {rejected:.1%} of new rows may be rejected, more than the {budget:.1%} asked "
            "for. Only the strongest rules and those on single features are left; more rows to "
            "learn from would lower the share."
        )
    return tuple(notices)
