import copy
import math

import pytest
import torch
import torch.nn.functional as F
from sklearn.decomposition import PCA
from sklearn.metrics import calinski_harabasz_score
from sklearn.neighbors import NearestNeighbors
from torch import nn
from torch.testing import assert_close

from mllib import data, evaluation, losses, models
from mllib.evaluation import neighbours


def test_embedding_ignores_the_other_images_and_restores_each_layers_mode(glyphs):
    encoder, images = models.Conv4(width=8), glyphs[1].images[:40]
    encoder.rest[0].eval()
    before, modes = copy.deepcopy(encoder.state_dict()), [m.training for m in encoder.modules()]
    assert_close(evaluation.embed(encoder, images)[:1], evaluation.embed(encoder, images[:1]))
    assert_close(encoder.state_dict(), before)
    assert [m.training for m in encoder.modules()] == modes


def test_a_broken_encoder_gets_no_score(digits):
    with pytest.raises(ValueError, match="NaN"):
        evaluation.accuracy(nn.Threshold(0.5, math.nan), digits[1])


def test_accuracy_and_its_interval():
    logits = data.ImageSet(torch.eye(4)[[0, 1, 2, 0]], torch.arange(4))
    score = evaluation.accuracy(nn.Identity(), logits)
    assert (score.mean, score.ci95, str(score)) == (0.75, 1.96 * 0.5 / 2, "75.00 ± 49.00%")


@pytest.mark.parametrize("offset", [0, 1000])
def test_neighbours_match_scikit_learn(monkeypatch, offset):
    monkeypatch.setattr(neighbours, "GALLERY_AT_ONCE", 99)
    gallery, queries = offset + torch.randn(400, 20), offset + torch.randn(300, 20)
    peer = NearestNeighbors(n_neighbors=5, algorithm="kd_tree").fit(gallery.double())
    assert neighbours.nearest(gallery, queries, 5).tolist() == peer.kneighbors(queries)[1].tolist()
    assert neighbours.nearest(gallery, None, 5).tolist() == peer.kneighbors()[1].tolist()


def test_the_majority_wins_and_a_tie_goes_to_the_nearest():
    gallery, labels = torch.arange(5.0)[:, None], torch.tensor([9, 2, 2, 9, 4])
    votes = [evaluation.knn_predict(gallery, labels, torch.tensor([[-1.0]]), k) for k in (1, 3, 4)]
    assert torch.cat(votes).tolist() == [9, 2, 9]
    with pytest.raises(ValueError, match="only 5 neighbours"):
        evaluation.knn_predict(gallery, labels, gallery, 6)


def test_retrieval_excludes_self_by_position():
    points = data.ImageSet(torch.tensor([[0.0], [0], [5], [5], [9]]), torch.tensor([0, 0, 1, 2, 1]))
    assert evaluation.recall_at_k(nn.Identity(), points).mean in (2 / 5, 3 / 5)  # the last is a tie
    assert evaluation.recall_at_k(nn.Identity(), points[:4]).mean == 2 / 4
    assert evaluation.recall_at_k(nn.Identity(), points, points, k=2).mean == 4 / 5
    assert evaluation.recall_at_k(nn.Identity(), points[:2], points[:]).mean == 1


def test_geometry_matches_direct_formulas():
    z, y = torch.randn(300, 5) + 1, torch.randint(4, (300,))
    ratio = calinski_harabasz_score(z, y) * 3 / 296
    assert evaluation.tightness(z, y) == pytest.approx(ratio / (1 + ratio), rel=1e-4)
    assert evaluation.tightness(torch.ones(300, 5), y) == 0
    i, j = torch.triu_indices(300, 300, 1)
    assert_close(evaluation.pair_distances(z, y), (F.pdist(z), y[i] == y[j]))
    D2 = F.pdist(F.normalize(z)).square()
    assert evaluation.alignment(z, y) == pytest.approx(D2[y[i] == y[j]].mean().item(), rel=1e-5)
    assert evaluation.uniformity(z) == pytest.approx((-2 * D2).exp().mean().log().item(), rel=1e-5)


def test_projection_matches_scikit_learn_and_alignment_undoes_a_flip():
    z = torch.randn(100, 6) * torch.arange(6)
    xy = evaluation.principal_components(z)
    assert_close(xy.abs(), torch.tensor(PCA(2).fit_transform(z.double())).float().abs())
    assert_close(evaluation.align(3 + xy.flip(1), xy), xy, atol=1e-4, rtol=0)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_few_shot_accuracy_matches_a_loop_over_the_same_episodes(glyphs, distance):
    test, accuracies = glyphs[1], []
    score = evaluation.few_shot_accuracy(nn.Flatten(), test, 7, 2, 3, 15, distance, seed=5)
    torch.manual_seed(5)
    for positions in data.EpisodeSampler(test, 7, 2, 3).positions(15):
        x = test.images[positions].flatten(2).double()
        centres, queries = x[:, :2].mean(dim=1), x[:, 2:, None]
        near = F.cosine_similarity(queries, centres, dim=3)
        if distance == "euclidean":
            near = -(queries - centres).norm(dim=3)
        accuracies.append((near.argmax(dim=2) == torch.arange(7)[:, None]).double().mean())
    a = torch.stack(accuracies)
    assert (score.mean, score.ci95) == pytest.approx(
        (a.mean().item(), 1.96 * a.std().item() / 15**0.5)
    )


def test_noise_scores_chance():
    noise = data.ImageSet(torch.randn(2000, 8), torch.arange(2000) % 100)
    assert evaluation.few_shot_accuracy(nn.Identity(), noise).mean == pytest.approx(0.2, abs=0.015)


def test_fixed_runs():
    support, answers = torch.rand(2, 4, 1, 3, 3), torch.tensor([[2, 0, 1, 3], [1, 0, 3, 2]])
    query = support[torch.arange(2)[:, None], answers]
    answers[0, 0] = 0
    assert evaluation.runs_accuracy(nn.Flatten(), data.Runs(support, query, answers)).mean == 7 / 8


@pytest.mark.parametrize(("mislabelled", "by_mean"), [(0, 1), (2, 1), (5, 0)])
def test_mislabelled_shots_come_from_other_classes(mislabelled, by_mean):
    labels = torch.arange(200) // 20
    corners = data.ImageSet(torch.eye(10)[labels], labels)
    seen = []

    def rule(support, support_labels, query):
        seen.append((support.argmax(dim=2) != query.argmax(dim=2)).float().mean().item())
        return losses.prototype_logits(support, support_labels, query)

    options = {"shots": 5, "queries": 5, "episodes": 20, "mislabelled": mislabelled}
    assert (
        evaluation.few_shot_accuracy(nn.Identity(), corners, rule=rule, **options).mean == by_mean
    )
    assert seen == [pytest.approx(mislabelled / 5)]


def test_nan_has_no_tightness():
    with pytest.raises(ValueError, match="NaN"):
        evaluation.tightness(torch.tensor([[0.0], [math.nan]]), torch.arange(2))
