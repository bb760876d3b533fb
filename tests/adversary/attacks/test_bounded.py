"""FGSM, PGD and CSP against ART and the paper's saliency map."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from domcon_app.adversary.attacks import listing
from domcon_app.adversary.attacks.gradients import cross_entropy, slopes
from domcon_app.adversary.driver import decoded, run_attack
from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.common.progress import quiet
from domcon_app.models.relu_net import ReluNet
from domcon_app.theory.reach import changed
from tests.adversary.attacks.cases import arena_of, numeric_arena
from tests.adversary.attacks.small_cases import Opaque, scaled

BALL = Threat(share=0.1, full_range=True, class_bounds=False)


def proposals(name, arena, settings):
    return [rows.copy() for rows in listing(name).load().propose(arena, settings, quiet)]


@pytest.mark.parametrize("target", [None, 1])
@pytest.mark.parametrize(("kind", "classes"), [("mlp", 2), ("mlp", 3), ("lr", 3), ("svm", 2)])
def test_fgsm_and_pgd_equal_arts(kind, classes, target):
    from art.attacks.evasion import FastGradientMethod, ProjectedGradientDescent
    from art.estimators.classification import PyTorchClassifier

    arena = replace(numeric_arena(kind, classes, BALL), target=target)
    arena = arena.take(np.flatnonzero(arena.labels != target))
    net = ReluNet(arena.model.layers).float()
    peer = PyTorchClassifier(net, torch.nn.CrossEntropyLoss(), (5,), classes, clip_values=(0, 1))
    shared = {"eps": 0.1, "targeted": target is not None}
    goals = np.eye(classes)[arena.labels if target is None else np.full(len(arena), target)]
    for name, attack in (
        ("fgsm", FastGradientMethod(peer, **shared)),
        ("pgd", ProjectedGradientDescent(peer, eps_step=0.03, max_iter=6, verbose=False, **shared)),
    ):
        ours = proposals(name, arena, AttackSettings(steps=6, step_size=0.03))[-1]
        theirs = attack.generate(arena.rows.astype(np.float32), goals)
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("target", [None, 2])
def test_csp_follows_the_papers_saliency_map(target):
    arena = replace(numeric_arena("mlp", 3, BALL), target=target)
    moved = proposals("csp", arena, AttackSettings(steps=1, step_size=1e-4))[0]
    for row, after, label in zip(arena.rows, moved, arena.labels, strict=True):
        if label != target:
            jacobian = torch.autograd.functional.jacobian(arena.model.net, torch.tensor(row))
            centred = (jacobian - jacobian.mean(dim=0)).numpy() * (-1 if target is None else 1)
            own = centred[label if target is None else target]
            others = centred.sum(axis=0) - own
            salience = np.where(np.sign(own) == np.sign(others), 0, own * np.abs(others))
            step = 1e-4 * np.sign(salience) * (np.abs(salience) == np.abs(salience).max())
            np.testing.assert_allclose(after - row, step, atol=1e-12)


def test_csp_moves_one_feature_a_step():
    arena = arena_of(classes=4)
    steps = [arena.rows, *proposals("csp", arena, AttackSettings())]
    assert max(changed(*pair).sum(axis=1).max() for pair in pairwise(steps)) == 1


@pytest.mark.parametrize("name", ["csp", "pgd"])
@pytest.mark.parametrize("classes", [2, 4])
def test_logits_scaled_by_a_thousand_hide_nothing(name, classes):
    arena = arena_of(classes=classes, threat=Threat(share=0.1))
    plain = run_attack(name, arena).broken
    confident = run_attack(name, replace(arena, model=scaled(arena.model, 1000))).broken
    assert 0 < plain.sum() == confident.sum()


@pytest.mark.parametrize("projector", ["nearest", "dpll"])
@pytest.mark.parametrize("name", ["pgd", "csp"])
def test_rules_can_be_enforced_at_every_step(name, projector):
    arena, settings = arena_of(), AttackSettings(projector=projector)
    assert run_attack(name, arena, settings).curve[-1].invalid > 0
    result = run_attack(name, arena, replace(settings, enforce=True))
    assert all(point.invalid == 0 for point in result.curve)
    assert result.curve[-1].accuracy < result.curve[0].accuracy - 0.3


class OnlyGradients(Opaque):
    """As a user's own torch module is: its layers are not known."""

    @property
    def net(self):
        return self._model.net


def test_known_layers_change_only_the_speed():
    arena = arena_of(classes=4, threat=Threat(share=0.3, max_categories=0))
    plain, rows = replace(arena, model=OnlyGradients(arena.model)), decoded("fgsm", arena)
    np.testing.assert_allclose(*(slopes(one, rows, cross_entropy).slope for one in (arena, plain)))
    np.testing.assert_allclose(decoded("deepfool", arena), decoded("deepfool", plain))
