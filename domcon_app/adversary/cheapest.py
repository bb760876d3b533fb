"""The cheapest valid record that breaks each row, and the share evaded against that cost."""

from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.common.progress import Progress, quiet


@dataclass(frozen=True, eq=False)
class Cheapest:
    cost: np.ndarray
    """[row]: 0 where the row is lost as it is, and infinite where no attack is known."""
    records: np.ndarray
    """The record of that cost; the row itself where there is none."""
    exact: np.ndarray
    """[row]: it is proven that no valid record costs a thousandth less. Else, the best found."""
    lifted: np.ndarray | None = None
    """[row]: the least cost found with no budget and no limit on how many features or categories
    change. None if the threat has no such limit."""

    def curve(self, lifted: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Rising costs from 0, and the share of the rows that are lost at each: a staircase."""
        cost = self.lifted if lifted and self.lifted is not None else self.cost
        costs = np.union1d(0.0, cost[np.isfinite(cost)])
        return costs, np.sort(cost).searchsorted(costs, side="right") / len(cost)


def find_cheapest(
    arena: Arena, broken: np.ndarray, found: np.ndarray, progress: Progress = quiet
) -> Cheapest:
    """`broken` and `found` are the attacks' and the proof's finds."""
    broken = broken & arena.standing & arena.succeeds(found)
    records = np.where(broken[:, None], found, arena.rows)
    cost = np.where(broken | ~arena.standing, arena.reach.cost(records), np.inf)
    return Cheapest(cost, records, ~arena.standing)
