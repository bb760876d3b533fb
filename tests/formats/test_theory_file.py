import json
from dataclasses import fields, replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.common.files import resource
from domcon_app.data.schema import Edge, Feature, Schema
from domcon_app.data.source import ReadOptions
from domcon_app.formats.theory_file import (
    json_schema,
    load_theory,
    save_theory,
    theory_from_text,
    theory_text,
)
from domcon_app.formats.theory_records import UNGRADED, ValueForm
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.rule import Categories, as_relation
from domcon_app.theory.theory import Clauses, Entry, Evidence, LearnSettings, Provenance, Theory
from tests.rules import NETWORK, random_case

FIXTURE = Path(__file__).parents[1] / "fixtures" / "theory-v2.json"
VERSION_1 = FIXTURE.with_name("theory-v1.json")


def version_1_theory():
    """What the fixture of version 1 holds: every part of that format."""
    edges = (Edge(0.0, True), Edge(0.5, False))
    rate = replace(NETWORK["rate"], edges=edges, has_missing=True, has_infinite=True, typical=0.25)
    zone = Feature("zone", "categorical", ("in", "out"), one_hot=("z_in", "z_out"), protected=True)
    features = (NETWORK["flag"], NETWORK["src_bytes"], NETWORK["total-bytes"], rate, zone)
    schema = Schema(features, "class", ("attack", "normal"))
    rules = {
        "if flag = REJ then src_bytes = 0": (
            Evidence(120, 61.5, held_out=0),
            "learned",
            "accepted",
        ),
        "if rate is missing then zone = out": (Evidence(40, 20.0, 2, (7, 19)), "near"),
        "rate <= 0.2 or 0.4 < rate < 0.9": (Evidence(900), "learned", "rejected", "größe\n“gap”"),
        "flag in {REJ, RSTO, S0, SF} and flag is not missing": (),
        "src_bytes is a whole number and src_bytes >= 0": (),
    }
    learned = (Entry(parse(text, schema), *rest or [Evidence()]) for text, rest in rules.items())
    relation = as_relation(parse("src_bytes = rate * total-bytes + 40 within 0.5", schema))
    entries = (
        *(replace(entry, grade="habit", reason=UNGRADED) for entry in learned),
        Entry(relation, origin="written"),
    )
    settings = LearnSettings("valiant", 0.02, 10, 2, 3, True, (("rate", edges),), 5)
    reading = ReadOptions("class", False, (), ";", 1, ",", "Sheet1", (("flag", "categorical"),))
    reading = replace(reading, guess_unknown=False)
    columns = ("flag", "src_bytes", "total-bytes", "rate", "z_in", "z_out", "class")
    made = Provenance("flows.csv", "ab12", 900, settings, reading, columns, 0.004, ("Hi",), "1.0.0")
    clauses = Clauses(64, 20, ((Categories("flag", ("S0",)), 5),))
    return Theory(schema, entries, made, clauses, habits=True)


def fixture_theory():
    """Every part of the format."""
    old = version_1_theory()
    flag, sent, *others = old.schema.features
    sent = replace(sent, unknown=(-9999.0,), has_blanks=True, has_missing=True, percent=True)
    schema = replace(old.schema, features=(flag, sent, *others))
    texts = (
        "IF flag is SF then rate = src_bytes / total-bytes within 1% + rounding"
        ", or 0 where undefined",
        "rate = log10(src_bytes) within 2, solved for src_bytes",
    )
    formulas = (Entry(parse(text, schema), origin="written") for text in texts)
    made = replace(old.provenance, laws_rejected=0.001, class_rejected=(("attack", 90, 0.01),))
    theory = replace(old, schema=schema, entries=(*old.entries, *formulas), provenance=made)
    return theory.signed("The auditor", "2027-01-31")


def test_the_fixture_opens_whole():
    theory = load_theory(FIXTURE)
    assert theory == fixture_theory() and theory.signature_holds
    assert theory.entries[-2].rule.text.startswith("IF flag is SF then")


def test_the_version_1_fixture_opens_whole_and_keeps_its_ids_words_and_enforced_rules():
    theory, filed = load_theory(VERSION_1), json.loads(VERSION_1.read_text("utf-8"))["rules"]
    assert theory == version_1_theory()
    for opened in (theory, theory_from_text(theory_text(theory))):
        shown = [(e.rule.id, sentence(e.rule, theory.schema)) for e in opened.entries]
        assert shown == [(entry["id"], entry["text"]) for entry in filed]
        assert [e.enforced for e in opened.entries] == [True, False, False, True, True, True]


@pytest.mark.parametrize(
    "form", [form for form in ValueForm.__subclasses__() if form.__module__ == ValueForm.__module__]
)
def test_every_field_of_a_saved_value_is_in_the_format(form):
    passing = {"known", "known_columns"}  # These serve one reading, and are never saved.
    assert set(form.model_fields) == {field.name for field in fields(form.builds)} - passing


def test_text_typed_for_another_table_gives_way_to_one_that_is_true_of_this():
    rule = parse("if flag != S0 then rate = 0", NETWORK)
    flag = replace(NETWORK["flag"], values=(*NETWORK["flag"].values, "SH"))
    theory = Theory(Schema((flag, NETWORK["rate"])), (Entry(rule),))
    (opened,) = theory_from_text(theory_text(theory)).enforced
    assert opened == rule and "SH" in sentence(opened, theory.schema)


