"""Reading tables: speed against pandas, refusals, and memory while streaming."""

import gzip
import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Figure, seconds
from domcon_app.common.errors import DomconError
from domcon_app.data import stream
from domcon_app.data.flows import generate_flows
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.data.write import table_text
from domcon_app.theory.sources import check_source, learn_from
from domcon_app.theory.theory import LearnSettings

PIECE = 500_000
LOADED_ROWS = 2_500_000
STREAMED_ROWS = 20_000_000


def run() -> Iterator[Figure]:
    frame = generate_flows(PIECE).drop(columns=["encrypted", "ttl", "retransmits"])
    header, _, body = table_text(frame, ",").encode().partition(b"\n")
    with tempfile.TemporaryDirectory() as folder:

        def saved(name: str, rows: int) -> Source:
            with (Path(folder) / name).open("wb") as file:
                file.writelines([header + b"\n", *[body] * (rows // PIECE)])
            return Source((str(Path(folder) / name),))

        yield from _loading(saved("loaded.csv", LOADED_ROWS))
        long = saved("streamed.csv", STREAMED_ROWS)
        yield _refusal("20 million rows", long)
        bomb = Path(folder) / "bomb.csv.gz"
        bomb.write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"1,x\n" * 2**22) * 600)
        yield _refusal("10 GB packed into 10 MB", Source((str(bomb),)))
        # A process of its own, so that its peak is that of streaming alone.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak, detail = pool.apply(_streamed, (long,))
        yield Figure("Learning and checking 20 million rows, GB", peak, at_most=2, detail=detail)


def _loading(source: Source) -> Iterator[Figure]:
    ours, theirs = seconds(lambda: load(source)), seconds(lambda: pd.read_csv(source.files[0]))
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    yield Figure("Loading 2.5 million rows / read_csv", ours / theirs, at_most=1.5, detail=detail)
    times = [time.perf_counter()]
    load(source, lambda done, message: times.append(time.perf_counter()))
    yield Figure("Longest wait for Cancel while loading, s", np.diff(times).max(), at_most=0.5)


def _refusal(what: str, source: Source) -> Figure:
    start = time.perf_counter()
    try:
        load(source)
    except DomconError:
        return Figure(f"Refusing {what}, s", time.perf_counter() - start, at_most=5)
    raise AssertionError(f"{what} loaded whole")


def _streamed(source: Source) -> tuple[float, str]:
    assert stream.too_large(source)
    start = time.perf_counter()
    theory = learn_from(source, LearnSettings()).theory
    learned = time.perf_counter()
    checked = check_source(theory, source)
    assert (checked.rows, checked.rejected) == (STREAMED_ROWS, 0)
    detail = f"learned in {learned - start:.0f} s, checked in {time.perf_counter() - learned:.0f} s"
    return _peak_bytes() / 1e9, detail


def _peak_bytes() -> int:
    """Linux's own figure: getrusage would count the parent's peak too."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024
