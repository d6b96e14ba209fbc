"""Agreement with pytorch-metric-learning, wherever it has the same definition."""

import pytest
import torch
from pytorch_metric_learning import distances, miners, reducers
from pytorch_metric_learning import losses as peer
from torch.testing import assert_close

from mllib import losses

SQUARED = distances.LpDistance(normalize_embeddings=False, power=2)


def assert_same(z, ours, theirs):
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, z), torch.autograd.grad(theirs, z))


@pytest.fixture
def z():
    return torch.randn(40, 6, dtype=torch.float64, requires_grad=True)


def test_supcon(z):
    y = torch.randint(12, (40,))
    assert_same(z, losses.supcon_loss(z, y), peer.SupConLoss(0.1)(z, y))


def test_nt_xent(z):
    theirs = peer.NTXentLoss(0.1)(z, torch.arange(40) // 2)
    assert_same(z, losses.nt_xent_loss(z.view(20, 2, 6)), theirs)


def test_npair(z):
    y, dot = torch.arange(40) % 20, distances.DotProductSimilarity(normalize_embeddings=False)
    assert_same(z, losses.npair_loss(z, y), peer.NPairsLoss(distance=dot)(z, y))


@pytest.mark.parametrize("mining", ["all", "semihard", "hard"])
def test_triplet(z, mining):
    y = torch.randint(5, (40,))
    mined = {
        "all": None,
        "semihard": miners.TripletMarginMiner(1.0, "semihard", distance=SQUARED)(z, y),
        "hard": miners.BatchHardMiner(distance=SQUARED)(z, y),
    }
    theirs = peer.TripletMarginLoss(1.0, distance=SQUARED, reducer=reducers.MeanReducer())
    assert_same(z, losses.triplet_loss(z, y, 1.0, mining), theirs(z, y, mined[mining]))
