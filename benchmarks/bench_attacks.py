"""The attacks beside ART's and Foolbox's on Adult, on the same model and rows."""

from collections.abc import Callable, Iterator
from functools import partial

import foolbox
import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier

from benchmarks.measure import Figure, seconds
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.driver import decoded
from domcon_app.adversary.threat import Threat
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.models.relu_net import ReluNet
from domcon_app.theory.theory import Theory

ROWS, EPSILON, STEPS = 1000, 0.3, 10
# No one-hot input can overtake another within 0.3, so the peers cannot change a category either.
BOUNDED = Threat(share=EPSILON, full_range=True, max_categories=0, class_bounds=False)
UNBOUNDED = Threat(share=None, max_categories=None, class_bounds=False)

Peer = Callable[[np.ndarray], np.ndarray]
"""From encoded rows to encoded adversarial examples."""


def run() -> Iterator[Figure]:
    np.random.seed(0)  # noqa: NPY002 (ART draws from NumPy's global generator)
    torch.manual_seed(0)
    data = load(Source(("adult",)))
    train, test = data.train, data.test
    model, theory = make_model(ModelSettings(), train), Theory(data.schema, ())
    # The peers know nothing of gaps, and refuse inputs outside 0..1.
    inputs = model.encoding.encode(test.rows)
    usable = ~np.isnan(test.rows).any(axis=1) & ((inputs >= 0) & (inputs <= 1)).all(axis=1)
    attacked = test.take(np.flatnonzero(usable & (model.predict(test.rows) == test.labels))[:ROWS])
    bounded, free = (Arena.of(model, theory, t, train, attacked) for t in (BOUNDED, UNBOUNDED))
    for name, peers in _peers(free).items():
        arena = free if ATTACKS[name].minimal else bounded
        success, time = _score(arena, partial(decoded, name, arena))
        theirs = {who: _score(arena, partial(_theirs, peer, arena)) for who, peer in peers.items()}
        title, everyone = ATTACKS[name].title, {"ours": (success, time), **theirs}.items()
        yield Figure(
            f"{title}: decoded success less the better peer's",
            success - max(share for share, _ in theirs.values()),
            at_least=0,
            detail=", ".join(f"{who} {share:.1%}" for who, (share, _) in everyone),
        )
        yield Figure(
            f"{title}: time per decoded success ÷ the better peer's",
            time / min(each for _, each in theirs.values()),
            at_most=1,
            detail=", ".join(f"{who} {each * 1e6:,.1f} µs" for who, (_, each) in everyone),
        )


def _theirs(peer: Peer, arena: Arena) -> np.ndarray:
    encoding = arena.model.encoding
    examples = peer(encoding.encode(arena.rows).astype(np.float32))
    records = arena.reach.snap(encoding.decode(examples.astype(float)))
    # `decoded` asks the model about its records, so the peers are timed asking too.
    arena.model.predict(records)
    return records


def _score(arena: Arena, attack: Callable[[], np.ndarray]) -> tuple[float, float]:
    """The decoded success, and the seconds for each success."""
    made: list[np.ndarray] = []
    time = seconds(lambda: made.append(attack()), 1)
    if time < 0.5:
        time = seconds(attack, int(np.clip(0.5 / time, 3, 30)))
    won = int(arena.succeeds(made[0]).sum())
    return won / len(arena), time / won if won else np.inf


def _peers(arena: Arena) -> dict[str, dict[str, Peer]]:
    """In single precision and in one batch, which is how they run fastest."""
    assert arena.model.layers is not None and arena.train.labels is not None
    net, encoding = ReluNet(arena.model.layers).float(), arena.model.encoding
    labels = arena.labels.astype(np.int64)
    own, other = np.eye(2, dtype=np.float32)[[labels, 1 - labels],]
    classifier = PyTorchClassifier(
        net, torch.nn.CrossEntropyLoss(), (encoding.width,), 2, clip_values=(0.0, 1.0)
    )
    wrapped = foolbox.PyTorchModel(net, bounds=(0, 1))

    def art(kind: type, y: np.ndarray = own, **settings: object) -> Peer:
        return partial(kind(classifier, batch_size=ROWS, **settings).generate, y=y)

    def fox(attack: foolbox.Attack, **bound: float) -> Peer:
        targets = torch.from_numpy(labels)
        return lambda x: attack.run(wrapped, torch.from_numpy(x), targets, **bound).numpy()

    low_profile = evasion.LowProFool(classifier)
    low_profile.fit_importances(encoding.encode(arena.train.rows), arena.train.labels)
    # Ours starts in the middle of its reach, so the peers get their random start.
    pgd = {"eps": EPSILON, "eps_step": EPSILON / 4, "max_iter": STEPS, "num_random_init": 1}
    foxes = foolbox.attacks
    return {
        "fgsm": {
            "ART": art(evasion.FastGradientMethod, eps=EPSILON),
            "Foolbox": fox(foxes.FGSM(), epsilon=EPSILON),
        },
        "pgd": {
            "ART": art(evasion.ProjectedGradientDescent, verbose=False, **pgd),
            "Foolbox": fox(foxes.PGD(rel_stepsize=0.25, steps=STEPS), epsilon=EPSILON),
        },
        "jsma": {"ART": art(evasion.SaliencyMapMethod, other, verbose=False)},
        "deepfool": {
            "ART": art(evasion.DeepFool, verbose=False),
            "Foolbox": fox(foxes.L2DeepFoolAttack()),
        },
        "cw": {
            "ART": art(evasion.CarliniL2Method, verbose=False),
            "Foolbox": fox(foxes.L2CarliniWagnerAttack(steps=100)),
        },
        "lowprofool": {"ART": partial(low_profile.generate, y=other)},
    }
