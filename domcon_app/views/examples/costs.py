"""The share of the rows evaded, against what the attacker spends."""

from dataclasses import dataclass

import numpy as np

from domcon_app.common.wording import counted, percent
from domcon_app.study.audit import Audit
from domcon_app.views.scales import Scale, short_number, suited_scale
from domcon_app.views.selection import Rows


@dataclass(frozen=True, eq=False)
class CostCurve:
    audit: Audit
    costs: np.ndarray
    """[attacked row]: of the cheapest valid attack; 0 where none is needed, and else infinite."""
    exact: np.ndarray
    """[attacked row]: it is proven that none is cheaper."""

    @classmethod
    def of(cls, audit: Audit) -> "CostCurve":
        broken, records = audit.best
        costs = np.where(broken, audit.arena.reach.cost(records), np.inf)
        return cls(audit, np.where(audit.correct, costs, 0.0), np.zeros_like(broken))

    @property
    def steps(self) -> np.ndarray:
        """The costs at which the curve rises, after 0."""
        return np.union1d(0.0, self.costs[np.isfinite(self.costs)])

    @property
    def scale(self) -> Scale:
        return suited_scale(self.costs[np.isfinite(self.costs)])

    def shares(self, costs: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(self.costs), costs, side="right") / len(self.costs)

    def text(self, cost: float) -> str:
        lost = self.costs <= cost
        return (
            f"For a cost of {short_number(cost)}, {lost.sum():,} of"
            f" {counted(len(lost), 'row')} are evaded ({percent(lost.mean())})."
        )

    def rows(self, cost: float) -> Rows:
        about = f"broken at a cost of {short_number(cost)} or less"
        return Rows.of(self.audit.attacked, self.audit.correct & (self.costs <= cost), about)

    @property
    def about(self) -> str:
        broken = self.audit.correct & np.isfinite(self.costs)
        exact, threat = int((self.exact & broken).sum()), self.audit.threat
        half = short_number(np.median(self.costs[broken])) if broken.any() else ""
        parts = [
            half and f"Half of the {counted(broken.sum(), 'broken row')} cost {half} or less.",
            exact and f"For {exact:,}, no cheaper attack exists.",
            exact < broken.sum() and f"For {broken.sum() - exact:,}, it is the cheapest found.",
            "Unless the threat sets its cost, a number's usual range costs 1, as does a category."
            if any(one.cost is not None for one in threat.limits)
            else "A number's usual range costs 1, as does a change of category.",
        ]
        return " ".join(str(part) for part in parts if part)
