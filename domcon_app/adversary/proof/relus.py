"""A linear or ReLU model in a programme: a switch for each unit that can change sign."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.proof.bounds import Formulation
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers
from domcon_app.theory.solve.milp import RecordProgram
from domcon_app.theory.solve.relaxation import Affine

# The margin for rounding in a unit's bounds, as a share of their size.
BOUND_MARGIN = 1e-9

Range = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class NetworkFormulation(Formulation):
    cuts: Sequence[np.ndarray]
    layers: Layers
    encoding: Encoding
    hidden: list[Range]
    """By hidden layer: each unit's least and greatest value before the ReLU."""
    rival: int
    rounding_margins: list[float]
    """By class: what is added to the rival's lead over it, to allow for rounding."""

    def add_leads(self, program: RecordProgram, others: Sequence[int]) -> list[Affine]:
        # Each layer is held as `terms @ variables + constants`.
        variables, terms, constants = self._inputs(program)
        for (weights, biases), ends in zip(self.layers, self.hidden, strict=False):
            terms, constants = weights @ terms, weights @ constants + biases
            variables, terms, constants = _relu(program, variables, terms, constants, *ends)
        weights, biases = self.layers[-1]
        terms, constants = weights @ terms, weights @ constants + biases
        terms = terms[self.rival] - terms
        constants = constants[self.rival] - constants + self.rounding_margins
        return [Affine.of(program, variables, terms[other], constants[other]) for other in others]

    def _inputs(self, program: RecordProgram) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        encoding, numeric = self.encoding, np.flatnonzero(~self.encoding.schema.categorical)
        numbers = {at: program.number(at) for at in numeric.tolist()}
        terms, constants = np.zeros((encoding.width, len(program.low))), np.zeros(encoding.width)
        for at, pieces in enumerate(program.pieces):
            start, blank = encoding.starts[at], np.isnan(pieces.first)
            if at in numbers:
                number, scale = numbers[at], encoding.scale[at]
                terms[start, number.variable] = number.unit / scale
                terms[start, pieces.picks[blank]] = (encoding.fill[at] - program.rests[at]) / scale
                constants[start] = (number.offset - encoding.offset[at]) / scale
            else:
                terms[start + pieces.first[~blank].astype(np.intp), pieces.picks[~blank]] = 1.0
        fixed = np.equal(program.low, program.high)
        variables = np.flatnonzero(terms.any(axis=0) & ~fixed)
        return variables, terms[:, variables], constants + terms @ (fixed * program.low)


def _relu(
    program: RecordProgram,
    variables: np.ndarray,
    terms: np.ndarray,
    constants: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A unit that keeps its sign is linear. Any other is `high * above + low * below`, where a
    switch lets only one of the two leave zero."""
    unstable, margin = np.flatnonzero((low < 0) & (high > 0)), BOUND_MARGIN * (1 + high - low)
    aboves = program.add_variables(np.zeros(len(unstable)), 1.0)
    outputs = np.zeros((len(low), len(unstable)))
    for number, (unit, above) in enumerate(zip(unstable, aboves, strict=True)):
        (below,), (on,) = program.add_variables(0.0, 1.0), program.add_binaries(1)
        outputs[unit, number] = top = high[unit] + margin[unit]
        row, rest = [*terms[unit], -top, margin[unit] - low[unit]], -constants[unit]
        program.add_row([*variables, above, below], row, rest, rest)
        program.add_row([above, on], [1.0, -1.0], high=0.0)
        program.add_row([below, on], 1.0, high=1.0)
    # The bounds hold only where the rival might win, so the rest of the hull is shut out.
    for unit in np.flatnonzero((low >= 0) | (high <= 0)):
        sign = 1.0 if low[unit] >= 0 else -1.0
        program.add_row(variables, sign * terms[unit], low=-sign * constants[unit] - margin[unit])
    linear = low >= 0
    terms = np.hstack([terms * linear[:, None], outputs])
    return np.append(variables, aboves), terms, constants * linear
