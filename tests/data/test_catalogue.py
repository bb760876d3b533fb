import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.data.catalogue import CATALOGUE, fetch, prepare
from domcon_app.data.load import input_files, load, load_like
from domcon_app.data.source import Source
from tests.data.helpers import CLEAN, cells, read, saved

DIGEST = hashlib.sha256(CLEAN.encode()).hexdigest()


@pytest.mark.parametrize(
    ("name", "rows", "features", "classes"),
    [
        ("nsl-kdd", 148_517, 41, ("dos", "normal", "probe", "r2l", "u2r")),
        ("phishing", 10_000, 48, ("0", "1")),
        ("adult", 48_842, 14, ("<=50K", ">50K")),
        ("german", 1_000, 20, ("bad", "good")),
        ("compas", 7_214, 11, ("high", "medium or low")),
        ("diabetes", 768, 8, ("0", "1")),
        ("url", 11_430, 87, ("legitimate", "phishing")),
    ],
)
@pytest.mark.usefixtures("real_data")
def test_a_named_data_set(name, rows, features, classes):
    if len(input_files(Source((name,)))) < len(CATALOGUE[name].files):
        pytest.skip(f"{name} is not among the real data sets")
    data = read(name)
    assert (*data.rows.shape, data.schema.classes) == (rows, features, classes)
    assert {f.name for f in data.schema.features if f.protected} == set(CATALOGUE[name].protected)
    assert all(data.schema[own].categorical for own in CATALOGUE[name].categories)


def test_the_built_in_data_sets():
    assert read("breast-cancer").rows.shape == (569, 30)
    whole, train, test = read("flows"), read("flows:train"), read("flows:test")
    assert (len(train), len(test)) == (4_200, 1_800)
    assert sorted(cells(train, "bytes") + cells(test, "bytes")) == sorted(cells(whole, "bytes"))
    few = read("flows", features=("ttl", "flag"), label="service")
    like = load_like(Source(("flows:test",)), few.schema)
    assert np.array_equal(like.rows[:, 0], cells(test, "ttl"))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of a local server of one table, plain and zipped. The cache starts empty."""
    (served := tmp_path / "served").mkdir()
    with zipfile.ZipFile(served / "all.zip", "w") as archive:
        archive.write(saved(served, CLEAN), "table.csv")
    monkeypatch.setattr(fetch, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("DOMCON_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as http:
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{http.server_port}/"
        http.shutdown()
        thread.join()


def listing(monkeypatch, remote):
    entry = replace(CATALOGUE["url"], prepare=prepare.read_frame, files=(remote,), categories=())
    monkeypatch.setitem(CATALOGUE, "local", entry)


@pytest.mark.parametrize(
    ("file", "check"),
    [
        ("table.csv", {"sha256": DIGEST}),
        ("all.zip", {"sha256": DIGEST}),
        ("table.csv", {"shape": (120, 9)}),
    ],
)
def test_a_download_is_checked_and_kept(file, check, server, monkeypatch, tmp_path):
    listing(monkeypatch, fetch.Remote("table.csv", server + file, **check))
    assert len(read("local")) == 120
    (tmp_path / "served" / file).unlink()
    assert len(read("local")) == 120
    assert input_files(Source(("local",))) == (tmp_path / "cache/local/table.csv",)


@pytest.mark.parametrize(
    ("file", "check", "cause"),
    [
        ("table.csv", {"sha256": "0" * 64}, "not the expected file"),
        ("table.csv", {"shape": (121, 9)}, "not the expected file"),
        ("gone.csv", {"sha256": DIGEST}, "404"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(file, check, cause, server, monkeypatch, tmp_path):
    listing(monkeypatch, fetch.Remote("table.csv", server + file, **check))
    with pytest.raises(DomconError, match=f"{cause}.*DOMCON_DATA"):
        read("local")
    assert not (tmp_path / "cache").exists()


def test_a_download_can_be_cancelled(server, monkeypatch, tmp_path):
    def progress(done, message):
        if done and message.startswith("Downloading"):
            raise Cancelled

    listing(monkeypatch, fetch.Remote("table.csv", server + "table.csv", DIGEST))
    with pytest.raises(Cancelled):
        load(Source(("local",)), progress)
    assert not (tmp_path / "cache").exists()
