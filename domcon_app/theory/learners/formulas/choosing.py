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
    close = {fit.name for fit in fits if not fit.closeness}

    def place(fit: Fit) -> tuple:
        """Inputs that look as much like results as the column itself make a formula longer."""
        results = sum(written[name] > written[fit.name] - 1 for name in fit.inputs & close)
        return _rank(fit)[:2], -standing[_rank(fit)], fit.length + results / 2

    fits = sorted(fits, key=place)
    taken: dict[str, Fit] = {}
    # A formula that gives way to one with raw inputs may leave another column free.
    for _ in range(2):
        for fit in fits:
            if fit.name not in taken and not _depends(fit.inputs, fit.name, taken):
                taken[fit.name] = fit
        for name, first in taken.items():
            taken[name] = _rawest(first, fits, taken)
    return sorted(taken.values(), key=lambda fit: table.schema.index(fit.name))


def _rawest(first: Fit, fits: list[Fit], taken: dict[str, Fit]) -> Fit:
    """Of the fits that are as good and have no more inputs, that with the fewest derived ones."""
    options = [
        fit
        for fit in fits
        if fit.name == first.name and len(fit.inputs) <= len(first.inputs)
        if first.closeness > 1
        or (fit.closeness <= first.closeness and fit.exceptions <= 2 * first.exceptions)
        if not _depends(fit.inputs, fit.name, taken)
    ]
    return min(options, key=lambda fit: (len(fit.inputs & set(taken)), fit.closeness, fit.length))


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
