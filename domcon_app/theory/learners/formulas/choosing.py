"""Which column of an equation is the derived one: `c = a + b` also fits as `a = c - b`.

Any choice of at most one fit a column, without a circle, has no formula that follows from the
others. The best choice has the most formulas, and among those the least cost.
"""

from collections.abc import Iterable

import numpy as np

from domcon_app.theory.learners.formulas.guess import digits
from domcon_app.theory.learners.formulas.judging import Fit
from domcon_app.theory.learners.formulas.table import NumberTable, uncommon
from domcon_app.theory.learners.tuning import TUNING

Choice = dict[str, Fit]


def choose_fits(fits: list[Fit], table: NumberTable) -> list[Fit]:
    """A greedy choice, then a local search over which columns are barred from being derived."""
    fits = [fit for fit in fits if not _recovers_a_count(fit, table)]
    cell_digits = {name: usual_digits(table[name]) for name in {fit.name for fit in fits}}
    costs = {id(fit): _cost(fit, cell_digits[fit.name], table) for fit in fits}
    fits = sorted(fits, key=lambda fit: costs[id(fit)])

    def score(choice: Choice) -> tuple[int, float]:
        whole = sum(not fit.partial for fit in choice.values())
        return -whole, round(
            sum(costs[id(f)] - 2 * TUNING.partial_cost * f.partial for f in choice.values()), 6
        )

    def without(raw: set[str]) -> Choice:
        choice: Choice = {}
        for fit in fits:
            is_open = fit.name not in raw and fit.name not in choice
            if is_open and not depends(fit.inputs, fit.name, choice):
                choice[fit.name] = fit
        return choice

    raw: set[str] = set()
    best = without(raw)
    for _ in range(TUNING.choice_rounds):
        start = best
        for name in sorted({*best, *raw}, key=table.schema.index):
            if score(other := without(raw ^ {name})) < score(best):
                best, raw = other, raw ^ {name}
        if best is start:
            break
    return sorted(best.values(), key=lambda fit: table.schema.index(fit.name))


def usual_digits(cells: np.ndarray) -> float:
    """How many digits it takes to write a column's cells."""
    some = cells[uncommon(cells)][: TUNING.digit_cells]
    return float(np.mean([min(TUNING.unrounded_digits, digits(cell)) for cell in some.tolist()]))


def _cost(fit: Fit, cell_digits: float, table: NumberTable) -> float:
    """Lower for a fit whose column is more likely the derived one."""
    schema, right = table.schema, fit.formulas[0].right
    signed = schema[fit.name].low < 0 and all(schema[name].low >= 0 for name in right.features)
    later = float(np.mean([schema.index(name) < schema.index(fit.name) for name in right.features]))
    clues = TUNING.digit_cost * cell_digits + TUNING.signed_cost * signed
    clues += TUNING.later_cost * later
    if right.op == "+" and right.linear and set(map(abs, right.linear[0].values())) != {1}:
        # A weighted sum looks alike however it is rearranged, so the columns' order counts more.
        clues += 2 * TUNING.later_cost * later
    else:
        inverts = bool(right.divisors or right.operations & {"neg", "sqrt"})
        span = later == 1 and _is_span(fit, table)
        clues += TUNING.inverse_cost * inverts + TUNING.span_cost * span
    return (
        fit.length
        + TUNING.inexact_cost * fit.inexactness
        + TUNING.partial_cost * fit.partial
        + clues
    )


def _recovers_a_count(fit: Fit, table: NumberTable) -> bool:
    """For some rows only, it rounds a quotient by an unrounded column to a count.

    That column is the worked-out one, as a mean gap is of a duration and a count, and the rounding
    hides that the formula is not quite right.
    """
    right = fit.formulas[0].right
    if not fit.partial or right.op not in ("ceil", "floor", "round"):
        return False
    return any(usual_digits(table[name]) > TUNING.unrounded_digits - 1 for name in right.divisors)


def _is_span(fit: Fit, table: NumberTable) -> bool:
    """It is `end - start`, where the start stands before the end or is far larger than the span.
    A total stands before or after all its parts, not between them."""
    parts = fit.formulas[0].right.split("+")
    if [part.op for part in parts] != ["column", "neg"]:
        return False
    end, start = parts[0].name, (-parts[1]).name
    if not start or table.schema[start].decimals != table.schema[end].decimals:
        return False
    far = np.nanmean(np.abs(table[start])) >= TUNING.span_ratio * np.nanmean(
        np.abs(table[fit.name])
    )
    return bool(far) or table.schema.index(start) < table.schema.index(end)


def depends(names: Iterable[str], on: str, choice: Choice) -> bool:
    """One of these columns is that one, or is worked out from it."""
    seen, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += choice[name].inputs if name in choice else ()
    return on in seen
