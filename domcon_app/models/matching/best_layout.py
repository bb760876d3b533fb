"""From the ways in which a table's columns could feed the user's model (its layouts) to the one
model that is audited."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.cutoff import Thresholded, positive_class, with_cutoff
from domcon_app.models.encoding import Encoding
from domcon_app.models.matching.guesses import check_codes, check_order
from domcon_app.models.matching.user_model import UserModel
from domcon_app.models.model import Cutoff, Model, ModelSettings, labels_of
from domcon_app.models.network import layer_scores, placed, rounding, then
from domcon_app.models.unreadable import READING_FAULTS

PROBE_ROWS, CODE_ROWS = 1000, 5000
# The basis that layers are read from has about this many rows and columns at most.
WIDEST_BASIS = 4000


def sample_of(train: Dataset, size: int = PROBE_ROWS) -> Dataset:
    labels_of(train)
    return train.take(np.random.default_rng(0).permutation(len(train))[:size])


def best_layout(
    layouts: Sequence[UserModel], train: Dataset, settings: ModelSettings, progress: Progress
) -> Model:
    """The layout under which the model is right most often, with its decision rule."""
    sample, encoding = sample_of(train), Encoding.fit(train)
    matched, errors = [], []
    for number, layout in enumerate(layouts):
        progress(number / len(layouts), "Matching the model to the table")
        try:
            layout.match(encoding, sample, settings)
            _set_positive_class(layout, settings)
            model = _with_decision_rule(layout, train, settings)
            accuracy = float(np.mean(model.predict(sample.rows) == sample.labels))
            matched.append((accuracy, layout, model))
        except DomconError as error:
            errors.append(error)
    if not matched:
        # A fault found after the model ran says more than one from a layout that did not fit.
        raise next((error for error in errors if error.__cause__ is None), errors[0])
    accuracy, layout, model = max(matched, key=lambda one: one[0])
    if layout.unnamed and layout.raw and not settings.columns:
        check_order(model, sample, either_way=bool(layout.guessed_classes))
    layout.notices += layout.guessed_classes
    if guessed := sorted({one.position or 0 for one in layout.columns if one.guessed}):
        layout.notices += (check_codes(model, guessed, sample_of(train, CODE_ROWS)),)
    if layout.category_numbers:
        layout.notices += (
            f"The model takes {quoted(layout.category_numbers)} as categories, but the table is "
            "read with numbers there, so attacks may try others. Set the kind to categorical.",
        )
    if accuracy <= np.bincount(labels_of(sample)).max() / len(sample):
        layout.notices += (
            f"The model is right on only {accuracy:.0%} of training rows, no better than always "
            "giving the commonest class. It is given real units: if it expects scaled numbers, "
            "make the scaler part of the model.",
        )
    _copy_layers(layout)
    return _with_decision_rule(layout, train, settings)


def _set_positive_class(layout: UserModel, settings: ModelSettings) -> None:
    """A model's only score speaks for the positive class, where one is named."""
    if not layout.points:
        return
    schema = layout.encoding.schema
    if settings.positive is not None or settings.threshold is not None:
        positive = schema.classes.index(positive_class(schema, settings.positive))
        if layout.own_classes is None and not layout.gives_labels:
            layout.positions, layout.guessed_classes = np.array([1 - positive, positive]), ()
    elif not layout.gives_labels and np.ptp(layout.predict(layout.probes)) == 0:
        points = layout.measure(layout.probes, layout.positions[1])
        raise DomconError(
            f"{layout.name} gives one score, from {points.min():.4g} to {points.max():.4g} here. "
            "Set the threshold, and the positive class that a score at or above it means.",
            ("--threshold", "--positive"),
        )


def _with_decision_rule(layout: UserModel, train: Dataset, settings: ModelSettings) -> Model:
    if settings.threshold is not None and not layout.gives_scores:
        raise DomconError(f"{layout.name} gives only a class, so it can take no threshold.")
    model = _with_own_cutoff(layout, train)
    return with_cutoff(model, train, settings.threshold, settings.positive)


