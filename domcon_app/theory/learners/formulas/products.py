"""Guessing products and ratios, by meeting in the middle.

On a few rows, the logarithm of a product is a sum of vectors, and a constant factor drops out when
one row is subtracted from the others. So every factor's vector is filed by the cell of a grid that
it lies in, and the target's vector less one or two factors is looked up there.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from domcon_app.theory.expression import Expression, call, column, constant, total
from domcon_app.theory.learners.formulas.guess import Guess, Product, Wrapper
from domcon_app.theory.learners.formulas.sums import Draw
from domcon_app.theory.learners.formulas.table import NumberTable
from domcon_app.theory.learners.shuffle import GOLDEN_RATIO
from domcon_app.theory.learners.tuning import TUNING

SUM, MAX, MIN = range(3)
CONSTANTS = (0.0, 1.0, -1.0, 100.0)
# Their positions. The columns come after them, and then the negated columns.
ZERO, ONE, MINUS_ONE, HUNDRED, FIRST_COLUMN = range(5)
# A vector over `KEY_ROWS` rows is packed in one 64-bit number, so that vectors are added at once.
# Each coordinate has `BITS` bits, of which `FINE_BITS` tell the place within a cell.
KEY_ROWS, BITS, FINE_BITS = 6, 12, 7
PLACES = 1 << BITS * np.arange(KEY_ROWS - 1)
HALF_CELLS = int(PLACES.sum()) << FINE_BITS - 1
CELL_BITS = int(PLACES.sum()) * ((1 << BITS) - (1 << FINE_BITS))
FILTER_BITS = 19


class ProductSearch:
    """An atom is a column, a short sum, or the larger or smaller of two columns. It is held as an
    operation and three positions among the constants, the columns and the negated columns.
    A factor is a power of an atom, or the product or ratio of two columns."""

    def __init__(self, table: NumberTable, names: list[str]) -> None:
        self.names = names = sorted(names, key=table.schema.index)
        self.cells = table.matrix(names)
        whole = np.array([name not in table.radii for name in names])
        atoms = np.array([(SUM, ONE, ZERO, ZERO), *_atoms(self.cells, whole)])
        self._ops, self._parts = atoms[:, 0], atoms[:, 1:]
        is_constant = self._parts < FIRST_COLUMN
        self._columns = np.where(is_constant, -1, (self._parts - FIRST_COLUMN) % len(names))
        count = (self._columns >= 0).sum(axis=1)
        has_constant = (is_constant & (self._parts != ZERO)).any(axis=1)
        costs = count + TUNING.constant_cost * has_constant * (count > 0)
        # Each is an atom and its power, a second atom and its power, and the cost.
        factors = [(0, 1.0, 0, 0.0, 0.0)]
        for powers, extra, most in TUNING.factor_powers:
            some = np.flatnonzero((costs > 0) & (costs <= most)).tolist()
            factors += [(a, p, 0, 0.0, costs[a] + extra) for a in some for p in powers]
        for a, b in combinations(np.flatnonzero(costs == 1).tolist(), 2):
            factors += [(a, p, b, q, TUNING.pair_cost) for p in (1, -1) for q in (1, -1)]
        listed = np.array(factors)
        listed = listed[np.argsort(listed[:, 4], kind="stable")]
        self._atoms, self._costs = listed[:, [0, 2]].astype(np.intp), listed[:, 4]
        self._powers = listed[:, [1, 3]]
        self._factors = np.vstack([self._atoms.T, 2 * self._powers.T]).astype(np.intp, order="C")
        self._uses_column = [(self._columns == number).any(axis=1) for number in range(len(names))]

    def guesses(self, name: str, draw: Draw, tries: list[tuple[Wrapper, int]]) -> Iterator[Guess]:
        """The simplest products that fit the draw, under each wrapper with so many look-ups."""
        check_rows = np.argsort(-np.abs(draw.target[: 2 * TUNING.check_rows]), kind="stable")
        # Where rounding is coarse, the larger numbers are the more exact.
        coarse = TUNING.coarse_steps * draw.half_step > np.abs(draw.target[check_rows[-1]])
        check_rows = check_rows[: TUNING.check_rows] if coarse else np.arange(TUNING.check_rows)
        logs = self._logs(draw.inputs[:, check_rows])
        known = (
            np.isfinite(logs @ np.ones(TUNING.check_rows, np.float32))
            & ~self._uses_column[self.names.index(name)]
        )
        logs[~known] = 0
        usable = np.flatnonzero(known[self._factors[0]] & known[self._factors[1]])
        first, second, *halves = self._factors.take(usable, axis=1)
        costs = self._costs[usable]
        for wrapper, lookups in tries:
            inner = wrapper.inner(draw.target)
            noise = (
                np.abs(wrapper.inner(draw.target + draw.half_step) / inner - 1)
                + TUNING.formula_precision
            )
            goal = np.log(np.abs(inner[check_rows] / inner[check_rows[0]]))
            if not np.isfinite(goal + noise[check_rows]).all() or not goal.std():
                continue
            tolerance = min(TUNING.loose_percents[-1] / 100, goal.std() / TUNING.spread_a_tolerance)
            cell = max(TUNING.cell_width * np.sort(noise[check_rows])[KEY_ROWS // 2], 2 * tolerance)
            packed = _packed(logs / (2 * cell))
            factors = packed[first] * halves[0] + packed[second] * halves[1]
            matches = usable[_matches(factors, costs, _packed(goal / cell), lookups)]
            allowed = 2 * (noise[check_rows] + noise[check_rows[0]]) + tolerance
            matches = self._checked(matches, logs, goal, allowed)
            yield from self._screened(matches, draw, wrapper, noise, tolerance)

    def _checked(
        self, matches: np.ndarray, logs: np.ndarray, goal: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        """Of the matches that miss at most one of the few rows, the simplest."""
        if not len(matches):
            return matches
        atoms, powers = self._atoms[matches].reshape(-1, 6), self._powers[matches].reshape(-1, 1, 6)
        off = np.abs(goal - (powers @ logs.take(atoms, axis=0))[:, 0])
        order = np.argsort(self._costs[matches].sum(axis=1), kind="stable")
        close = (off[order] > allowed).sum(axis=1) <= 1
        return matches[np.sort(order[close][: TUNING.most_screened])]

    def _logs(self, inputs: np.ndarray) -> np.ndarray:
        """[atom, row]: logarithms, less that of the first row."""
        logs = np.log(np.abs(self._values(inputs, slice(None)), dtype=np.float32))
        return logs - logs[:, :1]

    def _values(self, inputs: np.ndarray, atoms: np.ndarray | slice) -> np.ndarray:
        """[atom..., row]"""
        cells = np.vstack([np.outer(CONSTANTS, np.ones(inputs.shape[1])), inputs, -inputs])
        parts, ops = self._parts[atoms], self._ops[atoms]
        a, b, values = (cells.take(parts[..., part], axis=0) for part in range(3))
        values += a
        values += b
        np.maximum(a, b, out=values, where=(ops == MAX)[..., None])
        return np.minimum(a, b, out=values, where=(ops == MIN)[..., None])

    def _screened(
        self, matches: np.ndarray, draw: Draw, wrapper: Wrapper, noise: np.ndarray, tolerance: float
    ) -> Iterator[Guess]:
        """Of those that fit all the drawn rows, the simplest, and any that fit far more closely."""
        if not len(matches):
            return
        atoms = self._atoms[matches].reshape(len(matches), -1)
        powers = self._powers[matches].reshape(len(matches), -1, 1)
        logs = (np.log(np.abs(self._values(draw.inputs, atoms))) * powers).sum(axis=1)
        offsets = np.log(np.abs(wrapper.inner(draw.target))) - logs
        known = np.isfinite(offsets).sum(axis=1)
        offsets[~np.isfinite(offsets)] = np.nan
        each = np.arange(len(matches))
        middles = np.sort(offsets, axis=1)[each, known // 2]
        errors = np.sort(np.abs(offsets - middles[:, None]) / (2 * noise + tolerance), axis=1)
        errors = errors[each, (TUNING.near_share * known).astype(int)]
        costs, kept = self._costs[matches].sum(axis=1), list[tuple[float, float, set[int]]]()
        for at in sorted(np.flatnonzero(errors <= 1), key=lambda at: (costs[at], errors[at])):
            used = set(self._columns[atoms[at]].ravel().tolist()) - {-1}
            if any(
                errors[at] > error / TUNING.closer_factor
                and (known <= used or cost + TUNING.cost_leeway < costs[at])
                for cost, error, known in kept
            ):
                continue
            if term := self._product(atoms[at], powers[at, :, 0], draw):
                kept.append((costs[at], errors[at] + 1e-5, used))  # nothing is closer than exact
                signs = np.prod(self._signs(term, draw), axis=0) * wrapper.inner(draw.target)
                sign = -1 if (signs < 0).mean() > TUNING.near_share else 1
                yield Guess(wrapper, (term,), (sign * float(np.exp(middles[at])),))
            if len(kept) == TUNING.most_guesses:
                return

    def _signs(self, term: Product, draw: Draw) -> list[np.ndarray]:
        cells = dict(zip(self.names, draw.inputs, strict=True))
        return [np.sign(part.evaluate(cells.__getitem__)) ** round(abs(p)) for part, p in term]

    def _product(self, atoms: np.ndarray, powers: np.ndarray, draw: Draw) -> Product:
        """A difference is reversed so that it is mostly positive, or else has the target's sign."""
        merged: dict[int, float] = defaultdict(float)
        for atom, power in zip(atoms.tolist(), powers.tolist(), strict=True):
            merged[atom] += power
        factors = []
        for atom, power in sorted(merged.items()):
            if atom and power:
                parts = [self._part(part) for part in self._parts[atom].tolist() if part]
                values = self._values(draw.inputs, np.array([atom]))[0]
                if len(parts) == 2 and parts[1].op == "neg":
                    turn = (values * (draw.target if power == 1 else 1) < 0).mean() > 0.5
                    parts = [-parts[1], -parts[0]] if turn else parts
                op = self._ops[atom]
                part = total(parts) if op == SUM else call("max" if op == MAX else "min", *parts)
                factors.append((part, power))
        return tuple(factors)

    def _part(self, position: int) -> Expression:
        if position < FIRST_COLUMN:
            return constant(CONSTANTS[position])
        negated, number = divmod(position - FIRST_COLUMN, len(self.names))
        return -column(self.names[number]) if negated else column(self.names[number])


