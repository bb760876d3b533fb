"""XGBoost: inputs in single precision, and a value goes left when it is below the threshold."""

import json
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from domcon_app.models.boosters.base import LibraryBooster, coded_matrix
from domcon_app.models.ensemble import SINGLE, Tree
from domcon_app.models.library_trees import Conversion, LibraryTrees, base_scores, for_output
from domcon_app.models.model import softmax
from domcon_app.models.tree_inputs import double, single
from domcon_app.models.unreadable import need


class XgBoostModel(LibraryBooster):
    library = "XGBoost"

    def __init__(self, native: Any, raw: bytes = b"") -> None:
        super().__init__(native, raw)
        learner = json.loads(native.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        self._linear = learner["gradient_booster"]["name"] == "gblinear"
        self.names, self.width = native.feature_names, native.num_features()
        best = native.attr("best_iteration")
        self._rounds = (0, 0 if best is None or self._linear else int(best) + 1)
        if 0 < self._rounds[1] < native.num_boosted_rounds():
            self.notices = (f"The model stopped early: its first {self._rounds[1]} rounds count.",)

    @classmethod
    def load(cls, raw: bytes) -> "XgBoostModel":
        content = bytearray(raw.removeprefix(BOM_UTF8).lstrip())
        if content[1:2].isspace():
            # XGBoost tells its two formats apart by the second byte.
            content = bytearray(b"{" + content[1:].lstrip())
        return cls(cls.module().Booster(model_file=content), raw)

    def saved(self) -> bytes:
        return bytes(self.native.save_raw("ubj"))

    @cached_property
    def _booster(self) -> dict[str, Any]:
        return json.loads(self.native.save_raw("json"))["learner"]["gradient_booster"]

    def categories_for(self, values: Sequence[Sequence[str]]) -> dict[int, Sequence[object] | None]:
        coded = [at for at, kind in enumerate(self.native.feature_types or ()) if kind == "c"]
        model = self._booster.get("gbtree", self._booster)["model"] if coded else {}
        stored = model.get("cats", {}).get("enc")
        return {at: _names(stored[at], values[at]) if stored else None for at in coded}

    def predict_proba(self, cells: Any) -> np.ndarray:
        if self._objective == "multi:softmax":
            return softmax(self._predict(cells, margin=True))
        return self._predict(cells, margin=self._objective == "binary:hinge")

    def _predict(self, cells: Any, margin: bool) -> np.ndarray:
        matrix = single(coded_matrix(cells))
        if self._linear:
            rows = self.module().DMatrix(matrix)
            return self.native.predict(rows, output_margin=margin, validate_features=False)
        kind = "margin" if margin else "value"
        return self.native.inplace_predict(
            matrix, iteration_range=self._rounds, predict_type=kind, validate_features=False
        )

    def trees(self) -> LibraryTrees:
        need(not self._linear)
        model = self._booster.get("gbtree", self._booster)["model"]
        count = model["iteration_indptr"][self._rounds[1] or -1]
        weights = self._booster.get("weight_drop", [1.0] * count)
        outputs = max(model["tree_info"], default=0) + 1
        trees = [
            _tree(tree, weight, output, outputs)
            for tree, weight, output in zip(
                model["trees"][:count], weights, model["tree_info"], strict=False
            )
        ]
        inputs = [Conversion(column, single) for column in range(self.width)]
        # This refuses damaged trees before any is followed.
        read = LibraryTrees(inputs, trees, np.zeros(0), strict=True, precision=2 * SINGLE)
        # How the intercept is stored depends on the objective and the version, so it is measured.
        margin = double(self._predict(np.full((1, self.width), np.nan), margin=True)).ravel()
        return replace(read, base=base_scores(margin) - sum(map(_values_of_gaps, trees)))


def _tree(tree: dict[str, Any], weight: float, output: int, outputs: int) -> Tree:
    need(int(tree["tree_param"]["size_leaf_vector"]) <= 1)
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    numbers, gap_left = double(single(tree["split_conditions"])), np.array(tree["default_left"]) > 0
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    members = (tree["categories"][start : start + size] for start, size in spans)
    listing = zip(tree["categories_nodes"], members, strict=True)
    # The categories that a node lists go right.
    turned = np.array(tree["split_type"]) == 1
    return Tree(
        np.where(left < 0, -1, tree["split_indices"]),
        numbers,
        np.where(turned, right, left),
        np.where(turned, left, right),
        for_output(numbers * weight, output, outputs),
        gap_left ^ turned,
        {node: own for node, own in listing if left[node] >= 0},
    )


def _values_of_gaps(tree: Tree) -> np.ndarray:
    node, gap_left = 0, np.asarray(tree.gap_left)
    while tree.input[node] >= 0:
        node = tree.left[node] if gap_left[node] else tree.right[node]
    return tree.values[node]


def _names(stored: dict[str, Any], values: Sequence[str]) -> Sequence[object] | None:
    if "offsets" not in stored:
        return stored["values"] or None
    raw, spans = np.array(stored["values"], np.int64).astype(np.uint8).tobytes(), stored["offsets"]
    by_bytes = [raw[start:end].decode(errors="replace") for start, end in pairwise(spans)]
    if raw.isascii() or set(by_bytes) >= set(values) > set():
        return by_bytes or None
    # XGBoost 3.2 counts letters where it stores bytes, and so cuts the last names short.
    text, names = raw.decode(errors="ignore"), list[str]()
    for start, end in pairwise(spans):
        own = text[start:end]
        like = [one for one in values if len(one) == end - start and one.startswith(own)]
        fitting = [own] if len(own) == end - start else [one for one in like if one not in names]
        if len(fitting) != 1:
            return None
        names += fitting
    return names
