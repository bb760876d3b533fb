import json
import math
import operator
import re

import numpy as np
from pysat.formula import CNF
from pysat.solvers import Solver

from domcon_app.data.frames import to_frame
from domcon_app.data.schema import Feature, Schema
from domcon_app.formats.exports import export
from domcon_app.theory.grid import Grid
from domcon_app.theory.rule import Box
from tests.formats.exports.consumers import exported, records, z3_verdicts
from tests.rules import random_case, theory_of

ENDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


def holds(meaning, cell):
    """Whether a variable of the map is set for this cell."""
    if cell is None:
        return meaning.get("missing", False)
    if meaning.get("fractions"):
        return cell != math.floor(cell)
    if "values" in meaning:
        return (cell in meaning["values"]) != meaning.get("negated", False)
    return any(
        all(ENDS[end](cell, limit) for end, limit in interval.items())
        for interval in meaning["intervals"]
    )


def read_dimacs(text):
    formula = CNF(from_string=text)
    assert f"\np cnf {formula.nv} {len(formula.clauses)}\n" in text
    legend = re.findall(r"^c var (\d+) (.*)$", text, re.MULTILINE)
    return formula, {int(number): json.loads(meaning) for number, meaning in legend}


def test_a_sat_solver_accepts_the_rows_that_the_boxes_accept(tmp_path):
    verdicts = []
    for seed in range(60):
        theory, data = random_case(seed, rules=4, rows=40)
        formula, legend = read_dimacs(exported(theory, "dimacs", tmp_path))
        boxes = [rule for rule in theory.enforced if isinstance(rule, Box)]
        valid = Grid(boxes, data.schema).valid(data.rows).tolist()
        with Solver() as solver:
            solver.append_formula(formula.clauses)
            for row, verdict in zip(records(to_frame(data)), valid, strict=True):
                values = [n if holds(m, row[m["feature"]]) else -n for n, m in legend.items()]
                assert solver.solve(values) == verdict
        verdicts += valid
    assert 0.2 < np.mean(verdicts) < 0.8


def test_every_model_sets_one_cell_of_a_feature_with_many(tmp_path):
    schema = Schema((Feature("port", "categorical", tuple(f"p{at}" for at in range(40))),))
    text = exported(theory_of("port != p7", schema=schema), "dimacs", tmp_path)
    formula, legend = read_dimacs(text)
    with Solver(bootstrap_with=formula) as solver:
        models = {tuple(n for n in model if n in legend) for model in solver.enum_models()}
    assert models == {(number,) for number in legend if number != 8}


def test_dimacs_says_which_rules_it_cannot_hold(tmp_path):
    (notice,) = export(theory_of("rate >= 0", "rate <= src_bytes"), "dimacs", tmp_path / "t.cnf")
    assert notice.endswith("left out: rate <= src_bytes")
    assert f"c {notice}\n" in (tmp_path / "t.cnf").read_text("utf-8")


def test_z3_accepts_the_rows_that_the_theory_accepts(tmp_path):
    verdicts = []
    for seed in range(20):
        theory, data = random_case(seed, rules=4, rows=25)
        # Past this size doubles round a sum, which the export's notice says.
        data = data.take(~(np.abs(data.rows) > 1e6).any(axis=1))
        valid = theory.check(data).valid.tolist()
        assert z3_verdicts(theory, data, tmp_path) == valid
        verdicts += valid
    assert 0.2 < np.mean(verdicts) < 0.8
