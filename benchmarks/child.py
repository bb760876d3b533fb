"""A command as a user runs it: in a process of its own, measured from outside."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURED = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    """The peak of resident memory."""
    detail: str
    """What it printed, or a line that sums that up."""


def measured(*arguments: str | Path) -> Measured:
    command = [sys.executable, "-m", "domcon_app", *map(str, arguments)]
    start = time.perf_counter()
    ran = subprocess.run([sys.executable, "-c", MEASURED, *command], capture_output=True)
    seconds = time.perf_counter() - start
    if ran.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{ran.stderr.decode()}")
    output, _, peak = ran.stdout.decode().rstrip().rpartition("\n")
    return Measured(seconds, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


def audited(*arguments: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        ran = measured("audit", *arguments, "-o", folder, "--json")
    results = json.loads(ran.detail)
    detail = (
        f"{results['attacked_rows']:,} rows attacked, accuracy {results['clean_accuracy']:.1%}"
        f" clean and {results['robust_accuracy']:.1%} robust; {ran.gigabytes:.2f} GB"
    )
    return replace(ran, detail=detail)
