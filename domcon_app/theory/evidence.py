"""What the rows say for and against a rule, whether it was learned or written."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.grid import Axis, Grid, pack
from domcon_app.theory.premise import split_box
from domcon_app.theory.rule import Box, Categories, Formula, Literal, Relation, Rule, is_fraction
from domcon_app.theory.theory import Evidence, Theory, check_rows

EXCEPTION_ROWS = 50
# A relation's chance of being broken is measured on this many rows with their columns shuffled.
SHUFFLED_ROWS = 5_000


class Tally:
    """Counts the evidence for many rules, over rows that may come a batch at a time."""

    def __init__(self, rules: Sequence[Rule], schema: Schema) -> None:
        """`schema` words the rules, which decides what each one's "if" is."""
        self.rules = rules
        self._premises = [split_box(r, schema)[0] if isinstance(r, Box) else () for r in rules]
        self._rows = 0
        self._inside = {side: 0 for r in rules if isinstance(r, Box) for side in r.literals}
        self._support, self._exceptions = np.zeros((2, len(rules)), dtype=int)
        self._shuffled = np.zeros(len(rules))
        self._exception_rows: list[list[int]] = [[] for _ in rules]

    def add(self, data: Dataset, progress: Progress = quiet) -> None:
        inside = side_bits(list(self._inside), data, progress)
        for side, bits in inside.items():
            self._inside[side] += _count(bits)
        everyone = pack(np.ones(len(data), dtype=bool))
        for number, (rule, premise) in enumerate(zip(self.rules, self._premises, strict=True)):
            if isinstance(rule, Box):
                support = _count(reduce(np.bitwise_and, map(inside.__getitem__, premise), everyone))
                broken = rows_inside(rule, inside)
            else:
                progress(1.0, "Counting the evidence")
                support = int(applies(rule, data).sum())
                broken = np.flatnonzero(rule.broken(data.schema, data.rows))
                self._shuffled[number] += _shuffled_share(rule, data) * len(data)
            self._support[number] += support
            self._exceptions[number] += len(broken)
            known = self._exception_rows[number]
            known += data.source_rows[broken[: EXCEPTION_ROWS - len(known)]].tolist()
        self._rows += len(data)

    def merge(self, other: "Tally") -> "Tally":
        """Take in the counts of the same rules on other rows."""
        self._rows += other._rows
        self._inside = {side: n + other._inside[side] for side, n in self._inside.items()}
        self._support += other._support
        self._exceptions += other._exceptions
        self._shuffled += other._shuffled
        pairs = zip(self._exception_rows, other._exception_rows, strict=True)
        self._exception_rows = [sorted(own + more)[:EXCEPTION_ROWS] for own, more in pairs]
        return self

    def evidence(self) -> list[Evidence]:
        counts = zip(self._support, self._exceptions, self._exception_rows, strict=True)
        return [
            Evidence(int(support), round(self._expected(number), 2), int(broken), tuple(rows))
            for number, (support, broken, rows) in enumerate(counts)
        ]

    def _expected(self, number: int) -> float:
        rule = self.rules[number]
        if not isinstance(rule, Box) or len(rule.literals) == 1 or not self._rows:
            return float(self._shuffled[number])
        return self._rows * float(np.prod([self._inside[s] / self._rows for s in rule.literals]))


def evidence(rule: Rule, data: Dataset, held_out: Dataset | None = None) -> Evidence:
    tally = Tally([rule], data.schema)
    tally.add(data)
    broken = None if not held_out else int(rule.broken(held_out.schema, held_out.rows).sum())
    return replace(tally.evidence()[0], held_out=broken)


