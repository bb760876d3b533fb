import subprocess
import sys

import pytest

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.adversary.threat_text import describe
from tests.build import table

SCHEMA = table(
    {"age": [20, 60], "debt": [0, 9000], "income": [1, None], "sex": "fm", "grade": "ab"}
).schema


def test_the_default_threat():
    assert describe(Threat(), SCHEMA) == (
        "The attacker alters a record so that the model takes it for any wrong class.",
        "A number may move by up to 10% of its usual range (1st to 99th percentile), or by its "
        "smallest step if that is more.",
        "At most 1 category of a record may be changed.",
        "Changed values stay within what is seen in the training rows.",
        "Empty cells stay empty.",
    )


def test_every_setting_is_told():
    limits = (
        Limit("age", "up", change=2, high=70),
        Limit("debt", change=5000, low=0, high=20000),
        Limit("grade", "down"),
        Limit("sex", "fixed"),
    )
    threat = Threat(limits, 0.35, True, 0.5, 3, None, False, "bad", "good")
    assert describe(threat, SCHEMA) == (
        'The attacker alters a record of class "bad" so that the model takes it for "good".',
        "Unless it has a limit of its own, a number may move by up to 17.5% of its full range.",
        "The largest changes allowed are: age by 1 and debt by 2,500.",
        "Changes keep to these bounds: age at most 70 and debt from 0 to 20,000.",
        "Any category may be swapped for another.",
        "At most 3 features may be changed in all.",
        "sex cannot be changed.",
        "age can only go up.",
        "grade (in its listed order) can only go down.",
        "Changed values stay within what is seen in the training rows.",
        "Empty cells stay empty.",
    )


def test_a_threat_in_the_users_own_terms():
    limits = (
        Limit("age", "up", unlimited=True),
        Limit("income", own_share=0.5, cost=0.01, may_blank=True),
        Limit("grade", to=("a",), cost=20),
    )
    threat = Threat(
        limits,
        source_class=("1", "2"),
        target_class="0",
        others="fixed",
        max_cost=500,
        ties=("change(income) <= 900 * change(age)",),
        class_names=(("0", "repaid"), ("1", "default")),
    )
    assert describe(threat, SCHEMA, ["debt"])[:-2] == (
        'The attacker alters a record of class "default" or "2" so that the model takes it for '
        '"repaid".',
        "Only age, income and grade can be changed.",
        "The largest changes allowed are: age by any amount and income by 50% of its own value.",
        "The attacker may change grade only to a.",
        "age can only go up.",
        "income may be left blank.",
        "Changes are tied: change(income) <= 900 * change(age).",
        "An attack may cost at most 500.",
        "Each unit of income costs 0.01 and a change of grade costs 20; otherwise a number's usual "
        "range costs 1, as does a category.",
        "Formulas work out debt again after every change.",
    )


@pytest.mark.parametrize(
    ("threat", "sentence"),
    [
        (Threat(share=None), "A number may move any distance."),
        (
            Threat((Limit("age", "up", 2), Limit("debt", "up", 2)), others="fixed"),
            "age and debt can only go up, each by up to 2.",
        ),
        (Threat(scale=0), "A number may not move."),
        (Threat(max_categories=0), "No category may be changed."),
        (Threat(max_features=0), "Nothing may be changed."),
        (Threat(tuple(Limit(name, "fixed") for name in SCHEMA.names)), "Nothing may be changed."),
    ],
)
def test_extreme_threats(threat, sentence):
    assert sentence in describe(threat, SCHEMA)


def test_a_long_list_is_cut_short_and_absent_kinds_go_unmentioned():
    schema = table({f"f{n}": [0, 1] for n in range(30)}).schema
    text = " ".join(describe(Threat(tuple(Limit(f"f{n}", "fixed") for n in range(20))), schema))
    assert "f0, f1, f2, f3, f4, f5, f6 and 13 more cannot be changed." in text
    assert "categor" not in text


def test_the_threat_can_be_edited_and_told_without_torch():
    modules = ", ".join(
        f"domcon_app.adversary.{name}" for name in ("threat_text", "metadata", "sweep")
    )
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
