"""Every kind of 95% interval, drawn many times from a known truth."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from mllib import data, evaluation
from mllib.evaluation import Score

LEAST = 0.92  # 95%, less the luck of a simulation and the graininess of counts


def coverage(scores, truth):
    return np.mean([abs(score.mean - truth) <= score.ci95 for score in scores])


@pytest.mark.parametrize("count", [1, 3, 10, 30, 100, 1000])
def test_hits_and_misses_at_every_rate(count):
    scores = [Score.of(torch.arange(count) < hits) for hits in range(count + 1)]
    means, reach = np.array([(score.mean, score.ci95) for score in scores]).T
    rates = np.r_[np.linspace(0.01, 0.99, 99), 0.995, 0.999, 0.9999][:, None]
    chances = stats.binom.pmf(np.arange(count + 1), count, rates)
    covered = (chances * (abs(means - rates) <= reach)).sum(axis=1)  # exactly, with no luck
    assert covered.min() > 0.93
    assert covered.mean() < (0.975 if count >= 100 else 1)


@pytest.mark.parametrize("episodes", [2, 5, 20, 300])
@pytest.mark.parametrize("truth", [0.5, 0.9, 0.99, 0.998])
def test_episodes_whose_queries_fail_together(episodes, truth):
    rng = np.random.default_rng(0)
    difficulty = rng.beta(12 * truth, 12 * (1 - truth), (1000, episodes))
    covered = coverage(map(Score.of, torch.tensor(rng.binomial(25, difficulty) / 25)), truth)
    assert LEAST < covered < (0.98 if episodes == 300 else 1.01)


@pytest.mark.parametrize("count", [10, 100, 3000])
@pytest.mark.parametrize(("wins", "losses"), [(0.02, 0.005), (0.005, 0.02), (0.3, 0.2)])
def test_the_lead_of_one_model_over_another(count, wins, losses):
    rng = np.random.default_rng(0)
    leads = rng.choice([1, -1, 0], (600, count), p=[wins, losses, 1 - wins - losses])
    assert coverage(map(Score.of, torch.tensor(leads)), wins - losses) > LEAST


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_a_few_training_runs(seeds):
    runs = torch.tensor(np.random.default_rng(0).normal(0.98, 0.002, (2000, seeds)))
    assert 0.93 < coverage(map(Score.of_runs, runs), 0.98) < 0.97


@pytest.mark.parametrize(
    ("count", "dim", "apart"), [(200, 2, 0), (200, 2, 3), (60, 32, 2), (20, 2, 1)]
)
def test_queries_that_search_each_other(count, dim, apart):
    def score():
        labels = torch.randint(2, (count,))
        z = torch.randn(count, dim) + apart * torch.eye(dim)[0] * labels[:, None]
        return evaluation.recall_at_k(nn.Identity(), data.ImageSet(z, labels))

    scores = [score() for _ in range(400)]
    assert LEAST < coverage(scores, np.mean([score.mean for score in scores])) < 0.995
