"""Kinds, roles, labels, and tables read by a known schema."""

import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.frames import concat, frame_like, from_frame, select, to_frame
from domcon_app.data.source import ReadOptions
from tests.data.helpers import (
    CLEAN,
    HEADER,
    LINES,
    TABLES,
    cells,
    lines,
    read,
    read_like,
    roles,
    said,
    saved,
    with_column,
)

REFERENCE = read(TABLES / "clean.csv")
FRAME = pd.read_csv(TABLES / "clean.csv")
SHUFFLED = np.random.default_rng(0).permutation(120)


@pytest.mark.parametrize(
    ("name", "values", "kind", "first"),
    [
        ("x", [0, 1], "categorical", "0"),
        ("x", ["1.0", "6.0", "17.0"], "categorical", "1"),
        ("x", [0, 1, 2, 3], "integer", 0),
        ("fault_code", [0, 1, 2, 3], "categorical", "0"),
        ("header_size", [20, 24, 32], "integer", 20),
        ("x", [0] * 20 + [500, 900], "integer", 0),
        ("x", ["02134", "10001", "94107"], "categorical", "02134"),
        ("hour", ["08", "09", "10", "11"], "integer", 8),
        ("x", ["3+", "0", "1", "2"], "categorical", "3+"),
        ("x", ["None", "1", "2"], "categorical", "None"),
        ("x", ["NA", "1", "2", "3"], "integer", None),
        ("x", ["null", "N/A", "a"], "categorical", "null"),
        ("x", ["ShR", "SHR", "D"], "categorical", "ShR"),
        ("x", ["1.2.10", "1.3.11", "2.0.12"], "categorical", "1.2.10"),
        ("x", ["9007199254740993", "9007199254740992"], "categorical", "9007199254740993"),
        ("x", ["oops", *np.arange(119) / 7], "real", None),
        ("idle_time", SHUFFLED * 3, "integer", SHUFFLED[0] * 3),
        ("paid", SHUFFLED * 3, "integer", SHUFFLED[0] * 3),
    ],
)
def test_a_column_is_a_feature_of_its_kind(name, values, kind, first, tmp_path):
    data = read(saved(tmp_path, with_column(name, values)))
    assert (data.schema[name].kind, cells(data, name)[0]) == (kind, first)


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("n", range(500, 620), "counts the rows"),
        ("CustomerID", SHUFFLED * 977, "identifier"),
        ("account_number", SHUFFLED * 977, "identifier"),
        ("who", [f"person {at}" for at in SHUFFLED], "identifier"),
        ("peer", [f"10.0.0.{at}" for at in range(30)], "addresses"),
        ("day", ["31/01/2024", "1/2/2024"], "dates"),
        ("day", ["3 March 2024", "12-Jan-24"], "dates"),
        ("seen", ["2024-01-31T10:00:00Z", "2024-01-31T10:00:01.5+01:00"], "dates"),
        ("start_time", 1_700_000_000.5 + SHUFFLED, "dates"),
        ("date", 20240101 + SHUFFLED % 28, "dates"),
        ("delay", [f"{at} ms" for at in range(120)], '"0 ms" in place of numbers'),
        ("nothing", [""], "empty"),
        ("code", FRAME["label"].map({"normal": 0, "flood": 1, "scan": 2}), "gives the label"),
        ("attack_name", FRAME["label"] + FRAME["logged_in"], "gives the label"),
    ],
)
def test_a_column_is_set_aside_but_written_back(name, values, cause, tmp_path):
    path = saved(tmp_path, with_column(name, list(values)))
    data = read(path)
    assert data.fingerprint == REFERENCE.fingerprint
    assert f'"{name}"' in said(data)
    assert cause in said(data)
    written = to_frame(data)[name].astype("string").fillna("")
    assert written.tolist() == [str(list(values)[at % len(values)]) for at in range(120)]
    assert name in read(path, roles=((name, "feature"),)).schema


def test_categories_that_look_alike_are_named(tmp_path):
    data = read(saved(tmp_path, with_column("x", ["Inc", "Inc.", "Ltd"])))
    assert data.schema["x"].values == ("Inc", "Inc.", "Ltd")
    assert '"Inc" and "Inc." look alike' in said(data)


