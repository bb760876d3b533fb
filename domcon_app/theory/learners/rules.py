"""The default learner: short boxes, relations and near-rules, within a budget of rejected rows."""

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.bins import binned, rule_edges
from domcon_app.data.dataset import Dataset
from domcon_app.theory.evidence import Tally
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.short.search import search
from domcon_app.theory.premise import tidy
from domcon_app.theory.rule import Box
from domcon_app.theory.theory import Entry, LearnSettings, Provenance, Theory


def learn(data: Dataset, settings: LearnSettings, progress: Progress = quiet) -> Theory:
    data = binned(data, rule_edges, settings.edges, part(progress, 0, 0.05))
    chosen, rejected = search(data, settings, part(progress, 0.05, 0.9))
    chosen.sort(key=lambda choice: (choice.near, -choice.appeal))
    rules = [tidy(c.rule, data.schema) if isinstance(c.rule, Box) else c.rule for c in chosen]
    tally = Tally(rules, data.schema)
    tally.add(data, part(progress, 0.9, 1))
    entries = [
        Entry(rule, evidence, "near" if evidence.exceptions else "learned")
        for rule, evidence in zip(rules, tally.evidence(), strict=True)
    ]
    entries += domain_entries(data)
    return Theory(data.schema, tuple(entries), Provenance(expected_rejected=rejected))
