from dataclasses import replace

import pytest

from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Evidence, Theory
from domcon_app.theory.verdicts import Ruling, apply_rulings, left_out, rulings_of
from tests.rules import NETWORK, theory_of

SSH, REJ, RATE = (
    parse(text, NETWORK)
    for text in ("if service = ssh then protocol = tcp", "if flag = REJ then rate = 0", "rate >= 0")
)
LEARNED = Theory(NETWORK, (Entry(SSH, Evidence(7)), Entry(REJ, origin="near")))


def test_verdicts_and_notes_attach_by_id_and_the_later_counts():
    rulings = [Ruling(SSH, "accepted"), Ruling(SSH, "rejected", "tunnels"), Ruling(REJ, "accepted")]
    ruled = apply_rulings(LEARNED, rulings)
    assert ruled.entries[0] == Entry(SSH, Evidence(7), "learned", "rejected", "tunnels")
    assert ruled.enforced == (REJ,)


def test_written_rules_are_enforced_and_measured():
    rulings = [Ruling(RATE, written=True), Ruling(REJ, written=True)]
    ruled = apply_rulings(LEARNED, rulings, lambda rule: Evidence(99))
    assert ruled.enforced == (SSH, REJ, RATE)
    assert ruled.entries[-1] == Entry(RATE, Evidence(99), "written")


def test_nothing_said_is_lost_when_the_learner_drops_the_rules():
    rulings = (Ruling(SSH, "accepted"), Ruling(REJ, "rejected"), Ruling(RATE, note="ask Ops"))
    ruled = apply_rulings(theory_of(), rulings)
    assert ruled.enforced == (SSH,)
    assert rulings_of(ruled) == rulings
    assert apply_rulings(ruled, rulings) == ruled
    assert not apply_rulings(theory_of(), [Ruling(SSH)]).entries


@pytest.mark.parametrize(
    ("rejected", "relearned", "same"),
    [
        ("if land = 1 then src_bytes <= 3", "if land = 1 then src_bytes < 3.5", True),
        ("if land = 1 then src_bytes <= 3", "if land = 1 then src_bytes < 4", True),
        ("if land = 1 then src_bytes <= 3", "if land = 1 then src_bytes <= 4", False),
        ("rate > 0.29", "rate >= 0.295", True),
        ("rate > 0.29", "rate >= 0.29", False),
        ("src_bytes not in {1, 2}", "never 0.5 < src_bytes < 3", True),
        ("if flag in {S0, unseen SH} then rate = 1", "if flag = S0 then rate = 1", True),
        ("src_bytes = dst_bytes", "src_bytes = dst_bytes within 0.5", True),
        ("src_bytes = dst_bytes", "src_bytes = dst_bytes within 1", False),
        ("src_bytes >= 0", "src_bytes <= 1e9", False),
    ],
)
def test_a_rejected_rule_stays_rejected_under_other_cut_points(rejected, relearned, same):
    ruling = Ruling(parse(rejected, NETWORK), "rejected", "an artefact")
    ruled = apply_rulings(theory_of(relearned), [ruling])
    assert ruled.enforced == (() if same else (parse(relearned, NETWORK),))
    assert rulings_of(ruled) == (ruling,)
    assert len(ruled.entries) == 2 - same


def test_an_edit_to_an_equivalent_wording_is_enforced():
    old, new = parse("src_bytes > 3", NETWORK), parse("src_bytes >= 4", NETWORK)
    rulings = [Ruling(old, "rejected"), Ruling(new, "accepted", written=True)]
    assert apply_rulings(theory_of("src_bytes > 3"), rulings).enforced == (new,)


def test_rulings_that_do_not_fit_are_left_out_and_named():
    schema = Schema((Feature("rate", "categorical", ("low",)), NETWORK["service"]))
    theory, rulings = replace(theory_of(), schema=schema), [Ruling(SSH, "accepted"), Ruling(RATE)]
    assert not apply_rulings(theory, rulings).entries
    (_, absent), (_, other_kind) = left_out(theory, rulings)
    assert '"protocol" is not' in absent and '"rate" holds categories' in other_kind
    assert not left_out(LEARNED, rulings)


@pytest.mark.parametrize(
    ("learned", "carved"),
    [
        ("if flag = REJ and land != 1 then rate = 0", True),
        ("if flag = REJ and land != 1 then rate <= 0.5", True),
        ("if flag in {REJ, S0} and land != 1 then rate = 0", False),
        ("if flag = REJ and land != 1 then src_bytes = 0", False),
        ("if flag = REJ then rate <= 0.5", False),
    ],
)
def test_rejecting_a_near_rule_switches_off_what_was_carved_from_it(learned, carved):
    rule, near = parse(learned, NETWORK), parse("if flag = REJ then rate <= 0", NETWORK)
    theory = Theory(NETWORK, (Entry(rule), Entry(near, Evidence(exceptions=1), "near")))
    no = Ruling(near, "rejected")
    assert apply_rulings(theory, [no]).enforced == (() if carved else (rule,))
    assert apply_rulings(theory, [no, Ruling(rule, "accepted")]).enforced == (rule,)
