"""Every rule as a row of a table, for a spreadsheet."""

import pandas as pd

from domcon_app.data.write import write_table
from domcon_app.formats.exports.target import Target
from domcon_app.theory.language import clause, name_text, sentence, tag
from domcon_app.theory.theory import Theory


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    schema, entries = theory.schema, theory.entries
    rules = [entry.rule for entry in entries]
    evidence = [entry.evidence for entry in entries]
    columns = {
        "id": [rule.id for rule in rules],
        "rule": [sentence(rule, schema) for rule in rules],
        "clause": [clause(rule, schema) for rule in rules],
        "features": [", ".join(map(name_text, rule.features)) for rule in rules],
        "type": [tag(rule, schema) for rule in rules],
        "origin": [entry.origin for entry in entries],
        "verdict": [entry.verdict for entry in entries],
        "enforced": [entry.enforced for entry in entries],
        "applies_to": [one.support for one in evidence],
        "expected_by_chance": [round(one.expected, 2) for one in evidence],
        "exceptions": [one.exceptions for one in evidence],
        "held_out_violations": pd.array([one.held_out for one in evidence], dtype="Int64"),
        "note": [entry.note for entry in entries],
    }
    write_table(pd.DataFrame(columns), target.path)
    return ()