def _with_own_cutoff(layout: UserModel, train: Dataset) -> Model:
    """A cut-off that the model does not state is found from its answers, where they show one."""
    classes, probes, points = train.schema.classes, layout.probes, layout.points
    if layout.stated_cutoff is not None and layout.gives_scores:
        output, threshold = layout.stated_cutoff
        positive = int(layout.positions[output])
        excess = layout.measure(probes, positive) - threshold
        as_stated = ((layout.predict(probes) == positive) == (excess > 0)) | (abs(excess) < 1e-6)
        if as_stated.all() and (points or 0 < threshold < 1):
            layout.follows_scores = False
            return Thresholded(layout, Cutoff(classes[positive], threshold, points, True), train)
    layout.stated_cutoff = None
    if layout.follows_scores or len(layout.positions) != 2:
        return layout
    positive = int(layout.positions[1])
    measure, reached = layout.measure(probes, positive), layout.predict(probes) == positive
    low = float(measure[~reached].max(initial=-np.inf if points else 0.0))
    high = float(measure[reached].min(initial=np.inf if points else 1.0))
    if not 0 < high - low < np.inf:
        return layout
    middle = (low + high) / 2
    rounded = (round(middle, digits) for digits in range(-2, 17))
    threshold = next((one for one in rounded if low < one <= high and one not in (0, 1)), middle)
    own_cutoff = Cutoff(classes[positive], threshold, points, own=True)
    return Thresholded(layout, own_cutoff, train, exact=False)


def _copy_layers(layout: UserModel) -> None:
    """Take the model's layers, if it has any and they predict as the model itself does."""
    encoding, width, schema = layout.encoding, layout.encoding.width, layout.encoding.schema
    # An encoding has one value for a feature's gaps, and a model may tell several kinds apart.
    several = any(len(one.unknown) + one.has_blanks > 1 for one in schema.features if one.unknown)
    if width > WIDEST_BASIS or several:
        return
    basis, owners = layout.basis()
    try:
        layers = layout.read_layers(basis, owners)
    except READING_FAULTS:
        return
    if max(2, len(layers[-1][1])) != len(layout.positions):
        return
    # [output of the first layer, row of the basis]
    outputs = layers[0][0] + layers[0][1][:, None]
    effects, fill = outputs[:, 1:] - outputs[:, :1], encoding.fill.copy()
    # A gap that the model fills in by itself must act as some number would.
    for position, effect in zip(owners[width:], effects.T[width:], strict=True):
        slope = effects[:, encoding.starts[position]]
        share = effect @ slope / (slope @ slope or 1.0)
        if np.allclose(effect, share * slope, rtol=1e-6, atol=1e-9):
            fill[position] = encoding.offset[position] + share * encoding.scale[position]
        elif schema.features[position].has_missing:
            return
        else:
            layout.stand_ins.gaps[position] = fill[position]
    encoding = replace(encoding, fill=fill)
    layers = ((effects[:, :width], outputs[:, 0]), *layers[1:])
    layers = placed(layers, layout.positions, len(schema.classes))
    if not all(np.isfinite(array).all() for layer in layers for array in layer):
        return
    probes = layout.probes
    scores = layer_scores(layers, encoding, probes)
    room = rounding(layers, encoding, layout.precision, np.abs(encoding.encode(probes)))
    if not layout.same_classes(probes, scores, room):
        return
    # ONNX keeps a two-class linear model's logit z as the scores -z and z.
    scale = next((one for one in (1.0, 0.5) if layout.same_scores(probes, scores * one)), None)
    layout.layers_give_logits = scale is not None
    if layout.follows_scores or (layout.layers_give_logits and layout.stated_cutoff is not None):
        layout.layers = then(layers, np.eye(len(schema.classes)) * (scale or 1.0))
        layout.encoding = encoding
