"""The limits, and streaming past them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import from_frame
from domcon_app.data.reading import blocks, formats, limits, typed
from domcon_app.data.source import ReadOptions, Source
from domcon_app.data.write import write_table
from tests.data.helpers import CLEAN, TABLES, cells, lines, read, said, saved


@pytest.mark.parametrize("file", ["clean.csv", "typed.parquet", "title_row.xlsx"])
def test_the_row_limit_is_exact(file, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 120)
    assert len(read(TABLES / file)) == 120
    with pytest.raises(DomconError, match="limit of 120 rows"):
        read(TABLES / file, test_file=TABLES / "clean.csv")
    monkeypatch.setattr(limits, "MOST_ROWS", 119)
    with pytest.raises(DomconError, match="limit of 119 rows"):
        read(TABLES / file)


def test_the_cell_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 900)
    with pytest.raises(DomconError, match="limit of 900 cells"):
        read(TABLES / "clean.csv")


def test_the_column_limit(tmp_path):
    text = lines([",".join(f"c{at}" for at in range(1001)), ",".join(["1"] * 1001)])
    with pytest.raises(DomconError, match="limit is 1,000 columns"):
        read(saved(tmp_path, text))


def test_the_limits_of_categories_and_classes():
    def table(categories, classes):
        at = np.arange(3003)
        texts = [f"v{n}" for n in at % categories]
        return pd.DataFrame({"v": texts, "x": at % 7, "label": [f"c{n}" for n in at % classes]})

    schema = from_frame(table(1000, 100)).schema
    assert (len(schema["v"].values), len(schema.classes)) == (1000, 100)
    assert "limit of 1,000 categories" in said(from_frame(table(1001, 2)))
    with pytest.raises(DomconError, match="limit is 1,000 categories"):
        from_frame(table(1001, 2), ReadOptions(features=("v",)))
    with pytest.raises(DomconError, match="limit is 100 classes"):
        from_frame(table(5, 101))


def test_a_small_file_that_unpacks_too_large_is_neither_loaded_nor_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 4 << 20)
    monkeypatch.setattr(blocks, "TELLING_BYTES", 2 << 20)
    content = b"a,b\n" + b"1,x\n" * 3_000_000
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb.csv", content)
    for path in (saved(tmp_path, gzip.compress(content)), tmp_path / "bomb.zip"):
        with pytest.raises(DomconError, match="unpacks too large"):
            read(path)
        with pytest.raises(DomconError, match="unpacks too large"):
            stream.too_large(Source((str(path),)))


def test_a_line_without_end(tmp_path):
    with pytest.raises(DomconError, match="limit of 16 MB"):
        read(saved(tmp_path, gzip.compress(b"a" * (22 << 20), 1)))


@pytest.fixture(params=["csv", "parquet"])
def long_file(request, tmp_path, monkeypatch):
    frame = generate_flows(6_000).astype({"service": str})
    frame.insert(0, "n", np.arange(len(frame)))
    frame.loc[[3_000, 5_990], "service"] = "ldap"
    frame.loc[5_000, "duration"] = 0.12345
    write_table(frame, path := tmp_path / f"long.{request.param}")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(blocks, "FIRST_BYTES", 20_000)
    monkeypatch.setattr(typed, "CHUNK_CELLS", 10_000)
    monkeypatch.setattr(formats, "FIRST_BYTES", 20_000)
    monkeypatch.setattr(stream, "BATCH_CELLS", 15_000)
    return Source((str(path),))


def test_only_a_table_past_the_limit_is_streamed(long_file, monkeypatch, tmp_path):
    assert not stream.too_large(long_file)
    monkeypatch.setattr(limits, "MOST_ROWS", 5_999)
    assert stream.too_large(long_file)
    assert not stream.too_large(Source(("flows",)))
    assert not stream.too_large(Source((str(saved(tmp_path, CLEAN)),)))


def test_a_sample_is_seeded_and_comes_from_all_over(long_file):
    whole, some = read(*long_file.files), stream.sample(long_file, 1_000, seed=0)
    assert 850 < len(some) < 1_150
    assert np.histogram(some.source_rows, 4, (1, 6_000))[0].min() > 180
    assert some.columns == whole.columns
    assert cells(some, "bytes") == cells(whole.take(some.source_rows - 1), "bytes")
    assert some.fingerprint == stream.sample(long_file, 1_000, seed=0).fingerprint


def test_batches_hold_every_row_and_tell_of_a_new_category_once(long_file):
    whole, some = read(*long_file.files), stream.sample(long_file, 300, seed=0)
    found = list(stream.batches(long_file, some.schema, some.options))
    assert len(found) > 3
    for name in whole.schema.names:
        assert [cell for batch in found for cell in cells(batch, name)] == cells(whole, name)
    assert np.array_equal(np.concatenate([b.source_rows for b in found]), whole.source_rows)
    assert max(batch.schema["duration"].decimals for batch in found) == 5
    assert " ".join(map(said, found)).count('"ldap"') == 1
