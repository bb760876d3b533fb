from dataclasses import replace

from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.diff import diff
from domcon_app.theory.verdicts import Ruling, apply_rulings
from tests.rules import NETWORK, random_case, theory_of


def test_each_kind_of_change_is_told_apart():
    same = ("rate >= 0", "if service = ssh then protocol = tcp")
    old = theory_of(*same, "src_bytes > 3", "if land = 1 then rate < 0.3", "land = 0")
    new = theory_of(*same, "src_bytes >= 4", "if land = 1 then rate < 0.4", "rate <= dst_bytes")
    new = apply_rulings(new, [Ruling(new.enforced[0], "rejected", "refunds")])
    found = diff(old, new)
    assert [(change.kind, change.text, change.before) for change in found.changes] == [
        ("added", "rate <= dst_bytes", ""),
        ("removed", "land = 0", ""),
        ("adjusted", "if land = 1 then rate < 0.4", "if land = 1 then rate < 0.3"),
        ("reworded", "src_bytes >= 4", "src_bytes > 3"),
        ("verdict", "rate >= 0: rejected (“refunds”)", "open"),
    ]
    assert found.summary.startswith("Rules: 1 added, 1 removed, 1 adjusted, 1 reworded")
    assert found.unchanged == 1


def test_features_and_categories_that_differ_are_named():
    old = Schema((NETWORK["protocol"], NETWORK["land"], NETWORK["rate"]))
    protocol = replace(NETWORK["protocol"], values=("sctp", "tcp", "udp"))
    new = Schema((protocol, Feature("land", "integer"), NETWORK["flag"]))
    found = diff(theory_of("rate > 0", "land = 1", schema=old), theory_of("land = 1", schema=new))
    assert [change.text for change in found.changes if change.kind == "feature"] == [
        "protocol gained sctp",
        "protocol lost icmp",
        "land was categorical and is now integer",
        "rate is only in the old theory",
        "flag is only in the new theory",
    ]
    assert (len(found.added), len(found.removed)) == (1, 2)


def test_a_theory_does_not_differ_from_itself_in_another_order():
    theory, _ = random_case(0)
    found = diff(theory, replace(theory, entries=theory.entries[::-1]))
    assert not found.changes and found.unchanged == len(theory.entries)
