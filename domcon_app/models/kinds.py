"""The models that domcon can train. Each library is imported only once it is needed."""

import re
from importlib import import_module
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Model, ModelSettings, labels_of

# By name: the title, and the module whose `train` makes it.
_KINDS = {
    "mlp": ("MLP", "mlp"),
    "lr": ("Logistic regression", "linear"),
    "svm": ("Linear SVM", "linear"),
    "forest": ("Random forest", "trees"),
    "boosting": ("Gradient boosting", "trees"),
}
MODEL_KINDS = {name: title for name, (title, _) in _KINDS.items()}
HARDENABLE = ("mlp", "forest", "boosting")
MODEL_SUFFIXES = (".onnx", ".json", ".ubj", ".txt", ".cbm")
_BOOSTER = re.compile(rb'(\xef\xbb\xbf)?\s*(tree\r?\n|{\s*"(learner|ctr_data|features_info)")')


def is_model_file(path: str | Path) -> bool:
    """By its name, or by its first bytes where a table or a theory may have that name too."""
    if (suffix := Path(path).suffix.lower()) not in (".json", ".txt"):
        return suffix in MODEL_SUFFIXES
    try:
        with Path(path).open("rb") as file:
            start = file.read(400)
    except OSError:
        return False
    return bool(_BOOSTER.match(start))


def make_model(
    settings: ModelSettings,
    train: Dataset,
    progress: Progress = quiet,
    encoding: Encoding | None = None,
) -> Model:
    """Train a model on all rows of `train`, or open `settings.file` against them."""
    from domcon_app.models.cutoff import with_cutoff

    if settings.file is not None:
        from domcon_app.models.user_files import open_model

        return open_model(settings.file, train, settings, progress)
    if settings.kind not in _KINDS:
        raise DomconError(
            f'There is no model kind "{settings.kind}". '
            f"Choose one of {', '.join(_KINDS)}, or give a model file."
        )
    labels = labels_of(train)
    if labels.min() == labels.max():
        raise DomconError(
            f'Every training row is of class "{train.schema.classes[labels[0]]}", and a model '
            "needs two classes to tell apart. Choose another label column, or add rows."
        )
    name, module = _KINDS[settings.kind]
    encoding = encoding or Encoding.fit(train, progress)
    trainer = import_module(f"{__package__}.training.{module}")
    model = trainer.train(name, settings, train, encoding, progress)
    return with_cutoff(model, train, settings.threshold, settings.positive)
