from dataclasses import replace

import pytest

from domcon_app.common.errors import DomconError
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Theory
from domcon_app.theory.verdicts import Ruling, apply_rulings
from tests.rules import NETWORK

KINDS = {
    "law": {},
    "habit": {"grade": "habit"},
    "accepted habit": {"grade": "habit", "verdict": "accepted"},
    "written": {"origin": "written"},
    "near": {"origin": "near"},
    "rejected": {"verdict": "rejected"},
}
THEORY = Theory(
    NETWORK,
    tuple(Entry(parse(f"rate <= {n}", NETWORK), **kind) for n, kind in enumerate(KINDS.values())),
)


@pytest.mark.parametrize(
    ("switches", "enforced"),
    [
        ({}, ["law", "accepted habit", "written"]),
        ({"habits": True}, ["law", "habit", "accepted habit", "written"]),
        ({"habits": True, "accepted_only": True}, ["accepted habit", "written"]),
    ],
)
def test_the_switches_decide_what_is_enforced(switches, enforced):
    theory = replace(THEORY, **switches)
    assert [k for k, e in zip(KINDS, theory.entries, strict=True) if e.enforced] == enforced
    assert replace(theory, habits=False, accepted_only=False).enforced == THEORY.enforced


def test_a_kept_formula_binds_and_is_signed_under_accepted_only():
    rule = parse("rate = src_bytes / dst_bytes", NETWORK)
    entries = (*THEORY.entries, Entry(rule, origin="near"))
    unread = replace(THEORY, entries=entries, accepted_only=True).signed("The auditor")
    kept = apply_rulings(unread, [Ruling(rule, note="Some meters round up")])
    assert not unread.near_formulas and kept.grid(NETWORK).derived.formulas == (rule,)
    assert kept.enforced == unread.enforced and not kept.signature_holds
    signed = kept.signed("The auditor")
    assert apply_rulings(signed, [Ruling(rule, note="Old meters round up")]).signature_holds
    assert not apply_rulings(signed, [Ruling(rule, "rejected", "Wrong")]).signature_holds


def test_a_signature_holds_until_what_is_enforced_changes():
    signed, law = THEORY.signed(" The  auditor ", "2027-01-31"), THEORY.enforced[0]
    assert signed.signature_text.startswith("Signed by The auditor on 2027-01-31")
    assert apply_rulings(signed, [Ruling(law, "accepted", "Checked")]).signature_holds
    formula = Entry(parse("rate = src_bytes / dst_bytes", NETWORK), origin="near")
    for changed in (
        apply_rulings(signed, [Ruling(law, "rejected")]),
        replace(signed, habits=True),
        replace(signed, entries=(*signed.entries, formula)),
    ):
        assert not changed.signature_holds and "void" in changed.signature_text
    with pytest.raises(DomconError, match="name"):
        THEORY.signed(" ")
