import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.frames import from_frame
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import ReadOptions
from domcon_app.study import stages
from domcon_app.study.opening import with_table
from domcon_app.study.workspace import Workspace
from domcon_app.views.fields import share_text, typed_share
from domcon_app.views.robustness import threats

NAMES = ["Age", "mortgage", "sex", "race_code"]


@pytest.mark.parametrize(
    ("search", "shown", "selected"),
    [
        ("", NAMES, NAMES),
        ("age", ["Age", "mortgage"], ["Age"]),
        (" age, RACE ,", ["Age", "mortgage", "race_code"], ["Age", "race_code"]),
        ("income", [], []),
    ],
)
def test_a_whole_name_selects_only_itself(search, shown, selected):
    schema = Schema(tuple(Feature(name, "integer") for name in NAMES))
    assert [NAMES[one] for one in threats.matching(schema, search)] == shown
    assert threats.best_matches(shown, search) == selected


@pytest.mark.parametrize("share", [None, 0, 0.07, 0.1, 0.355, 2])
def test_a_share_reads_back_as_shown(share):
    assert typed_share(share_text(share)) == share


@pytest.mark.parametrize("text", ["ten", "nan", "inf", "-5", "1,5"])
def test_a_bad_share_is_quoted(text):
    with pytest.raises(DomconError, match=text):
        typed_share(text)


def test_a_formula_with_exceptions_rejects_no_row_once_it_is_turned_round():
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 50, (800, 2)).round(2), columns=[*"ab"]
    )
    frame["area"] = (frame["a"] * frame["b"]).round(4) + 7 * (frame.index % 50 == 0)
    work = with_table(Workspace(), from_frame(frame, ReadOptions(no_label=True)))
    work.run(stages.LEARNED)
    table, (formula,) = work.table, work.enforced.near_formulas
    name = formula.turnable[0]
    theory = work.of(threats.turned(work.study, work.enforced, formula, name)).enforced
    assert set(threats.formulas_of(theory, work.study.threat, table.schema)) == {name}
    assert theory.grid(table.schema).valid(table.train.rows).all()
