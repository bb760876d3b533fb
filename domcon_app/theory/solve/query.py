"""Questions to a theory: can such a row exist, does a rule follow, which rules are idle or clash.

Answers range over recordable values: a number has no more decimals than its column.
"""

import math
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal as OneOf

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema, number_text
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Formula, Rule
from domcon_app.theory.solve.conflict import NODES, locked_formula
from domcon_app.theory.solve.domains import keeping
from domcon_app.theory.solve.implication import (
    Implications,
    any_record,
    named_categories,
    plain_record,
    with_categories,
)
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.search import Rules, SearchResult
from domcon_app.theory.solve.stretches import distance
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import effect

Value = float | str | None
"""A number, a category, or a missing cell."""

# A search that runs out of nodes starts again with this many times more, until time is up.
GROWTH = 8
# A breach of a formula is looked for among this many random records, of which so many are repaired.
TRIES, REPAIRED_TRIES = 400, 6


@dataclass(frozen=True)
class Answer:
    holds: bool | None
    """None if the time ran out, or formulas stood in the way of an answer."""
    example: dict[str, Value] | None = None
    """The record that shows that a row can exist, or that a rule does not follow."""
    rules: tuple[Rule, ...] = ()
    """A few rules that forbid the row, or that the rule follows from."""
    near_row: int | None = None
    """The source row that the example was made from."""


@dataclass(frozen=True)
class Finding:
    rule: Rule
    kind: OneOf["always true", "redundant", "contradictory"]
    because: tuple[Rule, ...] = ()
    """The rules that imply it, or that it clashes with."""


class _OutOfTime(Exception):
    pass


def can_exist(
    theory: Theory,
    values: Mapping[str, Value],
    data: Dataset | None = None,
    seconds: float = 5.0,
    progress: Progress = quiet,
) -> Answer:
    """Is there a valid row with these values? The example stays close to a row of `data`."""
    given = {name: _checked(theory.schema[name], value) for name, value in values.items()}
    texts = [(name, value) for name, value in given.items() if isinstance(value, str)]
    schema = with_categories(theory.schema, [*named_categories(theory.enforced), *texts])
    grid, start, near_row = theory.grid(schema), plain_record(theory.schema), None
    if data is not None and len(data):
        row = _nearest_row(data, given)
        real = _example(data.schema, data.rows[row])
        _fill(start, schema, {name: real[name] for name in schema.names if name in real})
        near_row = int(data.source_rows[row])
    _fill(start, schema, given)
    held = _flags(schema, given)
    if (record := _repaired(grid, start, held, progress)) is None:
        if formula := locked_formula(grid, start, held):
            return Answer(False, rules=(formula,))
        rules = Rules(grid.plain)
        question = any_record(rules, start, _timed(seconds, progress))
        question = replace(question, given=keeping(question.row, held))
        if (found := _decided(partial(question.decide, rules.every))).impossible:
            reasons = replace(question, progress=progress).reasons(found)
            return Answer(False, rules=rules.listed(reasons))
        record = _repaired(grid, found.record, held, progress)
    if record is None:
        return Answer(None)
    return Answer(True, _example(schema, record), near_row=near_row)


def implies(theory: Theory, rule: Rule, seconds: float = 5.0, progress: Progress = quiet) -> Answer:
    """Does every row that the enforced rules accept keep `rule` too?"""
    if rule.id in {own.id for own in theory.enforced}:
        return Answer(True, rules=(rule,))
    if isinstance(rule, Formula):
        return _implies_formula(theory, rule, progress)
    asked = Implications([*theory.enforced, rule], theory.schema, _timed(seconds, progress))
    number = asked.grid.rules.index(rule)
    found = _decided(partial(asked.breach, number, asked.rules.every & ~(1 << number)))
    if found.impossible:
        return Answer(True, rules=asked.rules.listed(found.used))
    grid = theory.grid(asked.grid.schema)
    record = _repaired(grid, found.record, _flags(grid.schema, rule.features), progress)
    return Answer(None) if record is None else Answer(False, _example(grid.schema, record))


def _implies_formula(theory: Theory, formula: Formula, progress: Progress) -> Answer:
    """Yes if an enforced rule says the same, and no if a breach is found among a few records."""
    schema = with_categories(theory.schema, named_categories([*theory.enforced, formula]))
    for own in theory.enforced:
        if own.features == formula.features and effect(own, schema) == effect(formula, schema):
            return Answer(True, rules=(own,))
    rng, records = np.random.default_rng(0), np.tile(plain_record(schema), (TRIES, 1))
    for name in formula.features:
        feature = schema[name]
        near = feature.typical + feature.span * rng.uniform(-1, 1, TRIES) ** 5
        values = feature.round_up(np.clip(near, feature.low, feature.high))
        codes = rng.integers(max(1, len(feature.values)), size=TRIES)
        records[:, schema.index(name)] = codes if feature.values else values
    records = records[formula.broken(schema, records)][:REPAIRED_TRIES]
    found = repair(theory.grid(schema), records, Reach.anywhere(schema, records), progress, NODES)
    for record in found.records[found.valid & formula.broken(schema, found.records)]:
        return Answer(False, _example(schema, record))
    return Answer(None)


