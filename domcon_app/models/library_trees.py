"""A library's trees, joined with whatever stands before them into an `Ensemble`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Schema
from domcon_app.models.ensemble import Ensemble, Input, Tree, crossings
from domcon_app.models.network import ABSENT_SCORE

Convert = Callable[[np.ndarray], np.ndarray]
SINGLE = 2.0**-24


class Unreadable(Exception):
    """The model does something that a copy of it cannot."""


# A library's inner parts differ between versions. Whatever goes wrong there costs only the copy.
READING_FAULTS = (Unreadable, DomconError, ValueError, LookupError, TypeError, AttributeError)


def need(condition: object) -> None:
    if not condition:
        raise Unreadable


def single(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


def double(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, dtype=np.float64)


def around(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """The levels that set each of these values apart from all other numbers."""
    return np.union1d(double(np.asarray(values)), np.nextafter(double(np.asarray(values)), np.inf))


@dataclass(frozen=True)
class Computed:
    """A column inside a model, as a function of one feature."""

    feature: int
    encode: Convert
    stepped: bool = False
    """It is constant between its `breaks`. Otherwise it is a straight line."""
    breaks: tuple[float, ...] = ()
    categories: Sequence[object] | None = None
    """If it has pandas' category type: the values in the order of their codes."""

    def then(self, convert: Convert, levels: Sequence[float] | np.ndarray = ()) -> "Computed":
        """`convert` only rises or only falls from each of `levels` to the next."""
        breaks = self.breaks
        if len(levels) and not self.stepped:
            breaks = tuple(crossings(self.encode, np.unique(levels), breaks))
        return Computed(self.feature, lambda c: convert(self.encode(c)), self.stepped, breaks)


class TreeInput(NamedTuple):
    """What a library makes of one of its columns before its trees compare it."""

    column: int
    convert: Convert = double
    levels: Sequence[float] | np.ndarray | None = ()
    """As for `Computed.then`; None if only categories can be converted."""


@dataclass(frozen=True, eq=False)
class TreeSet:
    """Trees whose values have a column for each of the model's own outputs."""

    inputs: Sequence[TreeInput]
    trees: Sequence[Tree]
    base: np.ndarray
    strict: bool = False
    shares: bool = False
    precision: float = 2.0**-53

    def __post_init__(self) -> None:
        """A node with two parents, or the root as a child, could send a reader round for ever."""
        for tree in self.trees:
            size, inner = len(tree.input), tree.input >= 0
            children = np.append(tree.left[inner], tree.right[inner])
            fits = size and ((children > 0) & (children < size)).all()
            if not fits or len(np.unique(children)) < len(children):
                raise ValueError("a tree's nodes do not form a tree")
            if tree.input.max() >= len(self.inputs) or not np.isfinite(tree.values[~inner]).all():
                raise ValueError("a tree has an unknown column, or a leaf that is no number")

    def ensemble(
        self, schema: Schema, columns: Sequence[Computed], positions: np.ndarray
    ) -> Ensemble:
        """`positions` has each output's place among the table's classes."""
        inputs = []
        for one in self.inputs:
            need(one.levels is not None or columns[one.column].stepped)
            own = columns[one.column].then(one.convert, () if one.levels is None else one.levels)
            inputs.append(Input(own.feature, own.encode, own.breaks))
        moves, absent = placing(positions, len(schema.classes))
        return Ensemble.of(
            schema,
            inputs,
            (replace(tree, values=tree.values @ moves) for tree in self.trees),
            self.base @ moves + absent * (not self.shares),
            strict=self.strict,
            shares=self.shares,
            precision=self.precision,
        )


def placing(positions: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that moves outputs to their classes, and the scores of the classes left over."""
    moves = np.eye(classes)[positions]
    return moves, ABSENT_SCORE * (1 - moves.sum(axis=0))


def for_output(values: np.ndarray, output: int, outputs: int) -> np.ndarray:
    """A boosted tree's values by output. A model with one output scores the second of two."""
    return np.outer(values, np.arange(max(outputs, 2)) == (output if outputs > 1 else 1))


def codes_in(categories: Any, values: np.ndarray) -> np.ndarray:
    """Each value's place among the categories; NaN for a gap and for any other."""
    codes = pd.Index(categories, dtype=object).get_indexer(pd.Index(values, dtype=object))
    return np.where((codes < 0) | pd.isna(values), np.nan, codes)


def set_bits(words: np.ndarray) -> list[float]:
    """The members of a set that is kept as 32-bit words."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little")
    return double(np.flatnonzero(bits)).tolist()
