"""DeepFool (Moosavi-Dezfooli et al., 2016): step to the nearest linearised boundary, and repeat."""

from dataclasses import dataclass

import torch
from torch import Tensor

from domcon_app.adversary.attacks.minimal import ChangeSpace, MinimalAttack
from domcon_app.common.progress import Progress


@dataclass(frozen=True)
class DeepFool(MinimalAttack):
    steps: int = 50
    overshoot: float = 0.02
    candidates: int = 10
    """Only the boundaries with this many of the likeliest other classes are looked at."""

    def search(self, space: ChangeSpace, progress: Progress) -> Tensor:
        change, active = torch.zeros_like(space.low), torch.arange(len(space.low))
        for step in range(self.steps):
            progress(step / self.steps, "")
            now = change[active]
            gap, gradient = self._nearest_boundary(space, now)
            length = (1 + self.overshoot) * gap / gradient.square().sum(dim=1)
            going = (gap > 0) & length.isfinite()
            moved = space.clip(now + length[:, None] * gradient)
            if not len(active := active[going]):
                break
            change[active], space = moved[going], space.take(going)
        return change

    def _nearest_boundary(self, space: ChangeSpace, change: Tensor) -> tuple[Tensor, Tensor]:
        """The gap in score to the boundary, and the gradient that closes it."""
        classes = len(space.arena.schema.classes)
        if space.arena.target is not None or classes == 2:
            value, gradient = space.margin_and_gradient(change)
            return -value, space.unblocked(change, gradient)
        count, own = min(self.candidates, classes - 1), space.labels[:, None]
        with torch.enable_grad():
            scores = space.scores(point := change.detach().requires_grad_())
            leads = (scores - scores.gather(1, own)).scatter(1, own, -torch.inf).topk(count).values
            gradients = torch.stack(
                [torch.autograd.grad(one, point, retain_graph=True)[0] for one in leads.sum(dim=0)]
            )
        gaps, gradients = -leads.detach().T, space.unblocked(change, gradients)
        distance = (gaps / gradients.norm(dim=2)).nan_to_num(nan=torch.inf)
        # A near boundary is no use when it lies beyond the end of the reach.
        room = (gradients * (torch.where(gradients > 0, space.high, space.low) - change)).sum(dim=2)
        beyond = (room < gaps) & (room >= gaps).any(dim=0)
        nearest = (distance.masked_fill(beyond, torch.inf).argmin(dim=0), torch.arange(len(change)))
        return gaps[nearest], gradients[nearest]