def _decided(search: Callable[[int], SearchResult]) -> SearchResult:
    """Search with ever more nodes, until that finishes or the time is up."""
    nodes = NODES
    try:
        while not (found := search(nodes)).finished:
            nodes *= GROWTH
    except _OutOfTime:
        return SearchResult(None, False, 0)
    return found


def _repaired(
    grid: Grid, record: np.ndarray | None, held: np.ndarray, progress: Progress
) -> np.ndarray | None:
    """The record made to keep every rule, formulas included, without changing what is `held`."""
    if record is None:
        return None
    reach = replace(Reach.anywhere(grid.schema, record[None]), movable=~held[None])
    found = repair(grid, record[None], reach, progress, NODES)
    return found.records[0] if found.valid[0] else None


def _flags(schema: Schema, names: Collection[str]) -> np.ndarray:
    return np.array([name in names for name in schema.names], dtype=bool)


def lint(theory: Theory, progress: Progress = quiet) -> tuple[Finding, ...]:
    """What is proven of the enforced rules, in their order; a search that runs long flags nothing.

    All rules found always true or redundant can go together. Contradictory are rules that no row
    can keep at once, and a rule that with others leaves its "if" no way to be met.
    """
    done = 0.0
    asked = Implications(
        theory.enforced, theory.schema, lambda *_: progress(done, "Comparing the rules")
    )
    rules, findings = asked.rules, {}
    found = asked.anything.decide(rules.every, GROWTH * NODES)
    if found.impossible:
        core = rules.listed(asked.anything.reasons(found))
        return tuple(
            Finding(rule, "contradictory", tuple(other for other in core if other is not rule))
            for rule in core
        )
    if found.record is not None:
        asked.start_from(found.record)
    # Of rules that say the same, the later goes; a feature's own rule is the plainest, and stays.
    order = sorted(range(len(rules.features)), key=lambda n: (len(rules.features[n]) == 1, -n))
    standing = rules.every
    for count, number in enumerate(order):
        done, rule, others = count / len(order), asked.grid.rules[number], standing & ~(1 << number)
        found = asked.breach(number, others)
        if found.impossible:
            standing, because = others, rules.listed(found.used)
            findings[rule.id] = Finding(rule, "redundant" if because else "always true", because)
        elif found.record is not None and (clash := asked.rules_out_premise(number, standing)):
            findings[rule.id] = Finding(rule, "contradictory", rules.listed(clash))
    return tuple(findings[rule.id] for rule in theory.enforced if rule.id in findings)


def _timed(seconds: float, progress: Progress) -> Progress:
    start = time.monotonic()

    def report(_done: float, message: str) -> None:
        if (spent := time.monotonic() - start) >= seconds:
            raise _OutOfTime
        progress(spent / seconds, message)

    return report


def _checked(feature: Feature, value: Value) -> Value:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if feature.categorical:
        return value if isinstance(value, str) else number_text(value)
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise DomconError(f'"{feature.name}" holds numbers, and "{value}" is not one.')
    return number


def _code(feature: Feature, value: Value) -> float | None:
    """The value as a cell of this feature; None if the feature cannot hold it."""
    if value is None:
        return math.nan
    if isinstance(value, str):
        return feature.values.index(value) if value in feature.values else None
    return None if feature.categorical else value


def _fill(record: np.ndarray, schema: Schema, values: Mapping[str, Value]) -> None:
    for name, value in values.items():
        if (code := _code(schema[name], value)) is not None:
            record[schema.index(name)] = code


def _nearest_row(data: Dataset, given: Mapping[str, Value]) -> int:
    lengths = np.zeros(len(data))
    for name, value in given.items():
        if name in data.schema and (code := _code(data.schema[name], value)) is not None:
            column = data.rows[:, data.schema.index(name)]
            lengths += distance(data.schema[name], column, np.full(len(data), code, dtype=float))
    return int(lengths.argmin())


def _example(schema: Schema, record: np.ndarray) -> dict[str, Value]:
    def value(feature: Feature, cell: float) -> Value:
        return None if math.isnan(cell) else feature.text(cell) if feature.categorical else cell

    return dict(zip(schema.names, map(value, schema.features, record.tolist()), strict=True))
