"""One row settled exactly: network, rules and reach in one mixed-integer programme."""

import time

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import Bounds
from domcon_app.adversary.results import ProofStatus
from domcon_app.common.progress import Progress
from domcon_app.theory.solve.milp import MOST_STEPS, RowProgram
from domcon_app.theory.solve.stretches import recorded

# Numbers with more values than this are continuous at first, which is sound and faster.
FEW_STEPS = 16
# Solutions that the judge turns down, as on a tie or a relaxed product, are cut off one by one.
MOST_CUTS = 60
# Room for the rounding in a unit's bounds.
BOUND_ROOM = 1e-9
# Attacks have found the easy records, so the solver's own guessing mostly costs time.
HEURISTICS = ("feasibility_jump", "rens", "rins", "root_reduced_cost")
OPTIONS = {f"mip_heuristic_run_{name}": False for name in HEURISTICS}


class Attempt(RowProgram):
    """The valid records of one row on which a rival class comes near enough to winning."""

    def __init__(self, arena: Arena, bounds: Bounds, rival: int, most_steps: int) -> None:
        super().__init__(arena.grid, arena.reach, most_steps)
        self.arena = arena
        assert arena.model.layers is not None
        # Each layer is held as `terms @ variables + constants`.
        variables, terms, constants = self._inputs()
        for (weights, biases), ends in zip(arena.model.layers, bounds.hidden, strict=False):
            terms, constants = weights @ terms, weights @ constants + biases
            variables, terms, constants = self._relu(variables, terms, constants, *ends)
        weights, biases = arena.model.layers[-1]
        terms, constants = weights @ terms, weights @ constants + biases
        # Any class that passes the row's own fools the model, but a goal must pass them all.
        others = np.arange(len(biases)) != rival
        others = arena.labels if arena.target is None else np.flatnonzero(others)
        (self.lead,) = self.add_variables(0.0, 1.0)
        self.room = bounds.room.max() if arena.target is not None else bounds.room[rival]
        self.unit = bounds.lead[rival] + 2 * self.room
        for other in others:
            row = [*(terms[rival] - terms[other]), -self.unit]
            least = constants[other] - constants[rival] - self.room
            self.add_row([*variables, self.lead], row, low=least)

    def _inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        encoding, origin = self.arena.model.encoding, self.arena.rows[0]
        constants = encoding.encode(self.arena.rows)[0]
        terms = np.zeros((encoding.width, len(self.low)))
        for position in np.flatnonzero(~np.isnan(origin)).tolist():
            start, pieces = encoding.starts[position], self.pieces[position]
            if position in self.numbers:
                number, scale = self.numbers[position], encoding.scale[position]
                terms[start, number.variable] = number.unit / scale
                constants[start] = (number.offset - encoding.offset[position]) / scale
            else:
                terms[start + pieces.first.astype(np.intp), pieces.picks] = 1.0
                constants[encoding.block(position)] = 0.0
        variables = np.flatnonzero(terms.any(axis=0))
        return variables, terms[:, variables], constants

    def _relu(
        self,
        variables: np.ndarray,
        terms: np.ndarray,
        constants: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A unit that keeps its sign is linear. Any other is `high * above + low * below`, where
        a switch lets only one of the two leave zero."""
        unsure = np.flatnonzero((low < 0) & (high > 0))
        aboves = self.add_variables(np.zeros(len(unsure)), 1.0)
        outputs = np.zeros((len(low), len(unsure)))
        for number, (unit, above) in enumerate(zip(unsure, aboves, strict=True)):
            (below,), (on,) = self.add_variables(0.0, 1.0), self.add_binaries(1)
            outputs[unit, number] = top = high[unit] + BOUND_ROOM
            row, rest = [*terms[unit], -top, BOUND_ROOM - low[unit]], -constants[unit]
            self.add_row([*variables, above, below], row, rest, rest)
            self.add_row([above, on], [1.0, -1.0], high=0.0)
            self.add_row([below, on], 1.0, high=1.0)
        # The bounds hold only where the rival might win, so the rest of the reach is shut out.
        for unit in np.flatnonzero((low >= 0) | (high <= 0)):
            sign = 1.0 if low[unit] >= 0 else -1.0
            self.add_row(variables, sign * terms[unit], low=-sign * constants[unit] - BOUND_ROOM)
        linear = low >= 0
        terms = np.hstack([terms * linear[:, None], outputs])
        return np.append(variables, aboves), terms, constants * linear

    def cut_off(self, values: np.ndarray) -> bool:
        """Forbid a solution's record and no other; False where numbers are too fine for that."""
        differences = []
        for position, pieces in enumerate(self.pieces):
            picked = np.argmax(values[pieces.picks])
            differences += np.delete(pieces.picks, picked).tolist()
            if pieces.first[picked] < pieces.last[picked]:
                number = self.numbers[position]
                if number.unit > 1.5 * recorded(self.grid.axes[position]).step:
                    return False
                at, far = np.round(values[number.variable]), self.high[number.variable] + 1
                more, less = self.add_binaries(2)
                self.add_row([number.variable, more], [1.0, -(at + 1)], low=0.0)
                self.add_row([number.variable, less], [1.0, far - at], high=far - 1)
                differences += [more, less]
        self.add_row(differences, low=1.0)
        return True


def settle(
    arena: Arena, bounds: Bounds, rival: int, deadline: float, progress: Progress
) -> tuple[ProofStatus | None, np.ndarray | None]:
    """Whether `rival` can win on the arena's one row, and the record if so. None: out of time."""
    attempt = Attempt(arena, bounds, rival, FEW_STEPS)
    for tries in range(MOST_CUTS):
        outcome = attempt.solve(
            [attempt.lead],
            -1.0,
            seconds=deadline - time.monotonic(),
            progress=progress,
            objective_target=-min(1.0, 100 * attempt.room / attempt.unit),
            **OPTIONS,
        )
        if outcome.infeasible:
            return ProofStatus.PROVEN, None
        if outcome.values is not None:
            record = attempt.decode(outcome.values)
            if arena.succeeds(record[None])[0]:
                return ProofStatus.BROKEN, record
        if time.monotonic() >= deadline:
            return None, None
        if outcome.values is None:
            break
        if not tries:
            attempt = Attempt(arena, bounds, rival, MOST_STEPS)
        elif not attempt.cut_off(outcome.values):
            break
    return ProofStatus.UNDECIDED, None
