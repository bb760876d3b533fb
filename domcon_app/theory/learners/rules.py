"""The default learner: short boxes, relations and near-rules, within a budget of rejected rows."""

from collections import Counter
from dataclasses import replace

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.bins import binned, rule_edges
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.theory.evidence import Tally
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.short.batches import (
    Batches,
    in_batches,
    sample_of,
    sample_size,
    trimmed,
)
from domcon_app.theory.learners.short.candidate import NEAR_RATIO, most_exceptions
from domcon_app.theory.learners.short.choose import Choice
from domcon_app.theory.learners.short.search import search
from domcon_app.theory.premise import tidy
from domcon_app.theory.rule import Box, Rule
from domcon_app.theory.theory import Entry, LearnSettings, Provenance, Theory

# Each earlier rule on one of its features takes a rule's place in the ranking down by this factor.
REPEAT = 0.7
VARIED_RULES = 100


def learn(data: Dataset, settings: LearnSettings, progress: Progress = quiet) -> Theory:
    if len(data) <= sample_size(len(data.schema)):
        return learn_sample(data, len(data), in_batches(data), settings, progress)
    sample, rows = sample_of(in_batches(data)(part(progress, 0, 0.1)), settings.seed)
    return learn_sample(sample, rows, in_batches(data), settings, part(progress, 0.1, 1))


def learn_sample(
    sample: Dataset, rows: int, batches: Batches, settings: LearnSettings, progress: Progress
) -> Theory:
    """Search the result of `sample_of`, then hold each rule to all the rows of `batches`."""
    if not 0 <= settings.budget <= 1 or settings.near_rules < 0:
        raise DomconError(
            "The share of rows that rules may reject must be from 0 to 1 (0.01 is 1%), and the "
            "number of near-rules cannot be negative."
        )
    searched = 0.95 if len(sample) == rows else 0.6
    sample = binned(sample, rule_edges, settings.edges, part(progress, 0, 0.02))
    domain = domain_entries(sample, part(progress, 0.02, 0.04), settings.budget)
    chosen, rejected = search(sample, settings, part(progress, 0.04, searched))
    gaps = [entry for entry in domain if entry.evidence.expected]
    domain = [entry for entry in domain if not entry.evidence.expected]
    if len(sample) < rows:
        exact = [c.rule for c in chosen if not c.near] + [entry.rule for entry in gaps]
        boxes = [rule for rule in exact if isinstance(rule, Box)]
        fitted: dict[Rule, Rule] = {**trimmed(boxes, sample, batches(part(progress, searched, 0.8)))}
        chosen = [choice._replace(rule=fitted.get(choice.rule, choice.rule)) for choice in chosen]
        gaps = [replace(entry, rule=fitted[entry.rule]) for entry in gaps if entry.rule in fitted]
    else:
        batches = in_batches(sample)
    counting = part(progress, max(searched, 0.8), 1)
    entries = _entries(chosen, sample.schema, rows, batches, settings.near_rules, counting)
    for entry in gaps + domain:
        expected = round(entry.evidence.expected * rows / len(sample), 2)
        entries.append(replace(entry, evidence=replace(entry.evidence, support=rows, expected=expected)))
    notices = _notices(domain, rejected, settings.budget)
    provenance = Provenance(expected_rejected=rejected, notices=notices)
    return Theory(sample.schema, tuple(entries), provenance)


def _entries(
    chosen: list[Choice], schema: Schema, rows: int, batches: Batches, near_rules: int, progress: Progress
) -> list[Entry]:
    """The rules with their evidence, best first. Only one that no row breaks is enforced."""
    choices = {tidy(c.rule, schema) if isinstance(c.rule, Box) else c.rule: c for c in chosen}
    tally = Tally(list(choices), schema)
    for batch in batches(progress):
        tally.add(batch)
    evidence = dict(zip(choices, tally.evidence(), strict=True))
    exact = [rule for rule, found in evidence.items() if not found.exceptions]
    near = [
        rule
        for rule, found in evidence.items()
        if 0 < found.exceptions <= min(most_exceptions(rows), found.expected / NEAR_RATIO)
    ]
    near.sort(key=lambda rule: -choices[rule].strength)
    return [
        Entry(rule, evidence[rule], "near" if evidence[rule].exceptions else "learned")
        for rules in (exact, near[:near_rules])
        for rule in _ranked({rule: choices[rule].appeal for rule in rules})
    ]


def _ranked(appeal: dict[Rule, float]) -> list[Rule]:
    """The most appealing first, but so that the first screens speak of many features."""
    queue = sorted(((rule, own, rule.features) for rule, own in appeal.items()), key=lambda q: -q[1])
    said: Counter[str] = Counter()
    ranked = []
    while queue and len(ranked) < VARIED_RULES:
        scores = [own * REPEAT ** sum(said[name] for name in names) for _, own, names in queue]
        rule, _, names = queue.pop(scores.index(max(scores)))
        ranked.append(rule)
        said.update(names)
    return ranked + [rule for rule, _, _ in queue]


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