def with_held_out(theory: Theory, data: Dataset) -> Theory:
    """The theory with each rule's violations among `data`, rows that it was not learned from."""
    if not len(data):
        return theory
    check = check_rows(Grid([entry.rule for entry in theory.entries], data.schema), data.rows)
    counts = dict(zip((rule.id for rule in check.rules), check.counts.tolist(), strict=True))
    entries = tuple(
        replace(entry, evidence=replace(entry.evidence, held_out=counts[entry.rule.id]))
        for entry in theory.entries
    )
    return replace(theory, entries=entries)


def applies(rule: Rule, data: Dataset) -> np.ndarray:
    """[row]: it meets the rule's "if", and has all the numbers of its arithmetic."""
    if isinstance(rule, Box):
        return Box(split_box(rule, data.schema)[0]).broken(data.schema, data.rows)
    return rule.applies(data.schema, data.rows)


def nearest_rows(rule: Rule, data: Dataset, count: int = 5) -> np.ndarray:
    """Positions of the rows that keep the rule by the least margin, the closest first."""
    if not isinstance(rule, Box):
        residual = rule.residual(data.schema, data.rows)
        margin = -np.abs(residual) if rule.op == "=" else -residual
    else:
        # Among equals, a row that meets the "if" shows the rule at work.
        margin = 0.001 * ~applies(rule, data)
        for side in rule.literals:
            position = data.schema.index(side.feature)
            margin += _distance(side, data.schema.features[position], data.rows[:, position])
    kept = np.flatnonzero(~rule.broken(data.schema, data.rows) & ~np.isnan(margin))
    if len(kept) > count:
        worst = np.partition(margin[kept], count)[count]
        nearer, tied = kept[margin[kept] < worst], kept[margin[kept] == worst]
        kept = np.append(nearer, tied[: count - len(nearer)])
    return kept[np.argsort(margin[kept], kind="stable")]


def side_bits(
    sides: Sequence[Literal], data: Dataset, progress: Progress = quiet
) -> dict[Literal, np.ndarray]:
    """For each side, the rows inside it as packed bits."""
    by_feature: dict[str, list[Literal]] = {}
    for side in sides:
        by_feature.setdefault(side.feature, []).append(side)
    bits = {}
    for done, (name, own) in enumerate(by_feature.items()):
        progress(done / len(by_feature), "Counting the evidence")
        axis = Axis.of(data.schema[name], dict(enumerate(own)), len(own))
        column = data.rows[:, data.schema.index(name)]
        cells = axis.cells(column)
        # One look-up answers for eight sides.
        for first in range(0, len(own), 8):
            table = np.packbits(axis.inside[:, first : first + 8], axis=1, bitorder="little")
            octets = table[:, 0].take(cells)
            for bit, side in enumerate(own[first : first + 8]):
                inside = octets & np.uint8(1 << bit) != 0
                bits[side] = pack(
                    inside | is_fraction(column) if axis.whole[first + bit] else inside
                )
    return bits


def rows_inside(box: Box, bits: dict[Literal, np.ndarray]) -> np.ndarray:
    """Positions of the rows that break the box, from its sides' `side_bits`."""
    words = reduce(np.bitwise_and, (bits[side] for side in box.literals))
    if not words.any():
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))


def _count(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())


def _shuffled_share(relation: Relation | Formula, data: Dataset) -> float:
    if not len(data):
        return 0.0
    rng = np.random.default_rng(0)
    schema = Schema(tuple(data.schema[name] for name in relation.features))
    columns = [data.rows[:, data.schema.index(name)] for name in schema.names]
    rows = np.array([column[rng.integers(len(data), size=SHUFFLED_ROWS)] for column in columns])
    return float(relation.broken(schema, rows.T).mean())


def _distance(side: Literal, feature: Feature, column: np.ndarray) -> np.ndarray:
    """0 inside the side; outside, 1 for the change and up to 0.5 more for its size."""
    size = np.ones(len(column))
    if not isinstance(side, Categories):
        for threshold in side.thresholds:
            size = np.fmin(size, np.abs(column - threshold) / feature.span)
    return np.where(side.matches(feature, column), 0.0, 1 + size / 2)
