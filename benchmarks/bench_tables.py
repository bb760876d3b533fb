"""What a user waits for before any real work: a check of a small file, and a refusal."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, seconds
from domcon_app.common.errors import DomconError
from domcon_app.data.flows import generate_flows
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.data.write import write_table

SMALL_ROWS = 1_000
STARTS = 7


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield _small_check(Path(folder))
        long, bomb = Path(folder, "long.csv"), Path(folder, "bomb.csv.gz")
        long.write_bytes(b"a,b\n" + b"1,x\n" * 20_000_000)
        yield _refusal("20 million rows", long)
        bomb.write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"1,x\n" * 2**22) * 600)
        yield _refusal("10 GB packed into 10 MB", bomb)


def _python(*arguments: str | Path) -> None:
    """With bytecode cached, as it is in an installed package."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)


def _small_check(folder: Path) -> Figure:
    table, theory = folder / "small.csv", folder / "theory.json"
    write_table(generate_flows(SMALL_ROWS), table)
    _python("-m", "domcon_app", "learn", table, "-o", theory)
    ours = seconds(lambda: _python("-m", "domcon_app", "check", theory, table), STARTS)
    theirs = seconds(lambda: _python("-c", "import pandas"), STARTS)
    return Figure(
        f'`domcon check` on {SMALL_ROWS:,} rows: times `python -c "import pandas"`',
        ours / theirs,
        at_most=2,
        detail=f"{ours:.2f} s against {theirs:.2f} s",
    )


def _refusal(what: str, file: Path) -> Figure:
    start = time.perf_counter()
    try:
        load(Source((str(file),)))
    except DomconError as error:
        if "limit" not in str(error):
            raise
        return Figure(f"Refusing to load {what}, s", time.perf_counter() - start)
    raise AssertionError(f"{what} loaded whole")
