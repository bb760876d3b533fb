"""Opening a model's file first in another process, which a damaged one may bring down."""

import hashlib
import os
import re
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import clipped
from domcon_app.models.boosters import kind_of_file
from domcon_app.models.unreadable import Unreadable

LONGEST_SECONDS, WIDEST = 120, 1_000_000
MEMORY = 4 * 2**30
REFUSED, ABSENT = 3, 4

_passed: set[bytes] = set()


def check_file(raw: bytes, name: str, progress: Progress) -> None:
    """Refuse a file that its library cannot read and run."""
    if (digest := hashlib.sha256(raw).digest()) in _passed:
        return
    status, said = _run_child(raw, progress)
    kind = kind_of_file(raw)
    if kind is not None and status == ABSENT:
        kind.module()
    if status:
        library = "onnxruntime" if kind is None else kind.library
        why = said if status == REFUSED else "the library stops on it"
        raise DomconError(
            f"{name} is damaged, or is no model that {library} can read here: "
            f"{clipped(why, 200)}. Save the model again."
        )
    _passed.add(digest)


def _run_child(raw: bytes, progress: Progress) -> tuple[int, str]:
    # The current folder stays off the path, since it may hold anyone's files.
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    # In the one-folder build the executable is domcon itself, whose `__main__` knows this flag.
    arguments = ["--check-model-file"] if getattr(sys, "frozen", False) else ["-P", "-m", __name__]
    command = [sys.executable, *arguments]
    with TemporaryFile() as given, TemporaryFile() as said:
        given.write(raw)
        given.seek(0)
        streams = {"stdin": given, "stdout": subprocess.DEVNULL, "stderr": said}
        child = subprocess.Popen(command, env=os.environ | paths | threads, **streams)  # type: ignore[call-overload]
        try:
            for _ in range(10 * LONGEST_SECONDS):
                progress(0.0, "Opening the model")
                with suppress(subprocess.TimeoutExpired):
                    status = child.wait(0.1)
                    said.seek(0)
                    last = said.read().decode(errors="replace").strip().rpartition("\n")[2]
                    return status, last.rstrip(".")
            return REFUSED, "the library does not finish reading it"
        finally:
            child.kill()
            child.wait()


def _run_graph(raw: bytes) -> None:
    from onnx.helper import tensor_dtype_to_np_dtype

    from domcon_app.models.onnx.graphs import read_graph, session

    proto = read_graph(raw, "")
    runner, feed, rng = session(proto, ""), {}, np.random.default_rng(0)
    kinds = {one.name: one.type.tensor_type.elem_type for one in proto.graph.input}
    for one in runner.get_inputs():
        shape = [size if isinstance(size, int) else 200 for size in one.shape]
        dtype = tensor_dtype_to_np_dtype(kinds[one.name])
        cells = np.round(rng.standard_cauchy(shape) * 10).clip(-1e4, 1e4)
        feed[one.name] = (cells.astype(str) if dtype.kind == "O" else cells).astype(dtype)
    runner.run(None, feed)


def main() -> int:
    raw = sys.stdin.buffer.read()
    if sys.platform == "linux":
        import resource

        # A damaged length can ask for all of the machine's memory.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY + 200 * len(raw),) * 2)
    if (kind := kind_of_file(raw)) is None:
        # Its ordinary errors are better worded where the model is opened.
        with suppress(Exception):
            _run_graph(raw)
        return 0
    try:
        booster = kind.load(raw)
        if not 0 < booster.width <= WIDEST:
            raise ValueError(f"it has {booster.width} columns")
        with suppress(Unreadable):
            booster.trees()
        booster.score_random_rows()
    except DomconError:
        return ABSENT
    except Exception as error:  # the libraries' errors share no base class
        first = str(error).strip().partition("\n")[0]
        print("\n" + re.sub(r"^.*?\.(cc|cpp|h):\d+: ", "", first), file=sys.stderr)
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main())
