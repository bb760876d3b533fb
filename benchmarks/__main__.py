"""`python -m benchmarks [NAME ...]` runs all the benchmarks, or those named, as a table."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def run_one(name: str) -> int:
    """Print a benchmark's figures; return how many miss their target."""
    missed = 0
    for figure in importlib.import_module(f"benchmarks.bench_{name}").run():
        bounds = (("≤", figure.at_most), ("≥", figure.at_least))
        target = " ".join(f"{sign} {bound:,g}" for sign, bound in bounds if bound is not None)
        verdict = "" if figure.met else " (missed)"
        value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
        print(f"| {figure.name} | {value}{verdict} | {target} | {figure.detail} |", flush=True)
        missed += not figure.met
    return missed


def main() -> int:
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    names = sys.argv[1:] or [file.stem.removeprefix("bench_") for file in files]
    print("| Figure | Measured | Target | Detail |\n|---|---|---|---|", flush=True)
    # A process each, so that one benchmark's imports and memory do not count in the next.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        return int(sum(pool.map(importlib.import_module("benchmarks.__main__").run_one, names)) > 0)


if __name__ == "__main__":
    sys.exit(main())
