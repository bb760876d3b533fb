"""A mixed-integer linear programme, solved by HiGHS in silence on one thread."""

import math
import time
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from numpy.typing import ArrayLike

from domcon_app.common.progress import Progress, quiet

# HiGHS takes a smaller coefficient for zero, which could cut off a real solution.
NEGLIGIBLE = 2e-9
REPORT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Solution:
    values: np.ndarray | None
    """[variable]: the best solution found."""
    bound: float
    """No solution has a lower objective. Infinite when there is no solution."""
    finished: bool
    """The solution is optimal, or there is proven to be none."""

    @property
    def infeasible(self) -> bool:
        return self.bound == math.inf


class Program:
    """Add variables and rows, solve, and add more. A variable is known by its number."""

    def __init__(self) -> None:
        self.low: list[float] = []
        self.high: list[float] = []
        self._integer: list[bool] = []
        self._rows: list[tuple[np.ndarray, np.ndarray, float, float]] = []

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
        numbers = np.asarray(variables, dtype=np.int32)
        self._rows.append((numbers, np.full(len(numbers), coefficients, dtype=float), low, high))

    def solve(
        self,
        variables: ArrayLike = (),
        costs: ArrayLike = 1.0,
        seconds: float = math.inf,
        nodes: int | None = None,
        progress: Progress = quiet,
        **options: Any,
    ) -> Solution:
        """Minimise costs @ variables. `options` are HiGHS's own, such as `objective_target`."""
        highs = highspy.Highs()
        settings: dict[str, Any] = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
        settings |= {"time_limit": max(float(seconds), 0.0), **options}
        if nodes is not None:
            settings["mip_max_nodes"] = nodes
        for name, value in settings.items():
            highs.setOptionValue(name, value)
        objective = np.zeros(len(self.low))
        objective[np.asarray(variables, dtype=np.intp)] = costs
        self._load(highs, objective)
        _run(highs, progress)

        status, info = highs.getModelStatus(), highs.getInfo()
        if status == highspy.HighsModelStatus.kInfeasible:
            return Solution(None, math.inf, finished=True)
        found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        values = np.array(highs.getSolution().col_value) if found else None
        optimal = status == highspy.HighsModelStatus.kOptimal
        if any(self._integer) and info.valid and math.isfinite(info.mip_dual_bound):
            return Solution(values, info.mip_dual_bound, optimal)
        return Solution(values, info.objective_function_value if optimal else -math.inf, optimal)

    def _load(self, highs: highspy.Highs, objective: np.ndarray) -> None:
        """Hand over the model, each row scaled to a largest coefficient of 1."""
        rows = self._rows or [(np.zeros(0, np.int32), np.zeros(0), -math.inf, math.inf)]
        numbers, weights, lows, tops = zip(*rows, strict=True)
        row = np.repeat(np.arange(len(rows)), [len(part) for part in numbers])
        column, weight = np.concatenate(numbers), np.concatenate(weights)
        scale = np.zeros(len(rows))
        np.maximum.at(scale, row, np.abs(weight))
        scale[scale == 0] = 1.0
        weight /= scale[row]
        # A row is widened by the most that its negligible terms could have added.
        kept = np.abs(weight) >= NEGLIGIBLE
        lost = ~kept & (weight != 0)
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        slack = np.bincount(row[lost], np.abs(weight[lost]) * size[column[lost]], len(rows))
        starts = np.searchsorted(row[kept], np.arange(len(rows))).astype(np.int32)
        count = len(self.low)
        highs.addVars(count, np.array(self.low), np.array(self.high))
        every = np.arange(count, dtype=np.int32)
        highs.changeColsCost(count, every, objective)
        highs.changeColsIntegrality(count, every, np.array(self._integer, dtype=np.uint8))
        low, high = np.array(lows) / scale - slack, np.array(tops) / scale + slack
        highs.addRows(len(rows), low, high, int(kept.sum()), starts, column[kept], weight[kept])


def _run(highs: highspy.Highs, progress: Progress) -> None:
    """Solve, reporting now and then. What `progress` raises stops the solver and is passed on."""
    raised: list[BaseException] = []
    due = 0.0

    def report(event: Any) -> None:
        nonlocal due
        if not raised and time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            try:
                progress(0.0, "Solving")
            except BaseException as error:  # It must not unwind through the solver's own frames.
                raised.append(error)
        if raised:
            event.interrupt()

    progress(0.0, "Solving")
    highs.cbMipInterrupt.subscribe(report)
    highs.run()
    if raised:
        raise raised[0]
