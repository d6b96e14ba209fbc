"""Rank-N-Contrast and the rivals of the nearest prototype, against loops and scipy."""

import math
from itertools import permutations

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from torch.testing import assert_close

from mllib import losses
from tests.losses.routes import ROUTES, take


def naive_rank_n_contrast(z, y, tau):
    gap = (y[:, None] - y).abs().reshape(len(y), len(y), -1).sum(dim=2)
    terms = []
    for i, j in permutations(range(len(z)), 2):
        rivals = [k for k in range(len(z)) if k != i and gap[i, k] >= gap[i, j]]
        logits = torch.stack([-(z[i] - z[k]).norm() / tau for k in rivals])
        terms.append(logits.logsumexp(0) + (z[i] - z[j]).norm() / tau)
    return torch.stack(terms).mean()


@pytest.mark.parametrize("tau", [2.0, 1e-4])
@pytest.mark.parametrize("kind", ["distinct", "tied", "two outputs"])
@pytest.mark.parametrize("route", ROUTES)
def test_rank_n_contrast_equals_the_papers_formula(kind, tau, route, monkeypatch):
    take(route, monkeypatch)
    z = torch.randn(11, 3, dtype=torch.float64, requires_grad=True)
    y = {"distinct": torch.randn(11), "tied": torch.randint(3, (11,))}.get(kind, torch.randn(11, 2))
    ours, theirs = losses.rank_n_contrast_loss(z, y, tau), naive_rank_n_contrast(z, y, tau)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(x, z) for x in (ours, theirs)), atol=1e-5, rtol=1e-5)


def test_rank_n_contrast_at_its_edges():
    for count in (0, 1, 2, 9):
        z = torch.ones(count, 3, requires_grad=True)
        loss = losses.rank_n_contrast_loss(z, torch.zeros(count))
        assert loss.item() == pytest.approx(math.log(max(count - 1, 1)))
        assert torch.autograd.grad(loss, z)[0].isfinite().all()
    with pytest.raises(ValueError, match="targets must have shape"):
        losses.rank_n_contrast_loss(z, torch.zeros(8))
    with pytest.raises(ValueError, match="targets contain NaN"):
        losses.rank_n_contrast_loss(z, torch.full((9,), math.nan))


LABELS = torch.tensor([7, 2, 2, 7, 7, -1, 2, 7, -1])


def test_neighbour_logits_are_the_distance_to_each_class():
    support, query = torch.randn(2, 9, 4), torch.randn(2, 5, 4)
    D2 = torch.cdist(query, support).square()
    expected = torch.stack([-D2[..., c == LABELS].amin(dim=2) for c in (-1, 2, 7)], dim=2)
    assert_close(losses.neighbour_logits(support, LABELS, query), expected)


def test_gaussian_logits_are_scipys_log_densities():
    support, query = torch.randn(9, 4).double(), torch.randn(5, 4).double()
    groups = [support[c == LABELS].numpy() for c in (-1, 2, 7)]
    variance = np.concatenate([x - x.mean(axis=0) for x in groups]).var()
    densities = [
        multivariate_normal(x.mean(axis=0), 0.7 * np.cov(x.T, ddof=0) + 0.3 * variance * np.eye(4))
        for x in groups
    ]
    expected = torch.tensor(np.stack([p.logpdf(query) for p in densities], axis=1))
    both = losses.gaussian_logits(support.expand(2, -1, -1), LABELS, query.expand(2, -1, -1), 0.3)
    assert_close(both[1], expected + 2 * math.log(2 * math.pi))


@pytest.mark.parametrize(("labels", "shrinkage"), [(LABELS, 1.0), (torch.arange(9), 0.1)])
def test_full_shrinkage_or_one_shot_is_the_nearest_prototype(labels, shrinkage):
    episode = torch.randn(9, 4), labels, torch.randn(50, 4)
    guesses = losses.gaussian_logits(*episode, shrinkage).argmax(dim=1)
    assert torch.equal(guesses, losses.prototype_logits(*episode).argmax(dim=1))


def test_rank_n_contrast_tells_large_integer_targets_apart():
    z, seconds = torch.randn(12, 3), torch.randperm(12)
    loss = losses.rank_n_contrast_loss
    assert loss(z, seconds + 1_700_000_000) == loss(z, seconds.float())


@pytest.mark.parametrize("name", ["euclidean", "squared_euclidean", "cosine_distance"])
def test_a_distance_refuses_integers_and_wrong_shapes(name):
    distance = getattr(losses, name)
    with pytest.raises(TypeError, match="floating-point"):
        distance(torch.tensor([[3, 4]]), torch.zeros(1, 2))
    for a in (torch.ones(2), torch.ones(1, 3)):
        with pytest.raises(ValueError, match="must be"):
            distance(a, torch.zeros(1, 2))
