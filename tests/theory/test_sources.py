import pytest

from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.source import Source
from domcon_app.theory.learners import LEARNERS
from domcon_app.theory.learners.short import batches
from domcon_app.theory.sources import check_source, learn_from, read_to_check
from domcon_app.theory.theory import LearnSettings

FRAME = generate_flows(3000)[["protocol", "service", "flag", "packets_in", "label"]]


def saved(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, row_group_size=500)
    return Source((str(path),))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("method", LEARNERS)
def test_a_streamed_file_is_learned_and_checked_as_a_loaded_one(
    tmp_path, monkeypatch, method, suffix
):
    forged = FRAME.copy()
    forged.loc[[4, 2990], ["protocol", "flag"]] = ["udp", "REJ"]
    source = saved(FRAME, tmp_path / f"real{suffix}")
    later = saved(forged, tmp_path / f"later{suffix}")
    monkeypatch.setattr(stream, "too_large", lambda source, progress: True)
    monkeypatch.setattr(stream, "BATCH_CELLS", 2000)
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 1000)
    theory = learn_from(source, LearnSettings(method=method)).theory
    assert (theory.provenance.rows, theory.schema.label) == (3000, "label")
    assert check_source(theory, source).rejected == 0
    checked = check_source(theory, later)
    monkeypatch.undo()
    loaded = theory.check(read_to_check(theory, later))
    assert (checked.rows, checked.rejected) == (3000, 2)
    assert list(checked.rejections()) == [(row + 1, loaded.rules_of(row)) for row in (4, 2990)]
    assert list(check_source(theory, later).rejections()) == list(checked.rejections())
