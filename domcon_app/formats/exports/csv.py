"""Every rule as a row of a table, for a spreadsheet."""

from pathlib import Path

import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.data.load import opened
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.coding import as_they_are
from domcon_app.data.reading.part import Expected
from domcon_app.data.reading.table import Table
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


def recognises(path: Path, theory: Theory | None) -> bool:
    """Not if someone has added a column, a verdict or a note, which would be lost."""
    try:
        files = opened(Source((str(path),), None, ReadOptions(header_row=1)), Expected())
        (part, *more), own = files.parts, list(_table(Theory(Schema(()), ())).columns)
        if more or list(part.header[:3]) != own[:3] or not set(part.header) <= set(own):
            return False
        return theory is None or _says_no_more(files.read(quiet, may_be_empty=True), theory)
    except DomconError:
        return False


def _says_no_more(table: Table, theory: Theory) -> bool:
    def texts(name: str) -> list[str]:
        cells = as_they_are(table.columns.get(name, Cells.empty(len(table))))
        return pd.Series(cells).astype("string").fillna("").tolist()

    # A spreadsheet takes some ids for numbers, so a rule is also known by its sentence.
    entries = {
        sentence(entry.rule, theory.schema): entry for entry in theory.entries
    } | theory.by_id
    for rule_id, text, verdict, note in zip(
        *map(texts, ("id", "rule", "verdict", "note")), strict=True
    ):
        entry = entries.get(rule_id) or entries.get(text)
        if verdict not in ("", "open", entry and entry.verdict):
            return False
        if note.split() not in ([], entry and entry.note.split()):
            return False
    return not table.set_aside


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
