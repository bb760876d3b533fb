import pandas as pd
import pytest

from domcon_app.api.monitoring import drift_record
from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.reading import blocks, typed
from domcon_app.data.source import Source
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.study.repaired import repaired
from domcon_app.theory.drift import monitor
from domcon_app.theory.learners import LEARNERS, batches
from domcon_app.theory.learners.tuning import Tuning
from domcon_app.theory.sources import (
    check_source,
    learn_from,
    monitor_source,
    read_to_check,
    verdict_frame,
)
from domcon_app.theory.theory import LearnSettings
from tests.data.helpers import HEADER, LINES, TABLES, lines

FRAME = generate_flows(3000)[["protocol", "service", "flag", "packets_in", "label"]]
FRAME = FRAME.astype({"service": str, "packets_in": float})
# An infinite cell in the first batch, and a category that only the last one has.
FRAME.loc[2, "packets_in"] = float("inf")
FRAME.loc[2995, "service"] = "ldap"


def saved(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, row_group_size=500)
    return Source((str(path),))


@pytest.fixture
def streaming(monkeypatch):
    monkeypatch.setattr(stream, "too_large", lambda source, progress: True)
    monkeypatch.setattr(stream, "BATCH_CELLS", 2000)
    monkeypatch.setattr(typed, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 15_000)
    monkeypatch.setattr(blocks, "FIRST_BYTES", 15_000)
    monkeypatch.setattr(stream, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=1000))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("method", LEARNERS)
def test_a_streamed_file_is_learned_and_checked_as_a_loaded_one(
    tmp_path, streaming, monkeypatch, method, suffix
):
    forged = FRAME.copy()
    forged.loc[[4, 2990], ["protocol", "flag"]] = ["udp", "REJ"]
    source = saved(FRAME, tmp_path / f"real{suffix}")
    later = saved(forged, tmp_path / f"later{suffix}")
    theory = learn_from(source, LearnSettings(method=method)).theory
    assert (theory.provenance.rows, theory.schema.label) == (3000, "label")
    assert check_source(theory, source).rejected == 0
    checked = check_source(theory, later)
    assert len(checked.parts) > 3
    monkeypatch.undo()
    loaded = theory.check(read_to_check(theory, later))
    assert (checked.rows, checked.rejected) == (3000, 2)
    assert list(checked.rejections()) == [(row + 1, loaded.rules_of(row), "") for row in (4, 2990)]
    assert list(check_source(theory, later).rejections()) == list(checked.rejections())


def test_a_one_hot_row_that_the_sample_missed_leaves_a_theory_that_opens(tmp_path, streaming):
    frame = pd.get_dummies(FRAME[["protocol", "packets_in", "label"]], columns=["protocol"])
    frame.loc[2000, ["protocol_tcp", "protocol_udp"]] = True
    theory = learn_from(saved(frame, tmp_path / "hot.parquet"), LearnSettings()).theory
    assert len(theory.schema["protocol"].values) == 4
    assert theory_from_text(theory_text(theory)).entries == theory.entries


def test_unreadable_rows_and_lines_are_rejected_and_kept_in_place(tmp_path, monkeypatch):
    theory = learn_from(Source((str(TABLES / "clean.csv"),)), LearnSettings()).theory
    rows = [LINES[0], LINES[1] + ",1", LINES[2].rpartition(",")[0].rpartition(",")[0] + ",abc,scan"]
    (tmp_path / "later.csv").write_text(lines([HEADER, *rows, LINES[3], "tcp,dns"]))
    source = Source((str(tmp_path / "later.csv"),))
    for streamed in (False, True):
        monkeypatch.setattr(stream, "too_large", lambda *_, streamed=streamed: streamed)
        checked = check_source(theory, source)
        assert (checked.rows, checked.rejected, checked.unreadable) == (5, 3, 3)
        assert [(one.row, one.fault) for one in checked.rejections()] == [
            (2, "line 3 has 10 cells, not 9"),
            (3, '"rate" is "abc", not a number'),
            (5, "line 6 has 2 cells, not 9"),
        ]
    table = read_to_check(theory, source)
    assert verdict_frame(theory, table)["valid"].tolist() == [True, False, False, True, False]
    frame, counts = repaired(theory, table)
    assert counts == {"valid": 2, "projected": 0, "failed": 0, "unreadable": 3}
    assert frame["status"].tolist() == ["valid", "unreadable", "unreadable", "valid", "unreadable"]
    assert (frame["unread_line"][2], frame["rate"][3]) == (rows[1], "abc")


def test_a_streamed_file_is_monitored_as_a_loaded_one(tmp_path, streaming):
    theory = learn_from(saved(FRAME[:1500], tmp_path / "old.csv"), LearnSettings()).theory
    later = FRAME.assign(protocol=FRAME["protocol"].where(FRAME.index < 2400, "udp"))
    source = saved(later, tmp_path / "later.parquet")
    streamed, loaded = (
        monitor_source(theory, source)[0],
        monitor(theory, read_to_check(theory, source)),
    )
    assert drift_record(theory, streamed) == drift_record(theory, loaded)
    assert streamed.laws.count + streamed.habits.count > 100
