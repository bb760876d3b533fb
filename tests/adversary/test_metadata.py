from dataclasses import replace

import pytest

from domcon_app.adversary.metadata import read_metadata
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from domcon_app.data.load import load
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import Source

SCHEMA = Schema(
    (
        Feature("age", "integer"),
        Feature("größe", "real", decimals=1),
        Feature("rooms", "categorical", ("1", "2", "3")),
        Feature("job", "categorical", ("clerk", "cook")),
    ),
    "risk",
)
HEADER = "feature,type,mutable,min,max\n"
TEXT = HEADER + "age,int,False,18,90\ngröße,real,True,0.5,\nrooms,cat,True,1,2\njob,cat,True,0,1\n"
LIMITS = (
    Limit("age", "fixed", low=18, high=90),
    Limit("größe", low=0.5),
    Limit("rooms", low=1, high=2),
)


@pytest.fixture
def read(tmp_path):
    def read(text, schema=SCHEMA, threat=Threat(), encoding="utf-8"):
        (tmp_path / "features.csv").write_bytes(text.encode(encoding))
        return read_metadata(tmp_path / "features.csv", schema, threat)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8"),
        (TEXT.replace("\n", "\r\n") + ",,,,\r\n", "utf-8-sig"),
        (TEXT.replace(",", ";").replace(".", ",").replace("True", "TRUE"), "cp1252"),
        (TEXT.replace(",", "\t"), "utf-16"),
        (TEXT.replace(",", " , ").replace("feature", "Feature"), "utf-8"),
        (TEXT.replace("0.5,", "0.5,dynamic") + "risk,cat,False,0,1", "utf-8"),
        (TEXT.replace("0.5,", "0.5,inf"), "utf-8"),
    ],
)
def test_locks_and_bounds_are_read_however_the_file_was_saved(read, text, encoding):
    assert read(text, encoding=encoding) == (Threat(LIMITS), ())


def test_what_the_file_does_not_speak_of_stays(read):
    given = Threat((Limit("größe", "up", 2, high=9), Limit("job", "fixed")), share=0.3)
    threat, _ = read(TEXT, threat=given)
    assert threat.limit("größe") == Limit("größe", "up", 2, 0.5, 9)
    assert (threat.limit("job").direction, threat.share) == ("fixed", 0.3)


def test_what_does_not_fit_the_table_is_named(read):
    _, notices = read(HEADER + "größe,int,True,,\nincome,real,False,,")
    assert [text.rpartition(": ")[2] for text in notices] == [
        "income.",
        "age, rooms and job.",
        "größe.",
    ]


def test_one_locked_column_locks_a_category_that_is_spread_over_columns(read):
    schema = Schema((replace(SCHEMA["job"], one_hot=("job_clerk", "job_cook")),))
    threat, notices = read(HEADER + "job_clerk,cat,True,0,1\njob_cook,cat,False,0,1", schema)
    assert threat.limits == (Limit("job", "fixed"),)
    assert len(notices) == 1 and "all are locked: job" in notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", 'no column "feature"'),
        ("feature,min\nage,1", 'no column "mutable"'),
        (HEADER, "lists no features"),
        (HEADER + "income,int,True,0,1", "none of the table's features"),
        (HEADER + "age,int,maybe,0,1", '"mutable" of "age" is "maybe"'),
        (HEADER + "age,int", '"mutable" of "age" is ""'),
        (HEADER + "age,int,True,young,1", '"min" of "age" is "young"'),
        (HEADER + 'age,int,True,0,"1,000"', "not a plain number"),
        (HEADER + "age,int,True,0,1,000", "Line 2 .* more cells"),
        (HEADER + "age,int,True,9,1", "is above its highest"),
        (HEADER + "age,int,True,0,1\nage,int,False,0,1", '"age" 2 times'),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(DomconError, match=message):
        read(text)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(DomconError, match="Cannot read"):
        read_metadata(tmp_path / "gone.csv", SCHEMA)


def test_the_published_file_fits_its_table(real_data):
    data = load(Source(("url",)))
    threat, notices = read_metadata(real_data / "url" / "features.csv", data.schema)
    assert threat.limit("length_url") == Limit("length_url", low=12, high=1641)
    assert len(threat.limits) == 63 and len(notices) == 1
    assert threat.reach(data, data.take([0])).movable.any()
