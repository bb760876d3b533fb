"""On any row a guard gives the verdict of `check`, or says that it cannot read the row."""

import random
import struct

import pandas as pd
import pytest

from domcon_app.data.frames import frame_like
from domcon_app.data.schema import Feature, Schema
from domcon_app.formats.exports.reading import UNREADABLE
from tests.formats.exports.consumers import every_guard, expected, in_engines, quick_guards
from tests.rules import theory_of

SCHEMA = Schema(
    (
        Feature("size", "real", high=2000.0, decimals=1, has_missing=True),
        Feature("income", "integer", high=300.0, unknown=(99999999.0,), has_infinite=True),
        Feature("share", "real", high=0.4, decimals=2, percent=True, typical=0.1),
        Feature("unnamed", "integer", high=9.0),
        Feature("town", "categorical", ("München", "New York", "Ísa", "kiel", "straße")),
        Feature("zip", "categorical", ("00501", "1", "02134", "1200")),
        Feature("member", "categorical", ("False", "True")),
        Feature("zone", "categorical", ("in", "out"), one_hot=("zone_in", "zone_out")),
    )
)
RULES = (
    *("size <= 5", "size >= 0", "size != 1", "size is not missing", "size is a whole number"),
    *("income <= 50", "income is not missing", "share <= 0.12", "size <= income"),
    *(f'town != "{one}"' for one in SCHEMA["town"].values),
    *(f'zip != "{one}"' for one in SCHEMA["zip"].values),
    *("town is not missing", "zip is not missing", "member != True", "member != False"),
    *("zone != out", 'zone in {"in", out}', "zone is not missing"),
)
PADS = ("", "", " ", "\t", "\r", "\n", "\u00a0", "\u3000", "\ufeff")
GAPS = ("", "?", "NA", "n/a", "NaN", "null", "-", "\u2013", "#DIV/0!", "\\N")
PLAIN = ("5", "5.", "+5.0", "-.5", "005", "1e1", "1E-2", "50", "51", "99999999", "TRUE", "false")
DRESSED = (
    *("1,200", "1 200", "$5", "5 €", "(5)", "\u22125", "５", "0x10", "12%", "1e999", "-inf"),
    *("1_0", "50d", "5f", "abc", "٥", "1e", "e1", ".", "+", "--5", "1.2.3", "5\x0b", "1e-999"),
    *(
        "\u20091",
        "0.1e99999",
        "Infinity",
        "∞",
        "12345678901234567890",
        "t",
        "yes",
        "5e1%",
        "%",
        "MİSSİNG",
    ),
)
READ = {
    "size": PLAIN + GAPS,
    "income": (*PLAIN, *GAPS, "inf", "-Infinity"),
    "share": ("12%", "12.5 %", "7%", "0.12", "0.13", *GAPS),
    "unnamed": PLAIN + GAPS,
    "town": (*SCHEMA["town"].values, "MÜNCHEN", "KIEL", "new york", "STRASSE", "Oslo", *GAPS[:6]),
    "zip": (*SCHEMA["zip"].values, "501", "2134.0", "1.0", "TRUE", "1.2e3", "7", "x", *GAPS),
    "member": ("True", "TRUE", "false", "1", "0", "1.0", "2", "maybe", "", "NA"),
}
ODD = ("mÜnchen", "Mu\u0308nchen", "New  York", "New\tYork", "\u212aiel", "KİEL", "ÍSA", "東京")
CLEAN = {"size": "2.5", "income": "9", "share": "9%", "unnamed": "1", "town": "kiel", "zip": "1"}
CLEAN |= {"member": "True", "zone_in": "1", "zone_out": "0"}


@pytest.fixture(scope="module")
def theory():
    return theory_of(*RULES, schema=SCHEMA)


def checked(theory, frame):
    data = frame_like(frame, theory.schema)
    unread = data.unreadable
    return [
        ids | {UNREADABLE} if unread[at] else ids for at, ids in enumerate(expected(theory, data))
    ]


def padded(rng, text):
    return rng.choice(PADS) + text + rng.choice(PADS)


@every_guard
def test_no_dirty_row_gets_another_verdict_and_the_usual_dirt_is_read(guard, theory):
    rng = random.Random(0)
    usual = [CLEAN | {name: padded(rng, cell)} for name in READ for cell in READ[name] * 2]
    bits = ("0", "1", "TRUE", "False", "", "1.0")
    usual += [CLEAN | {"zone_in": one, "zone_out": other} for one in bits for other in bits]
    odd = [CLEAN | {name: padded(rng, cell)} for name in CLEAN for cell in DRESSED + ODD + GAPS]
    for _ in range(400):
        noise = "".join(rng.choices("0015..,,eE+-% $()x_d\t\u00a0\u2212", k=rng.randint(1, 5)))
        odd.append(CLEAN | {rng.choice(list(CLEAN)): noise})
    # Enough plain numbers for the file's decimal mark to be beyond doubt.
    frame = pd.DataFrame(usual + odd + [dict.fromkeys(CLEAN, f"0.0{n}") for n in range(40)])
    pairs = list(zip(guard(theory, frame), checked(theory, frame), strict=True))
    for at, (found, wanted) in enumerate(pairs):
        excused = at >= len(usual) and UNREADABLE in found
        assert found == wanted or excused, repr(frame.iloc[at].tolist())
    assert sum(UNREADABLE in wanted for _, wanted in pairs) > 100


@in_engines("python", "pandera")
def test_python_reads_every_dressed_cell_but_a_percentage_as_check_does(guard, theory):
    cells = [cell for cell in DRESSED + ODD if "%" not in cell]
    rows = [CLEAN | {name: cell} for name in CLEAN if name != "share" for cell in cells]
    frame = pd.DataFrame(rows + [dict.fromkeys(CLEAN, f"0.0{n}") for n in range(9)])
    assert guard(theory, frame) == checked(theory, frame)


@quick_guards
def test_points_among_percentages_are_not_taken_for_fractions(guard, theory):
    frame = pd.DataFrame([CLEAN] * 2).assign(share=[0.11, 11.0])
    assert [UNREADABLE in ids for ids in guard(theory, frame)] == [False, True]


@quick_guards
def test_a_decimal_on_its_own_cut_is_read_to_the_last_bit(guard):
    """SQLite 3.40 reads the first four one binary digit off."""
    rng = random.Random(1)
    cuts = [0.002877, 0.005754, 0.011227, 0.023016]
    cuts += [round(rng.uniform(0, 10), rng.randint(4, 9)) for _ in range(20)]
    anything = [struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0] for _ in range(10)]
    anything = [cut for cut in anything if cut > 1e-300] + [0.1 + 0.2, 1e22, 2.0**70]
    schema = Schema((Feature("x", "real", high=1e30, decimals=9),))
    theory = theory_of(*(f"x != {cut!r}" for cut in cuts + anything), schema=schema)
    own = [{rule.id} for rule in theory.enforced]
    assert guard(theory, pd.DataFrame({"x": cuts + anything})) == own
    found = guard(theory, pd.DataFrame({"x": [*map(repr, cuts + anything)]}))
    assert found[: len(cuts)] == own[: len(cuts)]
    assert all(ids == one or UNREADABLE in ids for ids, one in zip(found, own, strict=True))
