"""Models that live in the user's Python."""

import re
import sys
from typing import Any

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models import boosters
from domcon_app.models.cutoff import with_cutoff
from domcon_app.models.estimators.layouts import estimator_layouts
from domcon_app.models.estimators.metadata import chain_of
from domcon_app.models.estimators.model import METHODS
from domcon_app.models.matching.best_layout import best_layout
from domcon_app.models.model import Model, ModelSettings, labels_of


def wrap(model: Any, train: Dataset, settings: ModelSettings = ModelSettings()) -> Model:
    """A torch module is given a matrix in real units with one-hot categories. Any other model is
    given its columns as it was fitted on them."""
    if isinstance(model, Model):
        return with_cutoff(model, train, settings.threshold, settings.positive)
    labels_of(train)
    name = getattr(model, "__name__", None) or _name_for_readers(model)
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        from domcon_app.models.torch_model import module_layouts

        layouts = module_layouts(model, name, train, settings)
    elif (booster := boosters.bare(model)) is not None:
        layouts = estimator_layouts(booster, f"{booster.library} model", train, settings)
    elif callable(model) or any(callable(getattr(model, one, None)) for one in METHODS):
        try:
            layouts = estimator_layouts(model, name, train, settings)
        except AttributeError as error:  # as is scikit-learn's NotFittedError
            raise DomconError(f"{name} does not seem to be fitted: {error}") from error
    else:
        raise DomconError(
            f"A {name} is neither a torch.nn.Module nor an object with predict_proba or predict. "
            "Give one of those, or a model file."
        )
    return best_layout(layouts, train, settings, quiet)


def _name_for_readers(model: Any) -> str:
    """A name for a reader, such as "Logistic regression pipeline"."""
    steps, head = chain_of(model)
    if library := boosters.library_of(head):
        return f"{library} {'pipeline' if steps else 'model'}"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(head).__name__).removesuffix(" Classifier")
    words = re.sub(r" [A-Z](?=[a-z])", lambda found: found[0].lower(), words)
    return words + " pipeline" * bool(steps)
