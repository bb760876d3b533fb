import pytest

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from domcon_app.formats.threat_file import read_threat, threat_from_text, threat_text, write_threat
from tests.build import table

TEXT = """
from = ["dos", 1]
to = "normal"
others = "fixed"
max_cost = 500
max_categories = "any"
rules = ["change(sbytes) >= 40 * change(spkts)"]

[classes]
1 = "prüfung"

[features]
sbytes = { direction = "up", change = "7%", cost = 0.01 }
spkts = { direction = "up", change = 20, high = 90 }
"flow dur" = { direction = "up", change = "any" }
purpose = { to = ["car", 36], cost = 20 }
employer = { may_blank = true }
rate = {}
"""
THREAT = Threat(
    (
        Limit("sbytes", "up", own_share=0.07, cost=0.01),
        Limit("spkts", "up", 20, high=90),
        Limit("flow dur", "up", unlimited=True),
        Limit("purpose", to=("car", "36"), cost=20),
        Limit("employer", may_blank=True),
        Limit("rate"),
    ),
    max_categories=None,
    source_class=("dos", "1"),
    target_class="normal",
    others="fixed",
    max_cost=500,
    ties=("change(sbytes) >= 40 * change(spkts)",),
    class_names=(("1", "prüfung"),),
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "t.toml").write_text(TEXT, encoding, newline="\r\n")
    assert read_threat(tmp_path / "t.toml") == THREAT


@pytest.mark.parametrize(
    "threat",
    [
        THREAT,
        Threat(),
        Threat((Limit('a."b', "fixed", to=(), blank_cost=0),), None, True, 0.5, 3, 0, True, "x"),
    ],
)
def test_what_is_written_reads_back(tmp_path, threat):
    write_threat(threat, tmp_path / "t.toml")
    assert read_threat(tmp_path / "t.toml") == threat


def test_only_what_differs_from_the_defaults_is_written():
    text = threat_text(Threat((Limit("age", "up", 2.0),), target_class="good"))
    assert text.split("\n") == [
        'to = "good"',
        "",
        "[features]",
        'age = {direction = "up", change = 2}',
        "",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("form = 'a'", "at form: There is no such key. Did you mean from?"),
        ("to = ['a', 'b']", "at to: It must be one name"),
        ("to = 'c'", 'at to: There is no class "c"'),
        ("from = 'a'\nto = 'a'", "at to: Rows of class"),
        ("others = 'locked'", "at others: The other features can be free or fixed"),
        ("max_cost = -1", "at max_cost: The most that an attack may cost"),
        ("max_features = 1.5", "at max_features: .* whole number"),
        ("class_bounds = 'no'", "at class_bounds: It must be true or false"),
        ("rules = ['size >= 2']", "at rules: The tie .* cannot be read"),
        ("rules = ['change(size) >= 2']", "at rules: .* must hold when nothing is changed"),
        ("rules = ['change(kind) >= 0']", 'at rules: .* "kind" holds categories'),
        ("features = 3", "at features: It must be a table"),
        ("features.size = 'up'", "at features.size: It must be a table"),
        ("features.sise = {}", 'at features.sise: There is no feature "sise"'),
        ("features.size = { way = 'up' }", "at features.size.way: There is no such key"),
        ("features.size = { direction = 'in' }", "at features.size.direction: "),
        ("features.size = { change = 'lots' }", "at features.size.change: .* such as 50%"),
        ("features.size = { change = true }", "at features.size.change: It must be a number"),
        ("features.size = { cost = nan }", "at features.size.cost: "),
        ("features.size = { to = ['x'] }", "at features.size.to: .* holds numbers"),
        ("features.kind = { to = ['z'] }", 'at features.kind.to: "kind" has no category "z"'),
        ("features.kind = { change = 1 }", "at features.kind.change: .* holds categories"),
        ("to = ", "Cannot read t.toml as TOML: .*line 1"),
    ],
)
def test_a_mistake_is_named_with_its_key(text, message):
    schema = table({"size": [1, 2], "kind": "xy"}, "ab").schema
    with pytest.raises(DomconError, match=message):
        threat_from_text(text, "t.toml", schema)
