"""CatBoost: inputs in single precision, and a value goes right when it is above the border."""

import json
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from domcon_app.data.schema import number_text
from domcon_app.models.boosters.base import LibraryBooster
from domcon_app.models.ensemble import Tree
from domcon_app.models.library_trees import Conversion, LibraryTrees
from domcon_app.models.tree_inputs import single
from domcon_app.models.unreadable import need


class CatBoostModel(LibraryBooster):
    library, takes_texts = "CatBoost", True

    def __init__(self, native: Any, raw: bytes = b"") -> None:
        super().__init__(native, raw)
        names = list(native.feature_names_)
        self.width = len(names)
        self.names = None if all(one in ("", str(at)) for at, one in enumerate(names)) else names
        self.classes_ = np.asarray(native.classes_).tolist() or None
        about = native.get_metadata()
        if "binclass_probability_threshold" in about:
            self.threshold = float(about["binclass_probability_threshold"])
        self.predict = partial(native.predict, prediction_type="Class") if self.classes_ else None

    @classmethod
    def load(cls, raw: bytes) -> "CatBoostModel":
        native, binary = cls.module().CatBoost(), raw.startswith(b"CBM1")
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(raw.removeprefix(BOM_UTF8))
            native.load_model(str(path), "cbm" if binary else "json")
        return cls(native, raw)

    def saved(self, form: str = "cbm", **options: Any) -> bytes:
        with TemporaryDirectory() as folder:
            self.native.save_model(str(path := Path(folder, "model")), form, **options)
            return path.read_bytes()

    def categories_for(self, values: Sequence[Sequence[str]]) -> dict[int, Sequence[object] | None]:
        return dict.fromkeys(self.native.get_cat_feature_indices())

    def predict_proba(self, cells: Any) -> np.ndarray:
        kind = "Probability" if self.classes_ else "RawFormulaVal"
        return self.native.predict(cells, prediction_type=kind)

    def trees(self) -> LibraryTrees:
        model = json.loads(self.saved("json"))
        about = model["features_info"]
        # Target statistics mix several columns, in tables that are not read.
        need(not any(about.get(key) for key in ("ctrs", "text_features", "embedding_features")))
        numbers, words = about.get("float_features", []), about.get("categorical_features", [])
        inputs = [Conversion(one["flat_feature_index"], single) for one in numbers]
        inputs += [Conversion(one["flat_feature_index"], self._hashed, None) for one in words]
        gap_left = [one.get("nan_value_treatment") != "AsTrue" for one in numbers]
        scale, bias = model["scale_and_bias"]
        roots = model.get("trees") or [_nested(one) for one in model["oblivious_trees"]]
        trees = [_tree(root, scale, gap_left) for root in roots]
        base = np.pad(np.atleast_1d(bias), (trees[0].values.shape[1] - np.size(bias), 0))
        return LibraryTrees(inputs, trees, base)

    def _hashed(self, values: np.ndarray) -> np.ndarray:
        """The hashes by which the trees know categories. Only an export with rows gives them."""
        texts = [one if isinstance(one, str) else number_text(one) for one in values.tolist()]
        rows = [
            [one if at in self.categories else 0.0 for at in range(self.width)] for one in texts
        ]
        pool = self.module().Pool(
            rows, cat_features=list(self.categories), feature_names=self.names
        )
        known = json.loads(self.saved("json", pool=pool))["features_info"]["cat_features_hash"]
        hashes = {one["value"]: one["hash"] % 2**32 for one in known}
        return np.array([hashes[text] for text in texts], dtype=float)


def _nested(oblivious: dict[str, Any]) -> dict[str, Any]:
    """A tree with one split a level, in the form of the other trees. The first split is lowest."""
    splits = oblivious["splits"] or []
    nodes = [{"value": one} for one in np.reshape(oblivious["leaf_values"], (2 ** len(splits), -1))]
    for split in splits:
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [{"split": split, "left": left, "right": right} for left, right in pairs]
    return nodes[0]


def _tree(root: dict[str, Any], scale: float, gap_left: list[bool]) -> Tree:
    nodes, splits, categories, leaves = [root], [], {}, {}
    for number, node in enumerate(nodes):
        split, left, right = node.get("split"), len(nodes), len(nodes) + 1
        if split is None:
            leaves[number] = np.atleast_1d(node["value"])
            splits.append((-1, 0.0, 0, 0, False))
            continue
        nodes += [node["left"], node["right"]]
        if split["split_type"] == "FloatFeature":
            at = split["float_feature_index"]
            splits.append((at, float(single(split["border"])), left, right, gap_left[at]))
        else:
            need(split["split_type"] == "OneHotFeature")
            categories[number] = [split["value"] % 2**32]
            splits.append((len(gap_left) + split["cat_feature_index"], 0.0, right, left, False))
    own = np.array(list(leaves.values())) * scale
    values = np.zeros((len(nodes), max(own.shape[1], 2)))
    values[list(leaves), -own.shape[1] :] = own
    inputs, borders, lefts, rights, gaps = map(np.array, zip(*splits, strict=True))
    return Tree(inputs, borders, lefts, rights, values, gaps, categories)
