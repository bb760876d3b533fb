import numpy as np
import pandas as pd
import pytest

from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import from_frame
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import parse
from domcon_app.theory.rule import Box
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.rules.context import RuleContext, Wording
from domcon_app.views.rules.links import links
from domcon_app.views.rules.reject_box import Framing, box_scene
from domcon_app.views.rules.relation_scene import relation_scene
from domcon_app.views.selection import Selection


def context_of(columns, *sentences):
    table = from_frame(pd.DataFrame(columns).assign(label="x"), ReadOptions(label="label"), "table")
    entries = tuple(Entry(parse(text, table.schema)) for text in sentences)
    return RuleContext(Theory(table.schema, entries), Wording(table.schema), table)


def scene_of(context, rule, most=(8, 8)):
    return box_scene(context, Framing.of(context, rule), Selection(), most)


@pytest.fixture(scope="module")
def flows():
    work = open_table(Workspace(), Source(("flows",)))
    work.run(stages.LEARNED)
    return RuleContext(work.theory, Wording(work.theory.schema), work.table)


def test_the_papers_example_rejects_9_11_and_12_cells():
    schema = Schema(
        (Feature("x", "categorical", (*"ABCD",)), Feature("y", "categorical", (*"1234",)))
    )
    table = Dataset("table", schema, np.array([[0.0, 3], [1, 3], [2, 3], [3, 0]]), np.arange(4))
    least = scene_of(RuleContext(Theory(schema, ()), Wording(schema), table), None).least_k
    assert [np.count_nonzero((least > 0) & (least <= k)) for k in (1, 2, 3)] == [9, 11, 12]


def test_each_box_holds_exactly_the_rows_that_break_its_rule(flows):
    table = flows.table
    for rule in (entry.rule for entry in flows.theory.entries if isinstance(entry.rule, Box)):
        shown = scene_of(flows, rule, (6, 6))
        in_slice = Box(tuple(shown.framing.slice.values())).broken(table.schema, table.rows)
        box = shown.forbidden([rule.id])
        assert box.any() and shown.counts.sum() == in_slice.sum()
        assert shown.counts[box].sum() == rule.broken(table.schema, table.rows).sum()


def test_a_dragged_box_forbids_exactly_its_cells(flows):
    rng, table = np.random.default_rng(0), flows.table
    for _ in range(60):
        x, y = rng.choice(table.schema.names, 2, replace=False).tolist()
        shown = box_scene(flows, Framing(x, y), Selection(), (6, 6))
        low, high = np.sort(rng.integers(shown.counts.shape, size=(2, 2)), axis=0).tolist()
        rule = shown.rule_over((high[0], low[1]), (low[0], high[1]))
        inside = shown.counts[low[0] : high[0] + 1, low[1] : high[1] + 1].sum()
        assert inside == (rule.broken(table.schema, table.rows).sum() if rule else len(table))


def test_many_categories_share_cells_but_never_across_the_edge_of_the_box():
    kinds = [f"k{number}" for number in range(70) for _ in range(number + 2)]
    sizes = [np.nan, *np.arange(len(kinds) - 1) % 9 + 0.5]
    context = context_of({"kind": kinds, "size": sizes}, "never kind in {k0, k1} and size > 2")
    (rule,) = context.theory.enforced
    shown = scene_of(context, rule)
    assert shown.y.labels == ("k0", "k1", "k65", "k66", "k67", "k68", "k69", "63 others")
    assert shown.x.labels[-1] == "(missing)" and shown.counts.sum() == len(kinds)
    assert shown.forbidden().any(axis=0).tolist() == [True] * 2 + [False] * 6


@pytest.mark.parametrize("text", ["a <= b", "a >= b + 3", "a + b <= 9", "a + b >= 9", "a * b <= 9"])
def test_a_relation_is_broken_on_the_forbidden_side_of_its_line(text):
    a, b = np.random.default_rng(0).uniform(0, 10, (2, 200)).round(3)
    context = context_of({"a": a, "b": b}, text)
    shown = relation_scene(context, context.theory.enforced[0], Selection())
    for points, sign in ((shown.broken, 1), (shown.kept, -1)):
        above = points[:, 1] - np.interp(points[:, 0], *shown.line.T)
        assert len(points) and (sign * shown.forbidden * above > 0).all()


def test_the_overview_counts_shared_rules_and_keeps_the_selected_feature(flows):
    found = links(flows.theory, 4, "encrypted")
    assert len(found.names) == 4 and "encrypted" in found.names
    for (one, other), count in np.ndenumerate(found.counts):
        pair = {found.names[one], found.names[other]}
        assert count == sum(pair <= set(rule.features) for rule in flows.theory.enforced)
