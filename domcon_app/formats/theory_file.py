"""The theory file: JSON in real units that a person can read and a version control can diff."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, Final

from pydantic import ValidationError

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors, write_text
from domcon_app.data.schema import Schema
from domcon_app.formats.rule_form import MOST_DECIMALS, RuleForm, SideForm
from domcon_app.formats.theory_records import (
    ClausesForm,
    EntryForm,
    EvidenceForm,
    FeatureForm,
    ProvenanceForm,
    SatisfiedForm,
    SignatureForm,
    TheoryForm,
    from_version_1,
)
from domcon_app.theory.language import RuleSyntaxError, parse, sentence
from domcon_app.theory.rule import Box, Formula, Rule, as_relation
from domcon_app.theory.theory import Clauses, Entry, Theory
from domcon_app.theory.verdicts import misfit

FORMAT: Final = "domcon-theory"
VERSION: Final = 2
WIDTH = 120


def save_theory(theory: Theory, path: str | Path) -> None:
    write_text(path, theory_text(theory))


def load_theory(path: str | Path) -> Theory:
    with file_errors("read the theory", path):
        raw = Path(path).read_bytes()
    if raw.startswith(b"PK") and b"project.json" in raw:
        raise DomconError(
            f"{path} is a project, not a theory file. "
            "Open it in the window, and use File, Export, Theory file."
        )
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise DomconError(
            f"{path} is not a theory file: it is not UTF-8 or UTF-16 text. "
            "If an editor saved it, save it again as UTF-8."
        ) from None
    return theory_from_text(text, str(path))


def theory_text(theory: Theory) -> str:
    schema, clauses, signature = theory.schema, theory.clauses, theory.signature
    form = TheoryForm(
        format=FORMAT,
        version=VERSION,
        habits=theory.habits,
        accepted_only=theory.accepted_only,
        signature=SignatureForm.model_validate(signature) if signature else None,
        provenance=ProvenanceForm.model_validate(
            replace(theory.provenance, data=data_name(theory))
        ),
        label=schema.label,
        classes=schema.classes,
        features=tuple(map(FeatureForm.model_validate, schema.features)),
        rules=tuple(_entry_form(entry, schema) for entry in theory.entries),
        clauses=_clauses_form(clauses) if clauses else None,
    )
    brief = {"rules", "clauses"}
    content = form.model_dump(mode="json", exclude=brief)
    content |= form.model_dump(mode="json", include=brief, exclude_defaults=True)
    return _laid_out(content, "") + "\n"


def theory_from_text(text: str, name: str = "The theory") -> Theory:
    content = _content(text.removeprefix("\ufeff"), name)
    if content.get("version") == 1:
        content = from_version_1(content)
    try:
        return _theory(TheoryForm.model_validate(content))
    except ValidationError as error:
        cause = _first_fault(error)
    except DomconError as error:
        cause = str(error)
    raise DomconError(f"{name} is damaged: {cause}. Undo the edit, or learn the theory again.")


def data_name(theory: Theory) -> str:
    """The table that the theory was learned from, without the folders of this machine."""
    name = theory.provenance.data.encode(errors="replace").decode()
    path = PureWindowsPath(name)
    return path.name if path.root or name.startswith("~") else name


def json_schema() -> dict[str, Any]:
    """What `resources/theory.schema.json` holds."""
    schema = TheoryForm.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _entry_form(entry: Entry, schema: Schema) -> EntryForm:
    # What was typed for another table may read otherwise against this one's features.
    plain = replace(entry.rule, text="")
    typed = entry.rule.text and _says(entry.rule.text, plain, schema)
    return EntryForm(
        id=entry.rule.id,
        text=sentence(entry.rule if typed else plain, schema),
        origin=entry.origin,
        grade=entry.grade,
        reason=entry.reason,
        verdict=entry.verdict,
        note=entry.note,
        rule=RuleForm.of(plain),
        evidence=EvidenceForm.model_validate(entry.evidence),
    )


def _clauses_form(clauses: Clauses) -> ClausesForm:
    satisfied = (SatisfiedForm(side=SideForm.of(s), clauses=n) for s, n in clauses.satisfied)
    return ClausesForm(space=clauses.space, count=clauses.count, satisfied=tuple(satisfied))


def _laid_out(value: object, indent: str) -> str:
    """JSON that keeps short values, and lists of plain ones, on one line."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if len(indent) + len(line) <= WIDTH:
        return line
    if isinstance(value, dict):
        items = (f'{inner}"{key}": {_laid_out(item, inner)}' for key, item in value.items())
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return line


