"""The models of XGBoost, LightGBM and CatBoost. Each library is imported only for its own."""

import re
from codecs import BOM_UTF8
from typing import Any

from domcon_app.models.boosters.base import LibraryBooster
from domcon_app.models.boosters.catboost_model import CatBoostModel
from domcon_app.models.boosters.lightgbm_model import LightGbmModel
from domcon_app.models.boosters.xgboost_model import XgBoostModel

KINDS: dict[str, type[LibraryBooster]] = {
    kind.library.lower(): kind for kind in (XgBoostModel, LightGbmModel, CatBoostModel)
}


def kind_of_file(raw: bytes) -> type[LibraryBooster] | None:
    """By its content, since these files go by many names."""
    start = raw[:200].removeprefix(BOM_UTF8).lstrip()
    if re.match(rb"tree\r?\n", start):
        return LightGbmModel
    if start.startswith(b"CBM1"):
        return CatBoostModel
    if start.startswith(b"{") and b"learner" in start:
        return XgBoostModel
    return CatBoostModel if start.startswith(b"{") and b'"features_info"' in raw else None


def _kind(model: Any) -> type[LibraryBooster] | None:
    """Only the libraries' own classes: a subclass may predict in another way."""
    if isinstance(model, LibraryBooster):
        return type(model)
    return KINDS.get(type(model).__module__.partition(".")[0])


def library_of(model: Any) -> str:
    return kind.library if (kind := _kind(model)) else ""


def bare(model: Any) -> LibraryBooster | None:
    """For a library's Booster object, which has no scikit-learn interface."""
    kind = _kind(model)
    return kind(model) if kind and type(model).__name__ in ("Booster", "CatBoost") else None


def inside(model: Any) -> LibraryBooster | None:
    """The booster behind a library's scikit-learn estimator."""
    if isinstance(model, LibraryBooster):
        return model
    if (kind := _kind(model)) is XgBoostModel:
        return kind(model.get_booster())
    if kind is LightGbmModel:
        return kind(model.booster_)
    return None if kind is None else kind(model)