def test_the_fixture_holds_every_key_of_the_format():
    schema, text = json_schema(), FIXTURE.read_text("utf-8")
    keys = {
        key for form in (schema, *schema["$defs"].values()) for key in form.get("properties", ())
    }
    assert [key for key in keys if f'"{key}":' not in text] == []


def test_a_theory_round_trips_exactly_as_strict_json(tmp_path):
    validator = jsonschema.Draft202012Validator(json_schema())
    for theory in (fixture_theory(), *(random_case(seed, rows=1)[0] for seed in range(10))):
        save_theory(theory, tmp_path / "theory.json")
        text = (tmp_path / "theory.json").read_bytes().decode()
        assert load_theory(tmp_path / "theory.json") == theory
        assert theory_text(theory_from_text(text)) == text
        validator.validate(json.loads(text, parse_constant=pytest.fail))


def test_the_published_schema_is_in_step():
    assert json.loads(resource("theory.schema.json").read_text("utf-8")) == json_schema()


def test_numpy_numbers_are_saved_as_plain_ones():
    evidence = Evidence(np.int64(3), np.float32(0.5), np.intp(1), (np.int64(9),))
    theory = Theory(NETWORK, (Entry(parse("rate > 0", NETWORK), evidence),))
    assert theory_from_text(theory_text(theory)) == theory


def test_a_verdict_changes_one_line():
    theory = fixture_theory()
    first = replace(theory.entries[0], verdict="rejected")
    before = theory_text(theory).splitlines()
    after = theory_text(replace(theory, entries=(first, *theory.entries[1:]))).splitlines()
    changed = [new.strip() for old, new in zip(before, after, strict=True) if old != new]
    assert changed == ['"verdict": "rejected",']


@pytest.mark.parametrize("path", ["/home/ada/secret/t.csv", r"C:\Users\ada\t.csv", "~/ada/t.csv"])
def test_no_folder_of_this_machine_is_saved(path):
    text = theory_text(Theory(NETWORK, (), Provenance(data=path)))
    assert "ada" not in text and '"t.csv"' in text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_saved_again_by_an_editor_opens(tmp_path, encoding):
    text = FIXTURE.read_text("utf-8").replace("if flag = REJ then", "IF flag is REJ THEN")
    (tmp_path / "t.json").write_text(text, encoding=encoding, newline="\r\n")
    assert load_theory(tmp_path / "t.json") == fixture_theory()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 2,', '"version": 3,', "newer domcon"),
        ('["log10", "src_bytes"]', '["eval", "src_bytes"]', "is not an expression"),
        ('["log10", "src_bytes"]', '["log10", "src_bytes", 1]', "is not an expression"),
        ('["log10", "src_bytes"]', '["abs", ' * 40 + '"src_bytes"' + "]" * 40, "30 levels"),
        ('["log10", "src_bytes"]', '["log", "src_bytes"]', "sentence of rule 8"),
        ('"domcon-theory"', '"domcon-project"', "not a theory file"),
        ("then src_bytes = 0", "then src_bytes = 5", "sentence of rule 1 .* does not match"),
        ("then src_bytes = 0", "then what?", "sentence of rule 1 .* does not match"),
        ('"values": ["REJ"]', '"values": ["SF"]', "sentence of rule 1 .* does not match"),
        ('"feature": "zone"', '"feature": "area"', 'rule 2, "area" is not one of'),
        ('"feature": "zone"', '"feature": "src_bytes"', 'rule 2, "src_bytes" holds numbers'),
        ('"feature": "zone"', '"feature": "rate"', "two sides on one feature"),
        ('"values": ["REJ"]', '"values": ["REJ"], "negated": true', "rules on one feature"),
        ('"values": ["REJ"]', '"values": ["REJ"], "intervals": []', 'either "values" or'),
        ('"id": "', '"id": "0', "rule 1 has the id"),
        ('"accepted"', '"yes"', "rules > no. 1 > verdict, it should be 'open'"),
        ('"note"', '"notes"', "note is missing"),
        ('"support"', '"suport"', "suport is no part of the format"),
        ('"tolerance": 0.5', '"tolerance": NaN', "tolerance, it should be"),
        ('"name": "total-bytes"', '"name": "rate"', '"rate" appears 2 times'),
        ('["z_in", "z_out"]', '["z_in", "z_out", "z"]', "one-hot column"),
        ('"decimals": 2', '"decimals": 999', "precision"),
        ('"rules": [', '"rules": [[', "not valid JSON .*line"),
    ],
)
def test_a_damaged_file_names_the_cause(old, new, words):
    text = FIXTURE.read_text("utf-8")
    assert old in text
    with pytest.raises(DomconError, match=rf"(?s)^t\.json.*{words}"):
        theory_from_text(text.replace(old, new, 1), "t.json")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b" \n", "is empty"),
        (b"a,b\n1,2\n", "not a theory file"),
        (b"[1]", "not a theory file"),
        (b"PK\x03\x04\xff\xfe", "not UTF-8 or UTF-16 text"),
        (b"PK\x03\x04\xffproject.json", "is a project"),
        (b'{"format": "domcon-theory", "vers', "cut short"),
        (None, "Cannot read"),
    ],
)
def test_another_kind_of_file_is_named_as_such(tmp_path, content, words):
    if content:
        (tmp_path / "t.json").write_bytes(content)
    with pytest.raises(DomconError, match=words):
        load_theory(tmp_path / "t.json")
