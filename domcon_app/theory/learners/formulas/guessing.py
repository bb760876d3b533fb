"""Guesses for one column from a few rows at a time, without those that other rows refute."""

from collections.abc import Iterator

import numpy as np

from domcon_app.theory.expression import column
from domcon_app.theory.learners.formulas.guess import AROUND_PRODUCTS, PLAIN, Guess
from domcon_app.theory.learners.formulas.products import ProductSearch
from domcon_app.theory.learners.formulas.sums import Draw, guess_sums, guess_sums_of_products
from domcon_app.theory.learners.formulas.table import NumberTable, uncommon
from domcon_app.theory.learners.tuning import TUNING


class Guesser:
    def __init__(
        self, table: NumberTable, name: str, others: list[str], products: ProductSearch, seed: int
    ) -> None:
        """`others` are the inputs to try, those that go most with the column first."""
        self._table, self._name, self._products = table, name, products
        self._target, self._half_step = table[name], table.schema[name].step / 2
        # What is mostly missing where the column is not cannot have been its input.
        gaps = np.isnan(products.cells)
        self._unusable = gaps[:, ~np.isnan(self._target)].mean(axis=1) > TUNING.most_missing
        self._unusable |= ~np.isin(products.names, [name, *others])
        self._gaps = gaps[~self._unusable].sum(axis=0)
        self.others = [own for own in others if not self._unusable[products.names.index(own)]]
        self._order = [products.names.index(other) for other in self.others]
        self._radii = np.array([[table.radii.get(own, 0.0)] for own in products.names])
        self._rng = np.random.default_rng(seed)

    def guesses(
        self, sets: list[np.ndarray], thorough: int = 0, pairs: bool = False
    ) -> list[tuple[Guess, np.ndarray]]:
        """Guesses from one draw of rows out of each set, each paired with its set. The first
        `thorough` draws try every form. With `pairs`, the first also tries sums of products."""
        found, draws, sources, pools = [], [], [], {}
        for number, among in enumerate(sets if self.others else ()):
            if id(among) not in pools:
                pools[id(among)] = self._pool(among)
            pool = pools[id(among)]
            if number < thorough and len(pool) and (same := self._often_equal(pool)):
                found.append((Guess(PLAIN, (((column(same), 1.0),),), (1.0,)), among))
            if len(pool) >= TUNING.check_rows:
                draws.append(self._draw(pool))
                sources.append((among, pool))
        for number, guess in dict.fromkeys(self._guess(draws, thorough, pairs)) if draws else ():
            if not self._weighs_codes(guess) and self._comes_near(guess, sources[number][1]):
                found.append((guess, sources[number][0]))
        return found

    def _guess(self, draws: list[Draw], thorough: int, pairs: bool) -> Iterator[tuple[int, Guess]]:
        for number, draw in enumerate(draws):
            tries = [(PLAIN, TUNING.lookups if number < thorough else TUNING.lookups // 6)]
            if number < thorough and self._table.schema[self._name].decimals:
                low, high = np.sort(draw.target)[[2, -3]]
                usual = [one for one in AROUND_PRODUCTS if one.low <= low and high <= one.high]
                tries += [(wrapper, TUNING.lookups // 2) for wrapper in usual]
            yield from ((number, one) for one in self._products.guesses(self._name, draw, tries))
        order = self._order
        draws = [
            Draw(d.target, self._half_step, self.others, d.inputs[order], d.radii[order])
            for d in draws
        ]
        yield from guess_sums(draws, min(thorough, len(draws)))
        if pairs:
            yield from ((0, one) for one in guess_sums_of_products(draws[0]))

    def _pool(self, among: np.ndarray) -> np.ndarray:
        """The rows to draw from. They avoid the column's common values and its ends, which a zero
        divisor or a limit may have set."""
        values = self._target[among]
        informative = uncommon(values) & (values != 0)
        inner = informative & (values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))
        return among[inner if inner.sum() >= TUNING.drawn_rows else informative][: TUNING.pool_rows]

    def _often_equal(self, pool: np.ndarray) -> str | None:
        """A column that often equals the target, and otherwise lies to one side of it."""
        off = self._products.cells[:, pool][self._order] - self._target[pool]
        wrong_side = np.minimum((off > 0).mean(axis=1), (off < 0).mean(axis=1))
        one_sided = wrong_side <= TUNING.wrong_side_share
        equal = (off == 0).mean(axis=1) * one_sided
        return self.others[equal.argmax()] if equal.max() > TUNING.often_equal else None

    def _draw(self, pool: np.ndarray) -> Draw:
        """Rows with few gaps, and with different values of the column."""
        pool, cells = self._rng.permutation(pool), self._products.cells
        key = 1 + self._gaps[pool] + 1.5 * self._rng.random(len(pool))
        key[np.unique(self._target[pool], return_index=True)[1]] -= 1
        at = pool[np.argsort(key)[: TUNING.drawn_rows]]
        inputs = np.where(self._unusable[:, None], np.nan, cells[:, at])
        return Draw(self._target[at], self._half_step, self._products.names, inputs, self._radii)

    def _weighs_codes(self, guess: Guess) -> bool:
        """A sum that weighs a category's numbers only mimics a formula for each category."""
        return len(guess.terms) > 2 and any(
            len(term) == 1 and term[0][0].name and self._table.schema[term[0][0].name].values[2:]
            for term, weight in zip(guess.terms, guess.weights, strict=True)
            if round(abs(weight), 1) not in (0, 1)
        )

    def _comes_near(self, guess: Guess, pool: np.ndarray) -> bool:
        """It lies near the column in most rows, leaving aside those where an input equals it."""
        cells = {name: self._table[name][pool] for name in guess.features}
        y, values = self._target[pool], guess.values(cells.__getitem__)
        size = np.minimum(np.abs(y), np.abs(y - y.mean()).mean())
        leeway = TUNING.near_half_steps * self._half_step + TUNING.near_spread * size
        for name in guess.features & set(self._table.radii):
            moved = guess.values({**cells, name: cells[name] + self._table.radii[name]}.__getitem__)
            leeway += np.abs(moved - values)
        near = np.abs(np.abs(y) - np.abs(values)) <= leeway + TUNING.near_size * np.abs(y)
        counted = ~np.isnan(values) & np.all([own != y for own in cells.values()], axis=0)
        if counted.sum() < TUNING.check_rows or near[counted].mean() < TUNING.near_share:
            return False
        # A column of few values is near almost anything, so it must also be close.
        off = np.abs(y - values)[counted & near]
        wide = (np.abs(y - np.roll(y, 1)) <= leeway).mean() > 0.5
        return (
            not wide
            or bool((off < 1e-3 * self._half_step).mean() > TUNING.near_share)
            or len(guess.terms) == 1
        )
