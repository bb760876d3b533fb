import random

import pytest

from domcon_app.theory.language import RuleSyntaxError, Tie, complete, parse, parse_tie, sentence
from tests.build import table
from tests.rules import NETWORK, random_case, random_formula


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("IF Service IS SSH, Then PROTOCOL == 'tcp'.", "if service = ssh then protocol = tcp"),
        ("service = ssh => protocol = tcp", "if service = ssh then protocol = tcp"),
        ("never service = ssh and protocol is not tcp", "if service = ssh then protocol = tcp"),
        ("if protocol ≠ tcp then never service = ssh", "if service = ssh then protocol = tcp"),
        ("if land = 1 then flag = S0 or flag = SF", "if land = 1 then flag in {S0, SF}"),
        ("if land = 1 then flag is one of (S0, SF)", "if land = 1 then flag in {S0, SF}"),
        ("if land > 0 then rate = 0 or flag = S0", "if land = 1.0 and rate != 0 then flag = S0"),
        ("rate is between .1 and 5e-1", "0.1 <= rate <= 0.5"),
        ("rate not between 0.1 and 0.5", "rate < 0.1 or rate > 0.5"),
        ("0.5 ≥ rate", "rate ≤ 0.5"),
        ("rate>-1", "not rate <= −1"),
        ("if rate > 0.2 then rate >= 0.7", "rate <= 0.2 or rate >= 0.7"),
        ("if service = remote job then mean size<9", 'service != “remote job” or "mean size" < 9'),
        ("total-bytes-src_bytes ≥ dst_bytes", "src_bytes + dst_bytes <= total-bytes"),
        ("src_bytes < dst_bytes", "src_bytes <= dst_bytes - 1"),
        ("rate × src_bytes = dst_bytes ± 1", "dst_bytes = rate * src_bytes within 1"),
        ("2 * (src_bytes + 1) <= dst_bytes", "2 * src_bytes + 2 <= dst_bytes"),
        ("rate = LN(src_bytes) ÷ dst_bytes**2", "rate = (log((src_bytes))) / dst_bytes ^ 2"),
        ("rate = round(src_bytes / 7, 2)", "rate = round(src_bytes / 7 * 100) / 100"),
        ("rate = src_bytes-min(dst_bytes,1)", "rate = src_bytes - min(dst_bytes, 1)"),
        ("if rate > src_bytes then land = 1", "if land = 0 then rate <= src_bytes"),
        ("(land = 0) or ((rate) <= src_bytes)", "if land = 1 then rate <= src_bytes"),
        ("rate <= sqrt(4) / 8", "rate <= 0.25"),
        ("src_bytes / 2 <= dst_bytes", "0.5 * src_bytes <= dst_bytes"),
        ("src_bytes is an integer", "src_bytes is a whole number"),
        ("flag != missing", "flag is not missing"),
    ],
)
def test_other_spellings_give_the_same_rule(typed, plain):
    assert parse(typed, NETWORK) == parse(plain, NETWORK)


@pytest.mark.parametrize(
    ("text", "breaking"),
    [
        ("if kind != a then n = 0", [1]),
        ("if n = 5 then kind = a", [1]),
        ("if n = 5 then kind = a and kind is not missing", [1, 3]),
        ("if kind = b then n is not missing", [4]),
        ("if kind is missing or kind = a then n >= 6", [0, 3, 5]),
        ("kind in {a, b}", [2]),
        ("kind != b", [1, 4]),
        ("n is a whole number", [5]),
        ("if kind = a then n is missing", [0, 5]),
    ],
)
def test_gaps_and_unseen_categories_break_only_rules_that_speak_of_them(text, breaking):
    known = table({"kind": ["a", "b"], "n": [0, 9]}).schema
    later = table({"kind": ["a", "b", "new", None, "b", "a"], "n": [5, 5, 5, 5, None, 0.5]})
    assert parse(text, known).broken(later.schema, later.rows).nonzero()[0].tolist() == breaking


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("if servce = ssh then land = 0", "servce", "Did you mean service?"),
        ("if service = shh then land = 0", "shh", "Did you mean ssh?"),
        ("protocol = quic", "quic", "Choose from icmp, tcp, udp."),
        ("total-byte > 3", "total-byte", "Did you mean total-bytes?"),
        ("if class = normal then land = 0", "class", "It is the label"),
        ("if flag = REJ than land = 0", "than", "Did you mean “then”?"),
        ("if flag = REJ", "", "not finished"),
        ("", "", "a feature"),
        ('service = "ssh', '"ssh', "closing"),
        ("flag < 3", "flag < 3", "holds categories"),
        ("flag + rate <= 1", "flag + rate <= 1", "holds categories"),
        ("rate in {1, x}", "x", "a number"),
        ("if land = 1 then rate = 0 and flag = S0", "and", "two rules"),
        ("if land = 1 or rate = 0 then flag = S0", "or", "two rules"),
        ("if rate = src_bytes then land = 1", "rate = src_bytes", "after “then”"),
        ("rate <= src_bytes and land = 1", "and", "two rules"),
        ("if rate < src_bytes then rate < dst_bytes", "rate < dst_bytes", "not two"),
        ("if land = 1 then rate is a whole number", "then", "a rule of its own"),
        ("rate != src_bytes", "rate != src_bytes", "Compare these features"),
        ("rate = src_bytes / (1 - 1)", "(1 - 1)", "divides by zero"),
        ("rate = src_bytes * log(0)", "log(0)", "no value"),
        ("rate = sqr(src_bytes)", "sqr", "Did you mean sqrt?"),
        ("rate = min(src_bytes)", "min(src_bytes)", "two values"),
        ("rate = abs(src_bytes, 2)", "abs(src_bytes, 2)", "one value"),
        ("rate = round(src_bytes, 0.5)", "round(src_bytes, 0.5)", "decimals"),
        ("(src_bytes + servce) / 2 <= 1", "servce", "Did you mean service?"),
        ("rate = (src_bytes + 1", "", "“)”"),
        ("rate = src_bytes within x", "x", "a tolerance"),
        ("rate <= 1 / src_bytes, or 0 where undefined", ", or 0 where undefined", "equation"),
        ("rate = max(src_bytes, 1), solved for src_bytes", "src_bytes", "cannot be solved"),
        ("rate between 5 and 1", "rate between 5 and 1", "smaller one first"),
        ("rate <= rate", "rate <= rate", "does not depend"),
        ("rate <= 1e999", "1e999", "too large"),
        ("rate <= 1,000", ",", "Expected"),
    ],
)
def test_errors_point_at_the_place(text, place, words):
    with pytest.raises(RuleSyntaxError) as caught:
        parse(text, NETWORK)
    assert words in str(caught.value)
    assert text[caught.value.start : caught.value.end] == place


