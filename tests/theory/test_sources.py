import pandas as pd
import pytest

from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.reading import blocks, typed
from domcon_app.data.source import Source
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.theory import sources
from domcon_app.theory.learners import LEARNERS, batches
from domcon_app.theory.sources import check_source, learn_from, read_to_check
from domcon_app.theory.theory import LearnSettings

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
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 1000)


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
    assert list(checked.rejections()) == [(row + 1, loaded.rules_of(row)) for row in (4, 2990)]
    assert list(check_source(theory, later).rejections()) == list(checked.rejections())


def test_a_one_hot_row_that_the_sample_missed_leaves_a_theory_that_opens(tmp_path, streaming):
    frame = pd.get_dummies(FRAME[["protocol", "packets_in", "label"]], columns=["protocol"])
    frame.loc[2000, ["protocol_tcp", "protocol_udp"]] = True
    theory = learn_from(saved(frame, tmp_path / "hot.parquet"), LearnSettings()).theory
    assert len(theory.schema["protocol"].values) == 4
    assert theory_from_text(theory_text(theory)).entries == theory.entries
