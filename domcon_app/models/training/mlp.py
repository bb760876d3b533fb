"""Training the MLP, with Adam."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import torch
from torch.nn import functional

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, ModelSettings, encoded
from domcon_app.models.network import Network, reencoded
from domcon_app.models.relu_net import torch_forward

MESSAGE = "Training the MLP"
# With no epochs given, training takes this many, but keeps between these numbers of steps.
EPOCHS, FEWEST_STEPS, MOST_STEPS = 30, 800, 3000
# The L2 penalty against the summed loss: it matters on small tables and fades on large ones.
PENALTY, FEWEST_ROWS = 1.0, 200
# The 1st to the 99th percentile of a number span this many units while the MLP is trained.
USUAL_WIDTH = 2.0
# The percentiles come from an even sample of about this many rows.
MOST_ROWS = 20_000
# Larger tables are encoded a batch at a time.
CACHED_CELLS = 100_000_000


def train(
    name: str, settings: ModelSettings, data: Dataset, encoding: Encoding, progress: Progress
) -> Network:
    assert data.labels is not None
    penalty = penalty_for(data) if settings.epochs is None else 0.0
    inner = training_encoding(settings, data, encoding, progress)
    layers = fit(settings, inner, data.rows, data.labels, penalty, progress)
    return Network(name, encoding, reencoded(layers, inner, encoding))


def training_encoding(
    settings: ModelSettings, data: Dataset, encoding: Encoding, progress: Progress
) -> Encoding:
    """Numbers centred, and scaled by their usual range, unless a recipe's epochs are given.

    On 0..1, one outlier squeezes a column to nothing, and hundreds of inputs that are all
    positive switch the ReLUs off in the first steps."""
    if settings.epochs is not None:
        return encoding
    scale = encoding.scale.copy()
    for position in np.flatnonzero(~data.schema.categorical):
        progress(0.0, "Scaling the features")
        column = data.rows[:: 1 + len(data) // MOST_ROWS, position]
        if (seen := np.sort(column[~np.isnan(column)])).size > 3:
            tail = math.ceil(seen.size / 100)
            scale[position] = (seen[-1 - tail] - seen[tail]) or scale[position]
    return replace(encoding, offset=encoding.fill, scale=scale / USUAL_WIDTH)


def penalty_for(data: Dataset) -> float:
    return PENALTY / max(len(data), FEWEST_ROWS)


def fit(
    settings: ModelSettings,
    encoding: Encoding,
    rows: np.ndarray,
    labels: np.ndarray,
    penalty: float,
    progress: Progress,
    start: Layers | None = None,
) -> Layers:
    """Given epochs, this is plain Adam, as published recipes mean it. Without them the steps are
    bounded and the rate falls to zero, which suits any table."""
    _check(settings)
    rng = np.random.default_rng(settings.seed)
    start = start or _glorot([encoding.width, *settings.hidden, len(encoding.schema.classes)], rng)
    # A recipe's few epochs must each have enough steps to train the network.
    steps_an_epoch = 32 if settings.epochs is None else 256
    batch = settings.batch or int(np.clip(len(rows) // steps_an_epoch, 32, 256))
    steps = (settings.epochs or EPOCHS) * math.ceil(len(rows) / batch)
    rates = np.full(steps, settings.learning_rate)
    if settings.epochs is None:
        steps = int(np.clip(steps, FEWEST_STEPS, MOST_STEPS))
        rates = settings.learning_rate * np.minimum(1.0, np.linspace(2, 0, steps, endpoint=False))

    # All parameters are one vector, so that a step of Adam is a handful of calls.
    arrays = [array for layer in start for array in layer]
    vector = torch.tensor(np.concatenate([array.ravel() for array in arrays]), dtype=torch.float32)
    pieces = vector.split([array.size for array in arrays])
    parameters = [p.view(a.shape).requires_grad_() for p, a in zip(pieces, arrays, strict=True)]
    decay = torch.cat([torch.full((a.size,), penalty * (a.ndim == 2)) for a in arrays])
    mean, square = torch.zeros_like(vector), torch.zeros_like(vector)
    inputs_of, targets = _inputs(encoding, rows, progress), labels.astype(np.int64)
    for step, index in enumerate(islice(_batches(len(rows), batch, rng), steps), 1):
        if step % 10 == 1:
            progress(step / steps, MESSAGE)
        inputs = torch.from_numpy(inputs_of(index))
        # A row's gradient grows with its inputs, and one far outlier's would drown all the others.
        weights = (USUAL_WIDTH / inputs.abs().amax(dim=1)).clamp_(max=1.0)
        with torch.enable_grad():
            scores = torch_forward(parameters[::2], parameters[1::2], inputs)
            own = torch.from_numpy(targets[index])
            loss = functional.cross_entropy(scores, own, reduction="none").mul(weights).mean()
        gradient = torch.cat([one.ravel() for one in torch.autograd.grad(loss, parameters)])
        gradient.addcmul_(decay, vector)
        mean.lerp_(gradient, 0.1)
        square.lerp_(gradient.square(), 0.001)
        spread = (square / (1 - 0.999**step)).sqrt_().add_(1e-8)
        vector.addcdiv_(mean, spread, value=-rates[step - 1] / (1 - 0.9**step))
        if step % 10 == 0:
            # Unused weights fade into subnormal numbers, which slow a processor tenfold.
            for fading in (vector, mean, square):
                fading.masked_fill_(fading.abs() < (1e-30 if fading is square else 1e-12), 0.0)
    if not vector.isfinite().all():
        raise DomconError("Training the MLP diverged. Choose a lower learning rate.")
    trained = [parameter.detach().double().numpy() for parameter in parameters]
    return tuple(zip(trained[::2], trained[1::2], strict=True))


def _check(settings: ModelSettings) -> None:
    counts = (*settings.hidden, settings.epochs, settings.batch)
    if any(count is not None and count < 1 for count in counts):
        raise DomconError("The MLP's layer sizes, epochs and batch size must be at least 1.")
    if not 0 < settings.learning_rate < math.inf:
        raise DomconError("The MLP's learning rate must be a number above 0.")


def _glorot(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    return tuple(
        (rng.uniform(-1, 1, (after, before)) * math.sqrt(6 / (before + after)), np.zeros(after))
        for before, after in pairwise(sizes)
    )


def _batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        order = rng.permutation(count)
        yield from (order[start : start + size] for start in range(0, count, size))


def _inputs(
    encoding: Encoding, rows: np.ndarray, progress: Progress
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from positions of rows to their encoded inputs."""
    if len(rows) * encoding.width > CACHED_CELLS:
        return lambda index: encoding.encode(rows[index]).astype(np.float32)
    return encoded(encoding, rows, np.float32, progress, MESSAGE).__getitem__
