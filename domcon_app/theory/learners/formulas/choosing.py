"""Of all the ways in which the columns give one another, the one in which they were worked out."""

from collections.abc import Iterable

import numpy as np

from domcon_app.theory.learners.formulas.guess import digits
from domcon_app.theory.learners.formulas.judging import Fit
from domcon_app.theory.learners.formulas.table import NumberTable, uncommon

# What counts, in digits, for a column's being the derived one, beside the digits of its cells.
LATER_COLUMN, SIGNED, SUBTRACTION = 0.3, 1.0, -0.4
COUNTED_CELLS = 200


def chosen(fits: list[Fit], table: NumberTable) -> list[Fit]:
    """One fit for each derived column, and no circle.

    Each formula then defines a column that those before it left free, so none follows from others.
    """
    written = {name: _digits(table[name]) for name in {fit.name for fit in fits}}
    standing: dict[tuple, float] = {}
    for fit in sorted(fits, key=lambda fit: fit.length):
        standing.setdefault(_rank(fit), written[fit.name] + _signs_of_a_result(fit, table))
    taken: dict[str, Fit] = {}
    for fit in sorted(fits, key=lambda fit: (_rank(fit)[:2], -standing[_rank(fit)], fit.length)):
        if fit.name not in taken and not _depends(fit.inputs, fit.name, taken):
            taken[fit.name] = fit
    for name, first in taken.items():
        # Raw inputs are preferred, where that takes no more of them.
        room = len(first.inputs)
        options = [
            fit
            for fit in fits
            if fit.name == name
            and len(fit.inputs) <= room
            and not _depends(fit.inputs, name, taken)
            if fit.closeness <= first.closeness or first.closeness > 1
            if fit.exceptions <= 2 * first.exceptions or first.closeness > 1
        ]
        taken[name] = min(
            options, key=lambda f: (len(f.inputs & set(taken)), f.closeness, f.length)
        )
    return sorted(taken.values(), key=lambda fit: table.schema.index(fit.name))


def _rank(fit: Fit) -> tuple[bool, int, str]:
    return fit.partial, fit.closeness, fit.name


def _digits(cells: np.ndarray) -> float:
    """A worked-out number takes more digits to write than those it came from."""
    some = cells[uncommon(cells)][:COUNTED_CELLS]
    return float(np.mean([min(10, digits(cell)) for cell in some.tolist()]))


def _signs_of_a_result(fit: Fit, table: NumberTable) -> float:
    """A difference of amounts can be negative, a total needs no subtraction, and results tend to
    stand after their inputs."""
    schema, right = table.schema, fit.formulas[0].right
    signed = schema[fit.name].low < 0 and all(schema[name].low >= 0 for name in right.features)
    subtracts = right.op == "+" and any(part.op == "neg" for part in right.operands)
    later = np.mean([schema.index(name) < schema.index(fit.name) for name in right.features])
    return SIGNED * signed + SUBTRACTION * subtracts + LATER_COLUMN * float(later)


def _depends(names: Iterable[str], on: str, taken: dict[str, Fit]) -> bool:
    seen, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += taken[name].inputs if name in taken else ()
    return on in seen