def test_the_users_choices_win():
    data = read(
        TABLES / "clean.csv",
        label="3",
        kinds=(("packets", "categorical"), ("bytes", "real")),
        roles=(("Rate", "ignored"),),
    )
    assert data.schema.label == "flag"
    assert (data.schema["packets"].kind, data.schema["bytes"].kind) == ("categorical", "real")
    assert (roles(data)["rate"], roles(data)["label"]) == ("ignored", "feature")
    assert read(TABLES / "clean.csv", features=("rate", "flag")).schema.names == ("rate", "flag")
    unlabelled = read(TABLES / "clean.csv", no_label=True)
    assert (unlabelled.labels, len(unlabelled.schema)) == (None, 9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "10"}, "there are 9 columns"),
        ({"label": "duration"}, "limit is 100 classes"),
        ({"features": ("byte",)}, 'Did you mean "bytes"'),
        ({"features": ("label",), "label": "label"}, "both"),
        ({"kinds": (("flag", "real"),)}, '"flag" should hold numbers'),
        ({"kinds": (("rate", "integer"),)}, "row 1 has 0.445"),
        ({"kinds": (("rate", "date"),)}, "no kind"),
        ({"separator": "::"}, "cannot be a separator"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(options, cause):
    with pytest.raises(DomconError, match=cause):
        read(TABLES / "clean.csv", **options)


def test_which_column_is_the_label():
    def label(frame):
        return from_frame(frame).schema.label

    assert label(FRAME.rename(columns={"label": "Class"}).iloc[:, ::-1]) == "Class"
    assert label(FRAME.rename(columns={"label": "kind", "rate": "y"})) == "kind"
    assert label(FRAME.drop(columns="label")) is None
    assert label(FRAME.assign(label=None, last=FRAME["flag"])) is None


def test_a_last_column_of_remarks_is_no_label_and_costs_no_rows():
    noted = FRAME.assign(remark=["call back", "paid", None, None] * 30)
    plain = from_frame(noted.rename(columns={"label": "kind"}))
    assert (plain.schema.label, len(plain)) == (None, 120) and "empty in 60 rows" in said(plain)
    assert from_frame(noted.rename(columns={"label": "Outcome"})).schema.label == "Outcome"


def test_the_last_of_some_one_hot_columns_is_no_label():
    data = from_frame(pd.get_dummies(FRAME.rename(columns={"label": "kind"}), columns=["flag"]))
    assert data.schema.label is None and data.schema["flag"].one_hot


@pytest.mark.parametrize("added", [{"source_row": 7, "attack": "pgd"}, {"status": "projected"}])
def test_columns_that_domcon_added_are_neither_label_nor_feature(added):
    frame = FRAME.rename(columns={"label": "kind"})
    assert from_frame(frame.assign(**added)).schema == from_frame(frame).schema


def test_rows_without_a_label_are_set_aside_but_still_checked(tmp_path):
    path = saved(tmp_path, lines([HEADER, LINES[0].removesuffix("scan"), *LINES[1:]]))
    data = read(path)
    assert (len(data), data.rows_set_aside, data.source_rows[0]) == (119, 1, 2)
    assert "no label" in said(data)
    checked = read_like(path, REFERENCE)
    assert (len(checked), checked.labels) == (120, None)
    assert to_frame(checked)["label"][1:].tolist() == FRAME["label"][1:].tolist()


def test_cells_that_count_as_missing_come_back_unless_they_are_filled(tmp_path):
    data = read(saved(tmp_path, with_column("x", ["oops", "-Infinity", "", *np.arange(117) / 7])))
    assert to_frame(data)["x"].tolist()[:2] == ["oops", -np.inf]
    some = data.take(np.array([1, 0]))
    records = some.rows.copy()
    records[1, 0] = 2.5
    assert to_frame(some, records)["x"].tolist() == [-np.inf, 2.5]


def test_a_repeated_column_follows_the_one_it_repeats():
    data = read(TABLES / "repeated_column.csv")
    frame = to_frame(data, data.rows + (np.array(data.schema.names) == "bytes"))
    assert frame["bytes.1"].tolist() == frame["bytes"].tolist() == (FRAME["bytes"] + 1).tolist()


def test_two_columns_of_one_name_that_differ_are_both_kept(tmp_path):
    data = read(saved(tmp_path, CLEAN.replace("packets", "bytes")))
    assert cells(data, "bytes.1") == cells(REFERENCE, "bytes")
    assert '"bytes.1"' in said(data)


@pytest.mark.parametrize("dtype", [int, float, bool])
@pytest.mark.parametrize("join", ["_", "=", "_is_"])
def test_one_hot_columns_are_one_feature_and_come_back_as_they_came(dtype, join):
    frame = pd.get_dummies(FRAME, columns=["protocol", "flag"], prefix_sep=join, dtype=dtype)
    data = from_frame(frame)
    groups = [feature for feature in data.schema.features if feature.one_hot]
    assert [cells(data, one.name) for one in groups] == [
        cells(REFERENCE, name) for name in ("protocol", "flag")
    ]
    assert to_frame(data).to_dict("list") == frame.to_dict("list")
    if dtype is bool:
        assert str(to_frame(data).iloc[0, -1]) == "True"


def test_one_hot_columns_without_a_common_name_and_flags_that_are_not_one_hot():
    plain = pd.get_dummies(FRAME, columns=["protocol"], prefix="", prefix_sep="", dtype=int)
    assert from_frame(plain).schema.features[-1].one_hot == ("icmp", "tcp", "udp")
    short = pd.get_dummies(FRAME, columns=["service"], drop_first=True, dtype=int)
    assert not any(feature.one_hot for feature in from_frame(short).schema.features)


def test_a_later_row_that_is_not_one_hot_has_a_category_never_seen():
    known = read(TABLES / "already_one_hot.csv")
    frame = to_frame(known)[:3].assign(protocol_tcp=[1, 0, 1], protocol_udp=[0, 0, 1])
    later = frame_like(frame.drop(columns="protocol_icmp"), known.schema)
    first, *odd = cells(later, "protocol")
    assert first == "tcp"
    assert set(odd).isdisjoint(known.schema["protocol"].values)
    assert "rows 2 and 3" in said(later)
    assert to_frame(later).columns.is_unique
    assert cells(frame_like(FRAME, known.schema), "protocol") == cells(REFERENCE, "protocol")


def test_a_later_file_is_read_by_the_known_kinds(tmp_path):
    known = read(saved(tmp_path, with_column("zone", ["007", "NA", "12"])))
    later = saved(tmp_path, with_column(" Zone ", ["7", "NA", "12.0", "?"]), "later.csv")
    assert cells(read_like(later, known), "zone")[:4] == ["007", "NA", "12", None]


@pytest.mark.parametrize("rows", [1, 2, 120])
def test_a_later_file_needs_neither_header_nor_label(rows, tmp_path):
    for kept in (LINES, [line.rpartition(",")[0] for line in LINES]):
        later = read_like(saved(tmp_path, lines(kept[:rows])), REFERENCE)
        assert np.array_equal(later.rows, REFERENCE.rows[:rows])


def test_a_later_file_that_lacks_a_feature_is_refused(tmp_path):
    with pytest.raises(DomconError, match='no column "rate"'):
        read_like(saved(tmp_path, FRAME.drop(columns="rate").to_csv(index=False)), REFERENCE)


def test_joining_two_tables_keeps_every_cell():
    later = read_like(TABLES / "later_sample.csv", REFERENCE)
    both = concat(REFERENCE, later)
    for name in both.schema.names:
        assert cells(both, name) == cells(REFERENCE, name) + cells(later, name)
    assert both.labels.tolist() == [*REFERENCE.labels, *later.labels]


def test_selecting_features_keeps_the_rest_for_export():
    few = select(REFERENCE, ["rate", "flag"])
    assert few.schema.names == ("rate", "flag")
    pd.testing.assert_frame_equal(to_frame(few), to_frame(REFERENCE))


def test_a_frame_is_read_like_its_file_and_left_as_it_was():
    frame = FRAME.set_axis(SHUFFLED)
    assert from_frame(frame).fingerprint == REFERENCE.fingerprint
    assert frame.reset_index(drop=True).equals(FRAME)
    with pytest.raises(DomconError, match="no rows"):
        from_frame(FRAME[:0], ReadOptions())
