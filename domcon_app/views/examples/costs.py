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
    lifted: np.ndarray | None = None
    """`costs` with no highest cost and no limit on how many changes."""

    @classmethod
    def of(cls, audit: Audit) -> "CostCurve":
        costs = np.where(audit.correct, np.nan_to_num(audit.costs, nan=np.inf), 0.0)
        if (cheapest := audit.cheapest) is None:
            return cls(audit, costs, np.zeros(len(costs), dtype=bool))
        lifted = None if cheapest.lifted is None else np.minimum(cheapest.lifted, costs)
        return cls(audit, costs, cheapest.exact, lifted)

    @property
    def beyond(self) -> "CostCurve | None":
        """The same with no highest cost and no limit on how many changes, where that gains."""
        if self.lifted is None or not (self.lifted < self.costs).any():
            return None
        return CostCurve(self.audit, self.lifted, np.zeros_like(self.exact))

    @property
    def steps(self) -> np.ndarray:
        """The costs at which the curve rises, after 0."""
        return np.union1d(0.0, self.costs[np.isfinite(self.costs)])

    @property
    def scale(self) -> Scale:
        costs = self.costs if self.lifted is None else np.append(self.costs, self.lifted)
        return suited_scale(costs[np.isfinite(costs)])

    def shares(self, costs: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(self.costs), costs, side="right") / len(self.costs)

    def text(self, cost: float) -> str:
        lost = self.costs <= cost
        more = 0 if self.lifted is None else ((self.lifted <= cost) & ~lost).sum()
        return (
            f"For a cost of {short_number(cost)}, {lost.sum():,} of"
            f" {counted(len(lost), 'row')} are evaded ({percent(lost.mean())})."
        ) + f" Without the overall limits, {more:,} more." * bool(more)

    def rows(self, cost: float) -> Rows:
        about = f"broken at a cost of {short_number(cost)} or less"
        return Rows.of(self.audit.attacked, self.audit.correct & (self.costs <= cost), about)

    @property
    def about(self) -> str:
        broken = self.audit.correct & np.isfinite(self.costs)
        exact, threat = int((self.exact & broken).sum()), self.audit.threat
        half = short_number(np.median(self.costs[broken])) if broken.any() else ""
        parts = [
            f"The curve is of all {len(broken):,} attacked rows.",
            half and f"Half of the {counted(broken.sum(), 'broken row')} cost {half} or less.",
            exact and f"For {exact:,}, no cheaper attack exists.",
            exact < broken.sum() and f"For {broken.sum() - exact:,}, a cheaper one may exist.",
            "Unless the threat sets its cost, a number's usual range costs 1, as does a category."
            if any(one.cost is not None for one in threat.limits)
            else "A number's usual range costs 1, as does a change of category.",
        ]
        return " ".join(str(part) for part in parts if part)
