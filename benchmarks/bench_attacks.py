"""The attacks beside ART's and Foolbox's on Adult, and the time they take in an audit."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import foolbox
import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier

from benchmarks.measure import Figure, seconds
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.compare import compare
from domcon_app.adversary.driver import decoded, run_attack
from domcon_app.adversary.models.kinds import make_model
from domcon_app.adversary.models.mlp import ReluNet
from domcon_app.adversary.models.model import ModelSettings
from domcon_app.adversary.threat import Threat
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.study.presets import paper_preset
from domcon_app.study.settings import CompareSettings, Study
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import Theory

ROWS, EPSILON, STEPS = 1000, 0.3, 10
# No one-hot input can overtake another within 0.3, so the peers cannot change a category either.
BOUNDED = Threat(share=EPSILON, full_range=True, max_categories=0, class_bounds=False)
UNBOUNDED = Threat(share=None, max_categories=None, class_bounds=False)

Peer = Callable[[np.ndarray], np.ndarray]
"""From encoded rows to encoded adversarial examples."""


def run() -> Iterator[Figure]:
    yield from _beside_peers()
    yield from _paper()
    yield from (_audit(name) for name in ("nsl-kdd", "url"))
    yield _comparison("url")


def _beside_peers() -> Iterator[Figure]:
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
    pgd = {"eps": EPSILON, "eps_step": EPSILON / 4, "max_iter": STEPS}
    foxes = foolbox.attacks
    return {
        "fgsm": {
            "ART": art(evasion.FastGradientMethod, eps=EPSILON),
            "Foolbox": fox(foxes.FGSM(), epsilon=EPSILON),
        },
        "pgd": {
            "ART": art(evasion.ProjectedGradientDescent, verbose=False, **pgd),
            "Foolbox": fox(
                foxes.PGD(rel_stepsize=0.25, steps=STEPS, random_start=False), epsilon=EPSILON
            ),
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


def _paper() -> Iterator[Figure]:
    study, source = paper_preset(Study(), Source(("nsl-kdd",)))
    assert source is not None
    data = load(source)
    model, theory = make_model(study.model, data.train), learn(data, study.learning)
    arena = Arena.of(model, theory, study.threat, data.train, data.test)
    curves = (run_attack(name, arena, study.attack).curve for name in ("pgd", "csp"))
    invalid: list[float] = []
    time = seconds(lambda: invalid.extend(curve[10].invalid for curve in curves), 1)
    name = "Paper preset: PGD and CSP with DPLL on NSL-KDD, seconds"
    yield Figure(name, time, at_most=25, detail=f"{len(arena):,} rows")
    pgd, csp = invalid
    name = "Paper preset: PGD's examples invalid after 10 steps on NSL-KDD"
    yield Figure(name, pgd, at_least=max(0.45, 2 * csp), detail=f"CSP {csp:.1%}")


@cache
def _table(name: str) -> tuple[Dataset, Dataset, Theory]:
    data = load(Source((name,))).split(0)
    shuffled = data.test.take(np.random.default_rng(0).permutation(len(data.test)))
    return data.train, shuffled, learn(data.train)


def _audit(name: str) -> Figure:
    train, test, theory = _table(name)
    model = make_model(ModelSettings(), train)
    arena = Arena.of(model, theory, Threat(), train, test.take(np.arange(ROWS)))
    time = seconds(lambda: [run_attack(attack, arena) for attack in ("pgd", "csp")], 1)
    title = f"Default audit of {name}: PGD and CSP with nearest repair, seconds"
    return Figure(title, time, at_most=30, detail=f"{ROWS:,} rows, {len(theory.enforced)} rules")


def _comparison(name: str) -> Figure:
    (train, test, theory), settings = _table(name), CompareSettings()
    models = {kind: make_model(ModelSettings(kind), train) for kind in settings.models}
    attacked = test.take(np.arange(settings.rows))
    time = seconds(lambda: compare(models, settings.attacks, theory, Threat(), train, attacked), 1)
    return Figure(f"Default comparison on {name}, seconds", time, at_most=60)
