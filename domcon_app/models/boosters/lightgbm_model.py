"""LightGBM: inputs in double precision, and a value goes left when it is at most the threshold."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from domcon_app.models.boosters.base import LibraryBooster, coded_matrix
from domcon_app.models.ensemble import Tree
from domcon_app.models.library_trees import Conversion, LibraryTrees, for_output, set_bits
from domcon_app.models.spelling import plain
from domcon_app.models.tree_inputs import double
from domcon_app.models.unreadable import need

# LightGBM takes anything within this of 0 as 0.
ZERO = float(np.float32(1e-35))
# The bits of a node's `decision_type`, and what the two above them call missing.
CATEGORICAL, DEFAULT_LEFT = 1, 2
NOTHING_MISSING, ZERO_MISSING = 0, 1


class LightGbmModel(LibraryBooster):
    library = "LightGBM"

    def __init__(self, native: Any, raw: bytes = b"") -> None:
        super().__init__(native, raw)
        names, self.width = native.feature_name(), native.num_feature()
        self.names = None if names == [f"Column_{at}" for at in range(self.width)] else names

    @classmethod
    def load(cls, raw: bytes) -> "LightGbmModel":
        text = raw.decode("utf-8-sig").replace("\r\n", "\n").lstrip()
        sizes = re.search(r"^tree_sizes=(.*)\n", text, re.MULTILINE)
        count = len(re.findall(r"^Tree=", text, re.MULTILINE))
        if "\nend of trees" not in text or (sizes and len(sizes[1].split()) != count):
            raise ValueError("some of its trees are missing")
        # Without the sizes, trees are read one by one, and a fault is an error and no abort.
        text = text.replace(sizes[0], "", 1) if sizes else text
        return cls(cls.module().Booster(model_str=text), raw)

    def saved(self) -> bytes:
        return self._text.encode()

    @cached_property
    def _text(self) -> str:
        """Up to the best round, if it stopped early."""
        return self.native.model_to_string()

    def categories_for(self, values: Sequence[Sequence[str]]) -> dict[int, Sequence[object] | None]:
        """The file lists pandas' categories in the order of their columns, and names no column."""
        header = _fields(self._text.partition("\nTree=")[0])
        ranges = header["feature_infos"].split()
        declared = {at for at, own in enumerate(ranges) if own != "none" and own[0] != "["}
        if given := re.search(r"^\[categorical_feature: ([\d,]+)\]", self._text, re.MULTILINE):
            declared |= set(map(int, given[1].split(",")))
        lists = list(self.native.pandas_categorical or ())
        if len(lists) == len(declared):
            return dict(zip(sorted(declared), lists, strict=True))
        found: dict[int, Sequence[object] | None] = {}
        for at, own in enumerate(values):
            if not lists:
                break
            fits = bool({*map(plain, own)} & {*map(plain, lists[0])})
            if all(isinstance(one, int | float) for one in lists[0]):
                # Numbers may be any column's, so they go to one that is known to be categorical.
                fits = at in declared or (fits and len(lists) > len(declared - {*range(at)}))
            if fits:
                found[at] = lists.pop(0)
        return found

    def predict_proba(self, cells: Any) -> np.ndarray:
        return self.native.predict(coded_matrix(cells))

    def trees(self) -> LibraryTrees:
        head, *parts = self._text.partition("\nend of trees")[0].split("\nTree=")
        header = _fields(head)
        outputs = int(header["num_tree_per_iteration"])
        sigmoid = re.fullmatch(r"binary sigmoid:(\S+)", header.get("objective", ""))
        scale = float(sigmoid[1]) if sigmoid else 1.0
        if "\naverage_output" in head:
            scale *= outputs / len(parts)
        inputs = dict.fromkeys((column, "number") for column in range(self.width))
        trees = [
            _tree(_fields(part), inputs, scale, number % outputs, outputs, self.width)
            for number, part in enumerate(parts)
        ]
        return LibraryTrees([self._input(*key) for key in inputs], trees, np.zeros(max(outputs, 2)))

    def _input(self, column: int, kind: str) -> Conversion:
        if kind == "zero":
            return Conversion(column, _zero_as_gap, (-ZERO, np.nextafter(ZERO, 1)))
        if kind == "number":
            return Conversion(column, _number)
        highest = max(map(int, re.findall(r"^cat_boundaries=.* (\d+)$", self._text, re.MULTILINE)))
        whole = np.append(np.nextafter(-1.0, 0), np.arange(1, 32 * highest + 1))
        return Conversion(column, lambda values: np.trunc(double(values)), whole)


def _number(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(double(values)) <= ZERO, 0.0, double(values))


def _zero_as_gap(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(double(values)) <= ZERO, np.nan, double(values))


def _fields(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.split("\n") if "=" in line)


def _tree(
    fields: dict[str, str],
    inputs: dict[tuple[int, str], None],
    scale: float,
    output: int,
    outputs: int,
    width: int,
) -> Tree:
    """The splits come first and then the leaves. `inputs` gains the kinds that the tree needs."""
    need(fields.get("is_linear", "0") == "0")

    def numbers(key: str, dtype: type = np.intp) -> np.ndarray:
        return np.array(fields.get(key, "").split(), dtype=float).astype(dtype)

    columns, kinds = numbers("split_feature"), numbers("decision_type")
    thresholds, leaves = numbers("threshold", float), numbers("leaf_value", float)
    missing, coded = kinds >> 2 & 3, kinds & CATEGORICAL > 0
    if ((columns < 0) | (columns >= width)).any():
        raise ValueError("a tree has an unknown column")
    words, bounds = numbers("cat_threshold", np.uint32), numbers("cat_boundaries")
    categories, own = {}, columns.copy()
    for node in np.flatnonzero(coded | (missing == ZERO_MISSING)).tolist():
        inputs.setdefault(key := (int(columns[node]), "category" if coded[node] else "zero"))
        own[node] = list(inputs).index(key)
        if coded[node]:
            place = int(thresholds[node])
            categories[node] = set_bits(words[bounds[place] : bounds[place + 1]])
    gap_left = np.where(missing == NOTHING_MISSING, thresholds >= 0, kinds & DEFAULT_LEFT > 0)
    left, right = (
        np.where(child < 0, len(columns) + ~child, child)
        for child in (numbers("left_child"), numbers("right_child"))
    )

    def with_leaves(splits: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.pad(splits, (0, len(leaves)), constant_values=fill)

    return Tree(
        with_leaves(own, -1),
        with_leaves(thresholds),
        with_leaves(left),
        with_leaves(right),
        for_output(np.pad(leaves * scale, (len(columns), 0)), output, outputs),
        with_leaves(gap_left & ~coded),
        categories,
    )
