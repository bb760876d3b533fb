"""The DPLL search itself (algorithm 3 of Sheatsley et al.), on literals that are sets of cells.

A set of clauses is the bits of an integer.
"""

from dataclasses import dataclass
from typing import NamedTuple

MOST_NODES = 2000


class Variable(NamedTuple):
    """A freed feature."""

    cells: tuple[int, ...]
    """Those it may take, the preferred one first."""
    fails: list[int]
    """By cell: the clauses that it leaves unsatisfied, which include those that do not name it."""


@dataclass(frozen=True)
class Assignment:
    cells: tuple[int, ...] | None
    """One for each variable; None if none was found."""
    finished: bool = True


def satisfy(clauses: int, variables: list[Variable]) -> Assignment:
    """Cells that satisfy every clause. A variable that need not move takes its preferred one."""
    stack = [variables]
    for _ in range(MOST_NODES):
        if not stack:
            break
        node = stack.pop()
        broken = _simplify(clauses, node)
        if broken == 0:
            return Assignment(tuple(variable.cells[0] for variable in node))
        if broken is not None:
            ways = [(broken & ~_never(variable)).bit_count() for variable in node]
            at = ways.index(max(ways))
            cells, fails = node[at]
            for part in (cells[:1], cells[1:]):
                stack.append([*node[:at], Variable(part, fails), *node[at + 1 :]])
    return Assignment(None, finished=not stack)


def _simplify(clauses: int, node: list[Variable]) -> int | None:
    """Propagate units and assign pure values, in place. Gives the clauses that the preferred
    cells still break, or None at a contradiction."""
    if not all(variable.cells for variable in node):
        return None
    while True:
        left = broken = clauses
        one = two = 0
        literals = [~_never(variable) for variable in node]
        for variable, own in zip(node, literals, strict=True):
            left &= _sometimes(variable)
            broken &= variable.fails[variable.cells[0]]
            two |= one & own
            one |= own
        if left & ~one:
            return None
        if not broken:
            return 0
        step = _unit(node, literals, left & ~two) or _pure(node, literals, left)
        if step is None:
            return broken
        at, cells = step
        if not cells:
            return None
        node[at] = Variable(cells, node[at].fails)


def _unit(
    node: list[Variable], literals: list[int], units: int
) -> tuple[int, tuple[int, ...]] | None:
    """A variable that is the last hope of some clauses, and its cells that satisfy them all."""
    for at, (cells, fails) in enumerate(node):
        if own := units & literals[at]:
            return at, tuple(cell for cell in cells if not fails[cell] & own)
    return None


def _pure(
    node: list[Variable], literals: list[int], left: int
) -> tuple[int, tuple[int, ...]] | None:
    """A variable with a cell that satisfies every remaining literal on it, and that cell."""
    for at, (cells, fails) in enumerate(node):
        if own := left & literals[at]:
            for cell in cells:
                if not fails[cell] & own:
                    return at, (cell,)
    return None


def _never(variable: Variable) -> int:
    """The clauses that none of its cells satisfies."""
    clauses = -1
    for cell in variable.cells:
        clauses &= variable.fails[cell]
    return clauses


def _sometimes(variable: Variable) -> int:
    """The clauses that not all of its cells satisfy."""
    clauses = 0
    for cell in variable.cells:
        clauses |= variable.fails[cell]
    return clauses
