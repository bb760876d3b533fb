"""Trees as their library holds them, on the way to an `Ensemble`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from domcon_app.data.schema import Schema
from domcon_app.models.ensemble import DOUBLE, Ensemble, Tree
from domcon_app.models.network import placing
from domcon_app.models.tree_inputs import Convert, Input, Levels, double
from domcon_app.models.unreadable import need


class Conversion(NamedTuple):
    """What a library makes of one of its columns before its trees compare it."""

    column: int
    convert: Convert = double
    levels: Levels | None = ()
    """As for `Input.then`; None if only categories can be converted."""


@dataclass(frozen=True, eq=False)
class LibraryTrees:
    """Trees whose values have a column for each of the model's own outputs."""

    inputs: Sequence[Conversion]
    trees: Sequence[Tree]
    base: np.ndarray
    strict: bool = False
    shares: bool = False
    precision: float = DOUBLE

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

    def ensemble(self, schema: Schema, columns: Sequence[Input], positions: np.ndarray) -> Ensemble:
        """`positions` has each output's place among the table's classes."""
        inputs = []
        for one in self.inputs:
            need(one.levels is not None or columns[one.column].stepped)
            levels = () if one.levels is None else one.levels
            inputs.append(columns[one.column].then(one.convert, levels))
        moves, absent = placing(positions, len(schema.classes))
        return Ensemble.of(
            schema,
            inputs,
            (replace(tree, values=tree.values @ moves.T) for tree in self.trees),
            moves @ self.base + absent * (not self.shares),
            strict=self.strict,
            shares=self.shares,
            precision=self.precision,
        )


def for_output(values: np.ndarray, output: int, outputs: int) -> np.ndarray:
    """A boosted tree's values by output. A model with one output scores the second of two."""
    return np.outer(values, np.arange(max(outputs, 2)) == (output if outputs > 1 else 1))


def base_scores(intercepts: np.ndarray) -> np.ndarray:
    """A boosted model's intercepts by output, where a single one is the second of two."""
    return intercepts if len(intercepts) > 1 else np.append(0.0, intercepts)


def set_bits(words: np.ndarray) -> list[float]:
    """The members of a set that is kept as 32-bit words."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little")
    return double(np.flatnonzero(bits)).tolist()


def codes_in(categories: Any, values: np.ndarray) -> np.ndarray:
    """Each value's place among the categories; NaN for a gap and for any other."""
    codes = pd.Index(categories, dtype=object).get_indexer(pd.Index(values, dtype=object))
    return np.where((codes < 0) | pd.isna(values), np.nan, codes)
