"""A second core for the work that NumPy, pyarrow and hashlib do without the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

THREADS = 2

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    report: Callable[[float], None] = lambda done: None,
) -> list[Result]:
    """`work` on each item, with results and errors in the items' order.

    `report` gets the share done, on the caller's thread. If it raises, the items that still wait
    are dropped. No thread outlives the call.
    """
    pool, results = ThreadPoolExecutor(THREADS), []
    try:
        # The context holds the caller's `np.errstate`.
        jobs = [pool.submit(copy_context().run, work, item) for item in items]
        for done, job in enumerate(jobs):
            report(done / len(jobs))
            results.append(job.result())
    finally:
        pool.shutdown(cancel_futures=True)
    return results