def _atoms(cells: np.ndarray, whole: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """The atoms to try. `whole` flags the columns of whole numbers."""
    count, plus = len(cells), FIRST_COLUMN
    minus = plus + count
    sizes = np.array([np.median(np.abs(own[np.abs(own) > 0])) for own in cells])
    above = np.array(
        [
            (own[: TUNING.compared_rows] > cells[:, : TUNING.compared_rows]).mean(axis=1)
            for own in cells
        ]
    )
    yield from ((SUM, plus + a, ZERO, ZERO) for a in range(count))
    for a, size in enumerate(sizes):
        # A count may be off by one, a share be taken from 1, and a percentage from 100.
        if whole[a] and size < TUNING.largest_count and np.fmax.reduce(cells[a]) > 1:
            yield from ((SUM, plus + a, MINUS_ONE, ZERO), (SUM, plus + a, ONE, ZERO))
        elif size < 1:
            yield from ((SUM, ONE, minus + a, ZERO), (SUM, ONE, plus + a, ZERO))
        if 1 <= size < 100 and np.fmax.reduce(cells[a]) <= 100:
            yield from ((SUM, HUNDRED, minus + a, ZERO), (SUM, HUNDRED, plus + a, ZERO))
    apart = np.abs(np.log(sizes / sizes[:, None]))
    alike = apart <= np.log(TUNING.comparable)
    for a, b in np.argwhere(np.triu(alike, 1)).tolist():
        yield from ((SUM, plus + a, plus + b, ZERO), (SUM, plus + a, minus + b, ZERO))
        if min(above[a, b], above[b, a]) > TUNING.other_side:
            yield from ((MAX, plus + a, plus + b, ZERO), (MIN, plus + a, plus + b, ZERO))
        if whole[a] and whole[b] and max(sizes[a], sizes[b]) < TUNING.largest_summed_count:
            yield SUM, plus + a, plus + b, MINUS_ONE
    alike = np.triu(apart <= np.log(TUNING.comparable_in_triples), 1)
    alike &= whole == whole[:, None]
    triples = np.argwhere(alike[:, :, None] & alike[:, None, :] & alike[None])
    if len(triples) <= TUNING.most_triple_sums:
        yield from ((SUM, plus + a, plus + b, plus + c) for a, b, c in triples.tolist())


def _packed(vectors: np.ndarray) -> np.ndarray:
    """Vectors in units of cells. The cell's number wraps round, which does no harm to a sum."""
    places = np.rint(vectors.T[1:KEY_ROWS] * (1 << FINE_BITS)).astype(np.int64)
    return np.einsum("i,i...->...", PLACES, places)


def _matches(factors: np.ndarray, costs: np.ndarray, goal: np.ndarray, lookups: int) -> np.ndarray:
    """[match, 3]: factors whose packed vectors add up to the goal's cell.

    Factors are sorted by cost, and the first is the number 1. One of the three is a plain column
    or 1, one is among the simplest that `lookups` has room for, and one is any.
    """
    plain = int(costs.searchsorted(1, "right"))
    width = max(2, min(len(costs), lookups // plain))
    filed, rest = (factors + HALF_CELLS) & CELL_BITS, goal + HALF_CELLS - factors
    asked = np.append(rest, rest[1:width] - factors[1:plain, None])
    asked &= CELL_BITS
    hits = _perhaps_among(asked, filed)
    order = _perhaps_among(filed, asked[hits])
    order = order[np.argsort(filed[order], kind="stable")]
    filed, asked = filed[order], asked[hits]
    starts, ends = filed.searchsorted(asked), filed.searchsorted(asked, "right")
    hits, starts, counts = (own[ends > starts] for own in (hits, starts, ends - starts))
    first, second = np.divmod(hits - len(costs), width - 1)
    first, second = np.maximum(first + 1, 0), np.where(first < 0, hits, second + 1)
    counts = np.minimum(counts, TUNING.most_matches_a_cell)
    kept = np.argsort(costs[first] + costs[second], kind="stable")
    kept = kept[np.cumsum(counts[kept]) <= TUNING.most_matches]
    counts = counts[kept]
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    kept = np.repeat(kept, counts)
    return np.column_stack([first[kept], second[kept], order[starts[kept] + within]])


def _perhaps_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Positions of the keys that are among the others, and of a few more: a Bloom filter."""

    def hashed(own: np.ndarray) -> np.ndarray:
        mixed = own.view(np.uint64) * GOLDEN_RATIO
        mixed >>= np.uint64(64 - FILTER_BITS)
        return mixed.view(np.int64)

    marked = np.zeros(1 << FILTER_BITS, dtype=bool)
    marked[hashed(others)] = True
    return np.flatnonzero(marked.take(hashed(keys)))