@pytest.mark.parametrize("piece", ["(", "-", "not ", "abs(", "rate ^ ", "rate * "])
def test_nesting_has_a_stated_limit(piece):
    with pytest.raises(RuleSyntaxError, match="at most 30 levels") as caught:
        parse(piece * 2000 + "rate <= 1", NETWORK)
    assert 0 <= caught.value.start < caught.value.end < 40 * len(piece)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("src_bytes = rate * dst_bytes", "src_bytes", '"src_bytes" from "rate"|"rate" from "src'),
        ("if land = 1 then 2 * dst_bytes = rate", "rate", "already works out"),
    ],
)
def test_a_formula_that_clashes_with_others_is_refused_at_its_feature(text, place, words):
    beside = [parse("if flag = SF then rate = src_bytes / dst_bytes", NETWORK)]
    with pytest.raises(RuleSyntaxError, match=words) as caught:
        parse(text, NETWORK, beside)
    assert text[caught.value.start : caught.value.end] == place
    assert parse("if flag = S0 then rate = 2 * dst_bytes", NETWORK, beside).defines == "rate"


def test_ties_are_sums_of_changes():
    tie = Tie((("a b", -1.0), ("n", 40.0)), -5.0)
    assert parse_tie("change(a b) >= 40 * change('n') + 5") == (tie,)
    assert parse_tie("2 * (change(a) - 1) = 0") == (Tie((("a", 2),), 2), Tie((("a", -2),), -2))
    for text in ("a >= 1", "change(a) * change(b) <= 1", "change(a) < 1", "1 <= 2", "change() = 1"):
        with pytest.raises(RuleSyntaxError):
            parse_tie(text)


def test_half_typed_text_gives_a_rule_or_a_placed_error():
    rng = random.Random(0)
    for seed in range(60):
        theory, _ = random_case(seed, rows=1)
        texts = [sentence(rule, theory.schema) for rule in theory.enforced]
        texts += [sentence(random_formula(rng, theory.schema), theory.schema) for _ in range(8)]
        for one in texts:
            other = rng.choice(texts)
            text = one[: rng.randint(0, len(one))] + other[rng.randint(0, len(other)) :]
            assert 0 <= complete(text, len(text), theory.schema)[0] <= len(text)
            try:
                rule = parse(text, theory.schema)
            except RuleSyntaxError as error:
                assert 0 <= error.start <= error.end <= len(text)
            else:
                assert parse(sentence(rule, theory.schema), theory.schema).id == rule.id


@pytest.mark.parametrize(
    ("text", "typed", "offers"),
    [
        ("if se", "se", ["service"]),
        ("if bytes", "bytes", ["src_bytes", "dst_bytes", "total-bytes"]),
        ("if total-", "total-", ["total-bytes"]),
        ('if "mean s', '"mean s', ['"mean size"']),
        ("if flag ", "", ["=", "!=", "is", "not in", "in"]),
        ("if flag = r", "r", ["REJ", "RSTO"]),
        ("if protocol=", "=", ["="]),
        ("if protocol in {tcp, ", "", ["icmp", "tcp", "udp"]),
        ("if flag = REJ ", "", ["and", "or", "then"]),
        ("if flag = REJ TH", "TH", ["then"]),
        ("rate is not m", "m", ["missing"]),
        ("rate = src_bytes ", "", ["within"]),
        ("if nonsense = ", "", []),
    ],
)
def test_completion_follows_the_context(text, typed, offers):
    assert complete(text + " and more", len(text), NETWORK) == (len(text) - len(typed), offers)
