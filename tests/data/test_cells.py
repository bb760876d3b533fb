"""Cells that are written in more than one way, or that are no numbers where one must be."""

import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.frames import frame_like, from_frame, to_export, to_frame
from domcon_app.data.load import load, source_like
from domcon_app.data.reading.label import require_named_label
from domcon_app.data.source import ReadOptions, Source, codes_from
from tests.data.helpers import CASES, TABLES, cells, read, read_like, said, saved, with_column

AMOUNTS = np.random.default_rng(0).integers(20, 272, 120).tolist()
FRAME = pd.read_csv(TABLES / "clean.csv")


def test_a_code_for_unknown_is_read_as_a_gap_and_written_as_the_code():
    nines, blank = read(CASES / "unknown_as_nines.csv"), read(CASES / "unknown_as_blank.csv")
    income = nines.schema["income"]
    assert nines.fingerprint == blank.fingerprint
    assert (income.unknown, income.low, income.high) == ((99999999,), 20, 272)
    assert "99999999" in said(nines)
    assert to_frame(nines, nines.rows.copy()).equals(to_frame(nines))
    assert (
        to_frame(nines)["income"].tolist()
        == pd.read_csv(CASES / "unknown_as_nines.csv")["income"].tolist()
    )
    assert read_like(CASES / "unknown_as_nines.csv", nines).fingerprint == nines.fingerprint


@pytest.mark.parametrize(
    ("odd", "codes"),
    [
        ([-9999], {-9999}),
        ([9999, 9998, 9998, 9998, -999], {9999, 9998, -999}),
        ([-9] * 3 + [-8] * 3, {-9, -8}),
        ([9999.9], {9999.9}),
        ([-100000] * 5, {-100000}),
        ([999], set()),
        ([-1] * 9, set()),
        ([-9], set()),
        ([123456] * 5, set()),
        ([-9, -9, -9, -4, -3], set()),
    ],
)
def test_which_numbers_are_codes(odd, codes):
    assert set(from_frame(pd.DataFrame({"x": odd + AMOUNTS})).schema["x"].unknown) == codes


def test_each_gap_remembers_its_code_through_copies():
    given = [-9999, 99999, np.nan, *AMOUNTS]
    data = from_frame(pd.DataFrame({"x": given}))
    copied = np.where(np.isnan(data.rows), data.rows, 0).astype(np.float32)[:3]
    np.testing.assert_array_equal(data.schema.with_codes(copied)[:, 0], given[:3])


def test_the_user_has_the_last_word_on_codes():
    path = CASES / "unknown_as_nines.csv"
    for options in ({"unknown": (("Income", ()),)}, {"guess_unknown": False}):
        assert read(path, **options).schema["income"].high == 99999999
    assert read(path, unknown=(("age", codes_from("20, 21")),)).schema["age"].low == 22
    with pytest.raises(DomconError, match="must be a number"):
        codes_from("-1, n/a")


def test_true_and_false_are_one_and_zero():
    paths = CASES / "orders_true_false.csv", CASES / "orders_one_zero.csv"
    for one, other in (paths, paths[::-1]):
        known = read(one, no_label=True)
        assert read_like(other, known).fingerprint == known.fingerprint
    assert read(*paths).schema["member"].values == ("0", "1")
    counts = from_frame(pd.DataFrame({"x": AMOUNTS}))
    assert cells(frame_like(pd.DataFrame({"x": [True, False]}), counts.schema), "x") == [1, 0]


def test_percentages_stay_on_one_scale(tmp_path):
    points = np.array(AMOUNTS) / 10
    spelt = {
        "signed": [f"{p}%" for p in points],
        "points": points,
        "shares": np.round(points / 100, 3),
    }
    path = {
        name: saved(tmp_path, with_column("x", own), f"{name}.csv") for name, own in spelt.items()
    }
    for first, later in (
        ("signed", "points"),
        ("signed", "shares"),
        ("points", "signed"),
        ("shares", "signed"),
    ):
        known = read(path[first])
        assert cells(read_like(path[later], known), "x") == cells(known, "x")
        both = cells(read(path[first], path[later]), "x")
        assert both[:120] == both[120:]
    assert "% sign" in said(read_like(path["points"], read(path["signed"])))


