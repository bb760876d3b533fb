from dataclasses import replace

import pytest

from domcon_app.theory.groups import group_ids, rule_groups
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Theory
from tests.build import table

SCHEMA = table(
    {
        "service": ["dns", "ntp", "ssh", "web"],
        "protocol": ["icmp", "tcp", "udp", "udp"],
        **{name: [0, 5, 50, 70] for name in "abcd"},
    }
).schema

GROUPS = {
    "a, b and c are zero together": [
        "if a = 0 then b = 0",
        "if b = 0 then c = 0",
        "if c = 0 then a = 0",
    ],
    "service fixes protocol, as in: if service = dns then protocol = udp": [
        "if service = dns then protocol = udp",
        "if service = ssh then protocol = tcp",
        "if service = ntp then protocol = icmp",
    ],
    "if service = ssh then a and b are 0 and c > 0": [
        "if service = ssh then a = 0",
        "if service = ssh then b = 0",
        "if service = ssh then c > 0",
    ],
    "b and c are copies of a": ["b = a", "c = a"],
    "a <= b <= c": ["a <= b", "b <= c"],
    "Copies: b = a and d = c": ["b = a", "d = c"],
    "a and b are each at most d": ["a <= d", "b <= d"],
    "Whole numbers: a and b; never negative: a": [
        "a is a whole number and a >= 0",
        "b is a whole number",
    ],
    "Limits: a <= 500 and b <= 200": ["a <= 500", "b <= 200"],
}


def theory_of(texts, **fields):
    return Theory(SCHEMA, tuple(Entry(parse(text, SCHEMA), **fields) for text in texts))


@pytest.mark.parametrize("said", GROUPS)
def test_rules_that_say_one_thing_have_one_sentence(said):
    theory = theory_of([*GROUPS[said], "if protocol = icmp then d <= 7"])
    group, alone = rule_groups(theory)
    assert (group.sentence, group.entries) == (said, theory.entries[:-1])
    assert (alone.id, alone.sentence) == (alone.rules[0].id, "if protocol = icmp then d <= 7")


def test_a_verdict_moves_no_rule_and_counts_once_all_members_agree():
    theory = theory_of(["a <= d", "b <= d"])
    first, second = theory.entries
    half = replace(theory, entries=(replace(first, verdict="rejected"), second))
    assert group_ids(half) == group_ids(theory)
    assert [(group.verdict, group.enforced) for group in rule_groups(half)] == [("open", True)]
    (group,) = rule_groups(theory_of(["a <= d", "b <= d"], verdict="rejected"))
    assert (group.verdict, group.enforced) == ("rejected", False)


@pytest.mark.parametrize("change", [{"grade": "habit"}, {"origin": "near"}, {"origin": "written"}])
def test_a_law_shares_no_group_with_another_kind_of_rule(change):
    first, second = theory_of(["a <= d", "b <= d"]).entries
    assert len(rule_groups(Theory(SCHEMA, (first, replace(second, **change))))) == 2
