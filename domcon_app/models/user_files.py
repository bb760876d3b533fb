"""The user's model file. Opening one never runs code from it."""

from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models import boosters
from domcon_app.models.file_check import check_file
from domcon_app.models.matching.best_layout import best_layout
from domcon_app.models.model import Model, ModelSettings, labels_of

# Protocol buffers end here.
LARGEST_FILE = 2**31


def open_model(
    path: str | Path,
    train: Dataset,
    settings: ModelSettings = ModelSettings(),
    progress: Progress = quiet,
) -> Model:
    file = Path(path)
    with file_errors("read", path):
        if not file.is_file() or file.stat().st_size >= LARGEST_FILE:
            raise DomconError(f"There is no model file of under 2 GB at {path}.")
        raw = file.read_bytes()
    labels_of(train)
    check_file(raw, file.name, progress)
    return model_in(raw, file.name, train, settings, progress)


def model_in(
    raw: bytes,
    name: str,
    train: Dataset,
    settings: ModelSettings = ModelSettings(),
    progress: Progress = quiet,
) -> Model:
    """`raw` must have passed `check_file`."""
    progress(0.0, "Opening the model")
    if (kind := boosters.kind_of_file(raw)) is not None:
        from domcon_app.models.estimators.layouts import estimator_layouts

        layouts = estimator_layouts(kind.load(raw), name, train, settings)
    else:
        from domcon_app.models.onnx.model import onnx_layouts

        layouts = onnx_layouts(raw, name, train, settings)
    return best_layout(layouts, train, settings, progress)
