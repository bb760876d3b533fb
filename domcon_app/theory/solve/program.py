"""A mixed-integer linear programme, solved by HiGHS in silence on one thread."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from numpy.typing import ArrayLike

from domcon_app.common.progress import Progress, quiet

# HiGHS takes a smaller coefficient for zero, which could cut off a real solution.
NEGLIGIBLE = 2e-9
REPORT_SECONDS, GRACE_SECONDS = 0.1, 0.5
# Work is counted each time that HiGHS looks at its limits: at the root, where it makes cuts, and
# in the tree. The prices are nominal seconds for a coefficient, and grow with the size.
ROOT_PRICE, TREE_PRICE, LARGE = 5e-6, 3e-7, 15_000


@dataclass(frozen=True, eq=False)
class Solution:
    values: np.ndarray | None
    """[variable]: the best solution found."""
    bound: float
    """No solution has a lower objective. Infinite when there is no solution."""
    finished: bool
    """The solution is optimal, or there is proven to be none."""
    work: float = 0.0
    """In nominal seconds. It is counted, so it does not depend on the machine or its load."""

    @property
    def infeasible(self) -> bool:
        return self.bound == math.inf


class Program:
    """Add variables and rows, solve, and add more. A variable is known by its number."""

    def __init__(self) -> None:
        self.low: list[float] = []
        self.high: list[float] = []
        self._integer: list[bool] = []
        self._rows: list[tuple[np.ndarray, ...]] = []
        self._count = 0

    def add_variables(self, low: ArrayLike, high: ArrayLike, integer: bool = False) -> np.ndarray:
        lows, highs = np.broadcast_arrays(np.atleast_1d(low), high)
        numbers = np.arange(len(self.low), len(self.low) + len(lows))
        self.low += lows.astype(float).tolist()
        self.high += highs.astype(float).tolist()
        self._integer += [integer] * len(lows)
        return numbers

    def add_binaries(self, count: int) -> np.ndarray:
        return self.add_variables(np.zeros(count), 1.0, integer=True)

    def add_row(
        self,
        variables: ArrayLike,
        coefficients: ArrayLike = 1.0,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> None:
        """Require low <= coefficients @ variables <= high. No variable may be named twice."""
        self.add_rows(0, variables, coefficients, np.array([low]), np.array([high]))

    def add_rows(
        self,
        rows: ArrayLike,
        variables: ArrayLike,
        coefficients: ArrayLike,
        low: np.ndarray,
        high: np.ndarray,
    ) -> None:
        """Many rows, given coefficient by coefficient, with the rows numbered from 0."""
        numbers = np.asarray(variables, dtype=np.int32)
        weights = np.full(len(numbers), coefficients, dtype=float)
        self._rows.append((self._count + np.full(len(numbers), rows), numbers, weights, low, high))
        self._count += len(low)

    def solve(
        self,
        variables: ArrayLike = (),
        costs: ArrayLike = 1.0,
        seconds: float = math.inf,
        nodes: int | None = None,
        progress: Progress = quiet,
        work: float = math.inf,
        **options: Any,
    ) -> Solution:
        """Minimise costs @ variables. `options` are HiGHS's own, such as `objective_target`.

        HiGHS's presolve has called feasible programmes infeasible, so that answer counts only
        when a run without presolve gives it.
        """
        objective = np.zeros(len(self.low))
        objective[np.asarray(variables, dtype=np.intp)] = costs
        settings: dict[str, Any] = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
        settings |= options if nodes is None else {**options, "mip_max_nodes": nodes}
        deadline = time.monotonic() + seconds
        solution = self._solve(objective, settings, deadline, work, progress)
        if solution.infeasible and settings.get("presolve") != "off":
            return self._solve(objective, settings | {"presolve": "off"}, deadline, work, progress)
        return solution

    @property
    def root_work(self) -> float:
        """The work of one round at the root. Few programmes are settled in under three."""
        size = sum(len(numbers) for _, numbers, *_ in self._rows)
        return ROOT_PRICE * size * (0.2 + size / LARGE)

    def _solve(
        self,
        objective: np.ndarray,
        settings: dict[str, Any],
        deadline: float,
        work: float,
        progress: Progress,
    ) -> Solution:
        highs = highspy.Highs()
        for name, value in settings.items():
            highs.setOptionValue(name, value)
        highs.setOptionValue("time_limit", max(deadline - time.monotonic(), 0.0))
        spent, price = 0.0, self.root_work

        def spend(nodes: int) -> bool:
            nonlocal spent
            spent += price * (TREE_PRICE / ROOT_PRICE if nodes else 1.0)
            return spent <= work

        if not (self._load(highs, objective) and _run(highs, spend, progress)):
            return Solution(None, -math.inf, False, spent)
        status, info = highs.getModelStatus(), highs.getInfo()
        if status == highspy.HighsModelStatus.kInfeasible:
            return Solution(None, math.inf, True, spent)
        found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        values = np.array(highs.getSolution().col_value) if found else None
        optimal = status == highspy.HighsModelStatus.kOptimal
        bound = info.objective_function_value if optimal else -math.inf
        if any(self._integer) and info.valid and math.isfinite(info.mip_dual_bound):
            bound = info.mip_dual_bound
        return Solution(values, bound, optimal, spent)

    def _load(self, highs: highspy.Highs, objective: np.ndarray) -> bool:
        """Hand over the model, each row scaled to a largest coefficient of 1. False if refused."""
        if not self._rows:
            self.add_row([])
        row, column, weight, lows, tops = map(np.concatenate, zip(*self._rows, strict=True))
        order, rows = np.argsort(row, kind="stable"), len(lows)
        row, column, weight = row[order], column[order], weight[order]
        if not np.isfinite(weight).all() or np.isnan(np.r_[lows, tops, self.low, self.high]).any():
            return False
        scale = np.zeros(rows)
        np.maximum.at(scale, row, np.abs(weight))
        scale[scale == 0] = 1.0
        weight /= scale[row]
        # A row is widened by the most that its negligible terms could have added.
        kept = np.abs(weight) >= NEGLIGIBLE
        lost = ~kept & (weight != 0)
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        slack = np.bincount(row[lost], np.abs(weight[lost]) * size[column[lost]], rows)
        starts = np.searchsorted(row[kept], np.arange(rows)).astype(np.int32)
        count = len(self.low)
        every = np.arange(count, dtype=np.int32)
        low, high = lows / scale - slack, tops / scale + slack
        return highspy.HighsStatus.kError not in (
            highs.addVars(count, np.array(self.low), np.array(self.high)),
            highs.changeColsCost(count, every, objective),
            highs.changeColsIntegrality(count, every, np.array(self._integer, dtype=np.uint8)),
            highs.addRows(rows, low, high, kept.sum(), starts, column[kept], weight[kept]),
        )


def _run(highs: highspy.Highs, spend: Callable[[int], bool], progress: Progress) -> bool:
    """Solve, reporting now and then; False if HiGHS failed. What `progress` raises stops it.

    HiGHS fixes its number of workers for each thread that calls it, and then refuses any other
    number. On a thread of its own it neither meets the caller's choice nor makes it for them.
    """
    stop, statuses = threading.Event(), []

    def check(event: Any) -> None:
        event.interrupt(stop.is_set() or not spend(event.data_out.mip_node_count))

    highs.cbMipInterrupt.subscribe(check)
    solver = threading.Thread(target=lambda: statuses.append(highs.run()), name="solver")
    progress(0.0, "Solving")
    solver.start()
    try:
        solver.join(REPORT_SECONDS)
        while solver.is_alive():
            progress(0.0, "Solving")
            solver.join(REPORT_SECONDS)
    finally:
        stop.set()
        # On a large programme HiGHS can be deaf for seconds. It is then left to end alone.
        solver.join(GRACE_SECONDS)
    return bool(statuses) and statuses[0] != highspy.HighsStatus.kError