def test_text_and_new_infinity_make_a_row_unreadable():
    later = pd.DataFrame({"x": ["abc", "inf", "1e999", "", "NA", "0x10", "(3)", "1_0"]})
    gappy = from_frame(pd.DataFrame({"x": [np.nan, *AMOUNTS]})).schema
    data = frame_like(later, gappy)
    assert np.flatnonzero(data.unreadable).tolist() == [0, 1, 2, 7]
    assert data.faults[0] == '"x" is "abc", not a number' and cells(data, "x")[5:7] == [16, -3]
    assert to_frame(data, data.rows)["x"][0] == "abc"
    endless = from_frame(pd.DataFrame({"x": [np.inf, *AMOUNTS]})).schema
    assert np.flatnonzero(frame_like(later, endless).unreadable).tolist() == [0, 7]


def test_a_record_made_from_a_row_with_a_stray_word_is_readable():
    data = from_frame(pd.DataFrame({"x": ["oops", *AMOUNTS]}))
    assert not frame_like(to_frame(data, data.rows), data.schema).unreadable.any()


def test_hexadecimal_amounts_are_numbers_and_codes_keep_their_spelling(tmp_path):
    assert cells(read(saved(tmp_path, with_column("x", list(map(hex, AMOUNTS))))), "x") == AMOUNTS
    flags = read(saved(tmp_path, with_column("x", ["0x0002", "0x0010", "0x0018"])))
    assert flags.schema["x"].values == ("0x0002", "0x0010", "0x0018")


def test_a_table_is_read_for_a_theory_as_check_reads_it(tmp_path):
    known = read(TABLES / "clean.csv")
    other = FRAME.assign(protocol=FRAME["protocol"].str.upper()).rename(columns=str.title)
    for text in (other.to_csv(index=False), FRAME.to_csv(index=False, header=False)):
        source = Source((str(saved(tmp_path, text)),))
        data = load(source_like(source, known.schema, list(FRAME.columns)))
        assert (data.fingerprint, data.label_candidates) == (known.fingerprint, None)
    exported = to_export(from_frame(other, ReadOptions(known=known.schema.features)))
    assert exported.to_dict("list") == other.to_dict("list")
    with pytest.raises(DomconError, match='no column "rate", which the rules need'):
        from_frame(FRAME.drop(columns="rate"), ReadOptions(known=known.schema.features))


@pytest.mark.parametrize("name", ["default", "is_fraud", "Default Payment", "attack_label", "BAD"])
def test_a_usual_name_is_the_label_wherever_it_stands(name):
    frame = FRAME.rename(columns={"logged_in": name, "label": "job"})
    data = from_frame(frame)
    assert (data.schema.label, data.label_candidates) == (name, None)


def test_a_label_that_is_only_guessed_is_asked_for(tmp_path):
    frame = FRAME.rename(columns={"label": "job"})
    with pytest.raises(DomconError, match='classes: "logged_in", "job"') as refusal:
        require_named_label(from_frame(frame))
    assert "--label" in refusal.value.for_command and "--" not in str(refusal.value)
    assert from_frame(frame, ReadOptions(label="job")).label_candidates is None
    assert read(saved(tmp_path, frame.to_csv(index=False, header=False))).label_candidates is None


def test_set_aside_columns_are_exported_only_when_kept():
    data = from_frame(FRAME.assign(customer_id=range(120), **{"bytes.1": FRAME["bytes"]}))
    assert list(to_export(data)) == [*FRAME, "bytes.1"]
    assert to_export(data, keep=["Customer ID"])["customer_id"].tolist() == list(range(120))
    with pytest.raises(DomconError, match="to keep"):
        to_export(data, keep=["phone"])


def test_a_test_frame_is_like_a_test_file():
    data = from_frame(FRAME[:90], test=FRAME[90:].iloc[:, ::-1])
    assert data.fingerprint == from_frame(FRAME).fingerprint
    assert data.test.source_rows.tolist() == list(range(1, 31))