def _content(text: str, name: str) -> dict[str, Any]:
    way = "Learn a theory from a table, and save it."
    if not text.strip():
        raise DomconError(f"{name} is empty, so it is not a theory file. {way}")
    if not text.lstrip().startswith("{"):
        raise DomconError(f"{name} is not a theory file: it is not a JSON object. {way}")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DomconError(
            f"{name} is damaged or cut short: it is not valid JSON ({error}). "
            "Restore a copy, or learn the theory again."
        ) from None
    if content.get("format") != FORMAT:
        raise DomconError(f'{name} is not a theory file: it lacks "format": "{FORMAT}". {way}')
    if isinstance(version := content.get("version"), int | float) and version > VERSION:
        raise DomconError(
            f"{name} was written by a newer domcon: its format is version {version}, "
            f"and this one reads up to version {VERSION}. Update domcon to open it."
        )
    return content


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = " > ".join(f"no. {at + 1}" if isinstance(at, int) else at for at in fault["loc"])
    if fault["type"] == "missing":
        return f"{place} is missing"
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{place} is no part of the format"
    message = fault["msg"].removeprefix("Value error, ").replace("Input", "it")
    return f"at {place}, {message[0].lower()}{message[1:]}"


def _theory(form: TheoryForm) -> Theory:
    schema = Schema(tuple(feature.value() for feature in form.features), form.label, form.classes)
    _refuse_repeats("the feature", schema.names)
    for feature in schema.features:
        _refuse_repeats(f'in "{feature.name}", the value', feature.values)
        # A category that came with later rows has no column, so there may be fewer.
        if len(feature.one_hot) > len(feature.values):
            raise DomconError(f'"{feature.name}" has a one-hot column that stands for no value')
        if feature.low > feature.high or abs(feature.decimals) > MOST_DECIMALS:
            raise DomconError(f'"{feature.name}" has an impossible range or precision')
    entries = tuple(_entry(entry, number, schema) for number, entry in enumerate(form.rules, 1))
    _refuse_repeats("the rule", tuple(entry.rule.id for entry in entries))
    clauses = None
    if form.clauses:
        satisfied = tuple((one.side.side(), one.clauses) for one in form.clauses.satisfied)
        clauses = Clauses(form.clauses.space, form.clauses.count, satisfied)
        for side, _ in satisfied:
            if reason := misfit(Box((side,)), schema):
                raise DomconError(f"in the clauses, {reason}")
    signature = form.signature.value() if form.signature else None
    provenance = form.provenance.value()
    return Theory(schema, entries, provenance, clauses, form.habits, form.accepted_only, signature)


def _entry(form: EntryForm, number: int, schema: Schema) -> Entry:
    rule = replace(form.rule.rule(), text="")
    if reason := misfit(rule, schema):
        raise DomconError(f"in rule {number}, {reason}")
    worded = sentence(rule, schema)
    # Any wording of the rule will do, so that a file outlives a change of phrasing.
    if form.text != worded and not _says(form.text, rule, schema):
        raise DomconError(
            f"the sentence of rule {number} (“{form.text}”) does not match its structure "
            f"(“{worded}”). Rules are changed on the window's Rules page"
        )
    if form.id != rule.id:
        raise DomconError(f"rule {number} has the id {form.id}, but its content gives {rule.id}")
    if form.text != worded and form.text.isprintable():
        rule = replace(rule, text=form.text)
    said = form.origin, form.verdict, form.note, form.grade, form.reason
    return Entry(rule, form.evidence.value(), *said)


def _says(text: str, rule: Rule, schema: Schema) -> bool:
    """The text reads as the rule. An equation that was saved as a relation reads as a formula."""
    try:
        read = parse(text, schema)
    except RuleSyntaxError:
        return False
    if isinstance(read, Formula) and not (read.when or read.percent) and as_relation(read) == rule:
        return True
    return read == rule


def _refuse_repeats(what: str, names: tuple[str, ...]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise DomconError(f'{what} "{name}" appears {count} times')
