import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.language import clause, literal_text, parse, sentence, tag
from domcon_app.theory.rule import Box, Categories, Relation, Term
from tests.rules import NETWORK, ODD, random_case, random_formula, random_rule, random_schema


def assert_reads_back(rule, schema):
    for text in (sentence(rule, schema), clause(rule, schema)):
        assert text.isprintable()
        assert parse(text, schema).id == rule.id, text


def test_every_sentence_and_clause_parses_back_to_its_rule():
    for seed in range(150):
        theory, _ = random_case(seed, rows=1)
        for rule in theory.enforced:
            assert_reads_back(rule, theory.schema)


@settings(max_examples=80)
@given(st.lists(st.text(max_size=6), min_size=6, max_size=8, unique=True), st.integers(0, 999))
def test_any_text_can_be_a_name_or_a_value(words, seed):
    rng = random.Random(seed)
    schema = random_schema(rng, words)
    for _ in range(6):
        assert_reads_back(random_rule(rng, schema), schema)


@given(st.floats(allow_nan=False, allow_infinity=False).filter(bool))
def test_any_number_reads_back(number):
    assert_reads_back(Relation((Term(("rate",), number),), "=", number, abs(number)), NETWORK)
    assert_reads_back(parse(f"if land = 1 then rate < {number!r}", NETWORK), NETWORK)


def test_the_text_of_a_side_names_the_rows_inside_it():
    for seed in range(40):
        theory, data = random_case(seed)
        boxes = [rule for rule in theory.enforced if isinstance(rule, Box)]
        for side in (side for box in boxes for side in box.literals):
            said = parse(f"never {literal_text(side, theory.schema)}", theory.schema)
            known = data.rows
            if isinstance(side, Categories) and not side.negated:
                at = data.schema.index(side.feature)
                known = known[~(known[:, at] >= len(theory.schema[side.feature].values))]
            expected = Box((side,)).broken(data.schema, known)
            assert (said.broken(data.schema, known) == expected).all()


@pytest.mark.parametrize(
    "text",
    [
        "if service = ssh then protocol = tcp",
        "if flag = REJ then src_bytes = 0",
        "if land = 1 then dst_bytes = 0",
        "if protocol in {icmp, udp} then flag = SF",
        "if protocol = icmp and land = 0 then 0 < rate <= 0.5",
        'if service = "remote job" then "mean size" <= 100',
        "if rate is missing then flag = S0",
        "if flag = S0 then rate is missing",
        "src_bytes is a whole number and src_bytes >= 0",
        "protocol in {icmp, tcp, udp} and protocol is not missing",
        "protocol in {tcp, unseen sctp}",
        "flag != S0",
        "rate <= 0.2 or rate >= 0.7",
        "src_bytes in {0, 1, 5}",
        "dst_bytes + src_bytes <= total-bytes",
        "total-bytes = dst_bytes + src_bytes + 40",
        "total-bytes = rate * src_bytes within 0.01",
        "dst_bytes + src_bytes >= 1",
        "rate = min(src_bytes, dst_bytes, max(total-bytes, 1))",
        "rate = round(src_bytes / dst_bytes), or 0 where undefined",
        "if src_bytes > 0 then rate = (src_bytes + dst_bytes - 1) / src_bytes within 1%",
        "rate = src_bytes * (dst_bytes / 1200) / (1 - (1 + dst_bytes / 1200) ^ -land)",
        "if protocol = tcp then src_bytes >= 20 * dst_bytes",
        "rate = log10(src_bytes) within 0.001% + rounding, solved for src_bytes",
    ],
)
def test_natural_sentences_are_the_plainest_wording(text):
    assert sentence(replace(parse(text, NETWORK), text=""), NETWORK) == text


def test_a_written_rule_is_shown_as_it_was_written_on_one_line():
    typed = "if protocol != tcp then service != ssh"
    assert sentence(parse(typed, NETWORK), NETWORK) == typed
    assert sentence(parse(typed.replace(" then", "\n\tthen"), NETWORK), NETWORK) == typed
    broken = parse('flag != unseen "a\nb"', NETWORK)
    assert sentence(broken, NETWORK) == 'flag != unseen "a\\nb"'


@settings(max_examples=150)
@given(st.lists(st.text(max_size=6), min_size=6, max_size=8, unique=True), st.integers(0, 9999))
def test_any_formula_reads_back(words, seed):
    rng = random.Random(seed)
    schema = random_schema(rng, words if seed % 2 else [*ODD, "min", "log(x)", "rounding"])
    assert_reads_back(random_formula(rng, schema), schema)


def test_a_long_list_is_shown_by_what_it_leaves_out():
    port = Feature("port", "categorical", tuple("abcdef"))
    schema = Schema((port, NETWORK["src_bytes"]))
    rule = parse("if port in {a, b, c, d, e} then src_bytes = 0", schema)
    assert sentence(replace(rule, text=""), schema) == "if port != f then src_bytes = 0"


def test_the_clause_is_a_disjunction():
    rule = parse("if land = 1 then flag = S0", NETWORK)
    assert clause(rule, NETWORK) == "flag ∈ {S0} ∨ land ∈ {0}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if service = ssh then protocol = tcp", "exclusive"),
        ("if service = ntp then protocol in {tcp, udp}", "inclusive"),
        ("if flag = REJ then src_bytes = 0", "exclusive"),
        ("if flag = REJ then src_bytes <= 9", "inclusive"),
        ("rate <= 0.2 or rate >= 0.7", "prohibitive"),
        ("rate >= 0", None),
        ("src_bytes <= dst_bytes", None),
        ("if flag = REJ and land = 1 then rate = 0", None),
    ],
)
def test_tags(text, expected):
    assert tag(parse(text, NETWORK), NETWORK) == expected
