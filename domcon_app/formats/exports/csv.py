"""Every rule as a row of a table, for a spreadsheet."""

from pathlib import Path

import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.data.load import opened
from domcon_app.data.reading.part import Expected
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.data.write import write_table
from domcon_app.formats.exports.target import Target
from domcon_app.theory.groups import group_ids
from domcon_app.theory.language import clause, name_text, sentence, tag
from domcon_app.theory.theory import Theory

NOT_MEASURED = "not measured"


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    write_table(_table(theory), target.path)
    return ()


def recognises(path: Path) -> bool:
    """A column that someone has added would be lost, so such a table does not count."""
    try:
        (part, *more) = opened(
            Source((str(path),), None, ReadOptions(header_row=1)), Expected()
        ).parts
    except DomconError:
        return False
    own = list(_table(Theory(Schema(()), ())).columns)
    return not more and list(part.header[:3]) == own[:3] and set(part.header) <= set(own)


def _table(theory: Theory) -> pd.DataFrame:
    schema, entries, groups = theory.schema, theory.entries, group_ids(theory)
    rules = [entry.rule for entry in entries]
    evidence = [entry.evidence if entry.evidence.measured else None for entry in entries]
    columns = {
        "id": [rule.id for rule in rules],
        "rule": [sentence(rule, schema) for rule in rules],
        "clause": [clause(rule, schema) for rule in rules],
        "features": [", ".join(map(name_text, rule.features)) for rule in rules],
        "type": [tag(rule, schema) for rule in rules],
        "origin": [entry.origin for entry in entries],
        "verdict": [entry.verdict for entry in entries],
        "enforced": [entry.enforced for entry in entries],
        "applies_to": [one.support if one else NOT_MEASURED for one in evidence],
        "expected_by_chance": [round(one.expected, 2) if one else None for one in evidence],
        "exceptions": [one.exceptions if one else NOT_MEASURED for one in evidence],
        "held_out_violations": pd.array([one and one.held_out for one in evidence], dtype="Int64"),
        "note": [entry.note for entry in entries],
        "grade": [entry.grade for entry in entries],
        "reason": [entry.reason for entry in entries],
        "group": [groups[rule.id] for rule in rules],
        "defines": [rule.defines for rule in rules],
        "signature": [theory.signature_text if theory.signature else ""] * len(rules),
    }
    return pd.DataFrame(columns)
