"""What a fitted estimator says of the columns that it was fitted on, and of its cut-off."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn import model_selection
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from domcon_app.models import boosters
from domcon_app.models.matching.user_model import StatedCutoff

# By the name of a scikit-learn class that only passes rows on: where it keeps its model.
_WRAPPERS = {
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "GridSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "FrozenEstimator": "estimator",
}


@dataclass(frozen=True)
class FittedType:
    kind: Literal["number", "values", "category", "any"] = "any"
    """`values` are categories in any type, and `category` is pandas' type of that name."""
    categories: Sequence[object] | None = None
    """In the order of their codes; None if the model does not name them."""
    gap: tuple[object] | None = None
    """What its imputer takes for a missing cell."""


def _inner(model: Any) -> Any:
    """The model inside one of `_WRAPPERS`; None for any other."""
    kind = type(model)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _WRAPPERS:
        return None
    # A fixed threshold may be put round a fitted model, and then never fitted itself.
    return getattr(model, _WRAPPERS[kind.__name__], model.estimator)


def _unwrapped(model: Any) -> Any:
    return model if (inner := _inner(model)) is None else _unwrapped(inner)


def passes_on(step: Any) -> bool:
    """It leaves the columns as they are when the model predicts."""
    if isinstance(step, str):
        return step == "passthrough"
    identity = type(step) is FunctionTransformer and step.func is None
    return identity or step is None or hasattr(step, "fit_resample")


def _is_pipeline(model: Any) -> bool:
    library = type(model).__module__
    return isinstance(model, Pipeline) and library.startswith(("sklearn", "imblearn"))


def chain_of(model: Any) -> tuple[list[Any], Any]:
    """The steps that the columns pass, and the model at their end."""
    steps: list[Any] = []
    while _is_pipeline(model := _unwrapped(model)):
        *before, model = (step for _, step in model.steps)
        steps += before
    return steps, model


def parts_of(transformer: ColumnTransformer) -> list[tuple[Any, list[int], int]]:
    """Each step that gives any columns, with the columns that it takes and how many it gives."""
    places = transformer.output_indices_
    return [
        (step, transformer._transformer_to_input_indices[name], width)
        for name, step, _ in transformer.transformers_
        if (width := places[name].stop - places[name].start)
    ]


def stated_cutoff(model: Any) -> StatedCutoff | None:
    kinds = model_selection.FixedThresholdClassifier, model_selection.TunedThresholdClassifierCV
    while type(model) not in kinds:
        if _is_pipeline(model):
            model = model.steps[-1][1]
        elif (inner := _inner(model)) is not None:
            model = inner
        else:
            booster = boosters.inside(model)
            own = None if booster is None else booster.threshold
            return None if own is None else StatedCutoff(1, own)
    if model.response_method == "decision_function" and hasattr(model, "predict_proba"):
        return None
    if type(model) is kinds[0]:
        positive, threshold = model.pos_label, model.threshold
    else:
        positive, threshold = model._curve_scorer._get_pos_label(), model.best_threshold_
    if isinstance(threshold, str):
        return None
    output = 1 if positive is None else np.asarray(model.classes_).tolist().index(positive)
    return StatedCutoff(output, float(threshold))


def _first_step(model: Any) -> Any:
    """The first to do anything with the columns."""
    steps, head = chain_of(model)
    return next((step for step in steps if not passes_on(step)), head)


def fitted_names(model: Any) -> tuple[list[Hashable] | None, int | None]:
    """The names of its columns, in its order, and their number, as far as it says."""
    first = _first_step(model)
    if (booster := boosters.inside(first)) is not None:
        return booster.names, booster.width  # type: ignore[return-value]
    for one in (model, first):
        if (names := getattr(one, "feature_names_in_", None)) is not None:
            return list(names), len(names)
    return None, getattr(model, "n_features_in_", None)


def dropped_columns(model: Any, width: int) -> set[int]:
    """Those that it was fitted with and never looks at, such as an id."""
    if type(first := _first_step(model)) is not ColumnTransformer:
        return set()
    return set(range(width)).difference(*(taken for _, taken, _ in parts_of(first)))


def fitted_types(model: Any, values: Sequence[Sequence[str]]) -> list[FittedType]:
    """[column]: known as far as the column reaches an encoder or a booster unchanged. `values`
    are the table's categories for each."""
    types = [FittedType()] * len(values)

    def note(sources: Sequence[int | None], found: Sequence[FittedType]) -> None:
        for source, one in zip(sources, found, strict=True) if len(found) == len(sources) else ():
            if source is not None and types[source].kind == "any":
                types[source] = replace(one, gap=types[source].gap or one.gap)

    def follow(step: Any, sources: list[int | None]) -> list[int | None] | None:
        """For each column that leaves the step, the model's column that it still is."""
        steps, step = chain_of(step)
        for one in steps:
            if (after := follow(one, sources)) is None:
                return None
            sources = after
        if passes_on(step):
            return sources
        if isinstance(step, ColumnTransformer):
            leaving: list[int | None] = []
            for part, taken, given in parts_of(step):
                own = follow(part, [sources[at] for at in taken]) or []
                leaving += own if len(own) == given else [None] * given
            return leaving
        if isinstance(step, SimpleImputer):
            note(sources, [FittedType(gap=(step.missing_values,))] * len(sources))
            # It drops a column in which it saw nothing, whose fill is NaN.
            fills = zip(sources, step.statistics_, strict=True)
            kept = [one for one, fill in fills if fill == fill]
            return kept + [None] * (len(step.indicator_.features_) if step.add_indicator else 0)
        if (booster := boosters.inside(step)) is not None and booster.width == len(sources):
            kind: Literal["values", "category"] = "values" if booster.takes_texts else "category"
            coded = booster.categories_for([() if one is None else values[one] for one in sources])
            own_types = {at: FittedType(kind, known) for at, known in coded.items()}
            note(sources, [own_types.get(at, FittedType("number")) for at in range(booster.width)])
        elif isinstance(known := getattr(step, "categories_", None), list):
            note(sources, [FittedType("values", list(own)) for own in known])
        for member in _members(step):
            follow(member, sources)
        return None

    follow(model, list(range(len(values))))
    return types


def _members(model: Any) -> list[Any]:
    """The models inside that are given the same columns."""
    if calibrated := getattr(model, "calibrated_classifiers_", None):
        return [calibrated[0].estimator]
    if named := getattr(model, "named_estimators_", None):
        return list(named.values())
    if unions := getattr(model, "transformer_list", None):
        return [step for _, step in unions]
    return [step for step in [getattr(model, "_preprocessor", None)] if step is not None]
