import json
from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes import Step, applied, find_recipes, first_recipes, recipe_finds
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Model
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Theory
from tests.build import table

THREAT = Threat(
    (Limit("size", "up", change=3000), Limit("time", "up", change=5), Limit("port")),
    others="fixed",
    source_class="scan",
    target_class="normal",
)


class Detector(Model):
    """Passes TCP with a mean size of 300 or more, and slow UDP to port b."""

    name = "detector"

    def __init__(self, train):
        self.encoding = Encoding.fit(train)

    def scores(self, rows):
        udp, port, _, _, time, mean = rows.T
        normal = np.where(udp == 0, (mean - 299.5) / 100, np.minimum(time - 4, port - 0.5))
        return np.column_stack([normal, np.zeros(len(rows))])


def flows(count=500):
    rng = np.random.default_rng(0)
    scan, packets = rng.random(count) < 0.5, rng.integers(2, 16, count)
    size = packets * np.where(scan, rng.integers(40, 100, count), rng.integers(280, 900, count))
    columns = {
        "protocol": rng.choice(["tcp", "udp"], count, p=[0.7, 0.3]).tolist(),
        "port": np.where(scan, "a", "b").tolist(),
        "size": size,
        "packets": packets,
        "time": np.round(np.where(scan, rng.uniform(0, 1, count), rng.uniform(3.5, 9, count)), 2),
        "mean": size // packets,
    }
    return table(columns, np.where(scan, "scan", "normal"))


def contest(threat=THREAT, habits=()):
    data = flows()
    laws = [Entry(parse("mean = size / packets", data.schema))]
    entries = (*laws, *(Entry(parse(text, data.schema), grade="habit") for text in habits))
    attacked = data.take(threat.attacks(data.schema, data.labels))
    arena = Arena.of(Detector(data), Theory(data.schema, entries), threat, data, attacked)
    return arena, attacked, *break_rows(arena)


@pytest.fixture(scope="module")
def case():
    arena, attacked, broken, records = contest()
    return arena, attacked, broken, find_recipes(arena, broken, records)


def test_each_planted_way_round_the_model_becomes_a_recipe(case):
    _, _, broken, recipes = case
    changed = [{step.feature for step in recipe.changes} for recipe in recipes]
    assert any("size" in one for one in changed) and any({"time", "port"} <= one for one in changed)
    assert all(len(one) <= 3 for one in changed) and len(recipes) <= 5
    assert recipes[-1].unseen_rows == broken.sum() // 3
    assert recipes[-1].unseen_covered >= 0.9 * recipes[-1].unseen_rows


def test_every_count_is_that_of_the_recipe_as_worded(case):
    arena, attacked, _, recipes = case
    for recipe in recipes:
        filed = json.loads(json.dumps(recipe.summary(attacked.source_rows)))
        cells = dict(zip(arena.schema.names, arena.rows.T.copy(), strict=True))
        for change in filed["changes"]:
            name, feature = change["feature"], arena.schema[change["feature"]]
            value = cells[name] * change.get("times", 1) + change.get("add", 0)
            if "set" in change:
                value[:] = feature.values.index(change["set"]) if feature.values else change["set"]
            cells[name] = np.round(value, feature.decimals)
        cells["mean"] = np.round(cells["size"] / cells["packets"])
        records = np.column_stack(list(cells.values()))
        change, most = (records - arena.rows)[:, [2, 4]], arena.train.rows[:, [2, 4]].max(axis=0)
        within = (change >= 0) & (change <= [3000, 5 + 1e-9]) & (records[:, [2, 4]] <= most)
        works = within.all(axis=1) & (arena.model.predict(records) == 0)
        assert filed["rows"] == attacked.source_rows[works].tolist()


def test_each_row_gets_the_record_of_its_first_recipe(case):
    arena, _, _, recipes = case
    found, records = recipe_finds(arena, recipes)
    assert (arena.succeeds(records) == found).all()
    assert ((first_recipes(recipes, len(arena)) == 0) == recipes[0].works).all()


def test_a_recipe_keeps_the_ties_and_may_leave_a_field_blank():
    limits = Limit("size", "up", change=3000), Limit("time", "up", change=5)
    ties = ("change(time) >= change(size) / 1000",)
    threat = Threat(limits, others="fixed", source_class="scan", ties=ties)
    arena, _, broken, records = contest(threat)
    best = find_recipes(arena, broken, records)[0]
    assert {step.feature for step in best.changes} == {"size", "time"}
    assert best.works.sum() > 0.7 * broken.sum()
    assert np.isnan(Step("port", "set", None).on(arena.schema, arena.rows)).all()


def test_with_no_limit_a_recipe_still_takes_little_more_than_it_needs():
    arena, _, broken, records = contest(
        replace(THREAT, limits=(Limit("size", "up", unlimited=True),))
    )
    best = find_recipes(arena, broken, records)[0]
    means = applied(arena, best.changes)[best.works, 5]
    assert best.works.sum() > 0.9 * broken.sum() and means.min() < 1.7 * 300


def test_no_broken_row_gives_no_recipe_and_one_gives_one(case):
    arena, _, broken, recipes = case
    assert find_recipes(arena, broken & False, arena.rows) == ()
    found, records = recipe_finds(arena, recipes)
    (only,) = find_recipes(arena, np.arange(len(arena)) == found.argmax(), records)
    assert only.works[found.argmax()] and only.unseen_rows == 0


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (Step("size", "add", 7000.0), "add 7,000 to size"),
        (Step("time", "add", -0.00002), "take 0.00002 from time"),
        (Step("size", "times", 1.49), "raise size by 49%"),
        (Step("size", "times", 0.7), "cut size by 30%"),
        (Step("size", "times", 3.5), "multiply size by 3.5"),
        (Step("the port", "set", "a b"), 'set "the port" to "a b"'),
        (Step("port", "set", None), "leave port blank"),
    ],
)
def test_steps_are_worded_exactly(step, text):
    assert step.text == text
