"""`domcon audit` as a user runs it: in a process of its own, timed from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Audited:
    seconds: float
    gigabytes: float
    """The peak of resident memory."""
    detail: str


def audited(*arguments: str) -> Audited:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as notices:
        command = [sys.executable, "-m", "domcon_app", "audit", *arguments, "-o", folder, "--json"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=notices) as child:
            assert child.stdout is not None
            output = child.stdout.read()
            # Only wait4 gives the peak of this child, and not of the largest so far.
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            notices.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{notices.read().decode()}")
    results = json.loads(output)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    detail = (
        f"{results['attacked_rows']:,} rows attacked, accuracy {results['clean_accuracy']:.1%}"
        f" clean and {results['robust_accuracy']:.1%} robust; {gigabytes:.2f} GB"
    )
    return Audited(seconds, gigabytes, detail)
