from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import datasets
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestCentroid
from torch import nn

from mllib import losses
from mllib.estimators import ContrastiveClassifier, ContrastiveRegressor, PrototypeClassifier
from mllib.estimators._stage_one import ridge

WINE = datasets.load_wine(as_frame=True)
X, y = WINE.data, pd.Series(WINE.target_names[WINE.target])
ALL = [ContrastiveClassifier, ContrastiveRegressor, PrototypeClassifier]


def halves(*arrays):
    return train_test_split(*arrays, test_size=0.4, random_state=0)


@pytest.mark.parametrize(
    "loss", ["supcon", "contrastive", "triplet", "npair", partial(losses.supcon_loss, variant="in")]
)
def test_each_loss_learns_100_unscaled_rows_with_text_labels(loss):
    known, asked, labels, answers = halves(X, y)
    model = ContrastiveClassifier(loss).fit(known, labels)
    assert (model.predict(asked) == answers).mean() > 0.93


def test_units_offsets_and_one_wild_value_do_no_harm():
    known, asked, labels, answers = halves(X.to_numpy(), y)
    units = 10.0 ** np.linspace(-9, 9, 13)
    known, asked = ((rows + 1e9) * units for rows in (known, asked))
    known[0] = 1e30
    assert ContrastiveClassifier().fit(known, labels).score(asked, answers) > 0.93


def test_a_signal_goes_through_the_given_encoder_which_is_left_untouched():
    rng = np.random.default_rng(0)
    fast = rng.integers(2, size=200)
    waves = np.sin(np.arange(64) * (0.3 + 0.5 * fast[:, None]) + rng.uniform(0, 7, (200, 1)))
    encoder = nn.Sequential(nn.Conv1d(1, 8, 9), nn.ReLU(), nn.AdaptiveAvgPool1d(1))
    before = encoder[0].weight.clone()
    known, asked, labels, answers = halves(waves[:, None], fast)
    model = ContrastiveClassifier(encoder=encoder).fit(known, labels)
    assert model.score(asked, answers) > 0.95
    assert model.transform(asked).shape == (80, 8)
    assert torch.equal(encoder[0].weight, before)
    with pytest.raises(ValueError, match=r"a row has shape \(1, 60\)"):
        model.predict(asked[..., :60])


def test_a_class_of_one_row_is_kept_and_the_callers_random_numbers_are_not_used():
    state = torch.get_rng_state()
    model = ContrastiveClassifier().fit(X, ["rare", *y[1:]])
    assert "rare" in model.classes_
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_regressor_beats_a_line_on_a_curve_in_any_units(outputs):
    rows, targets = datasets.make_friedman1(1000, noise=0.5, random_state=0)
    targets = 1e9 + 1e3 * targets if outputs == 1 else np.c_[targets, 1e-6 * rows[:, 0]]
    known, asked, values, answers = halves(rows, targets)
    model = ContrastiveRegressor().fit(known, values)
    assert model.predict(asked).shape == answers.shape
    assert model.score(asked, answers) > 0.88
    assert model.score(asked, answers) > LinearRegression().fit(known, values).score(asked, answers)


def test_prototypes_of_a_table_are_nearest_centroids_however_they_arrive():
    model = PrototypeClassifier(scale=False).fit(X[:80], y[:80]).partial_fit(X[80:], y[80:])
    reference = NearestCentroid().fit(X, y)
    np.testing.assert_allclose(model.prototypes_, reference.centroids_)
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))
    with pytest.raises(ValueError, match="cannot mix text and numbers"):
        model.partial_fit(X[:1], [7])


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_prototypes_do_not_mind_units_or_how_the_rows_arrive(distance):
    known, asked, labels, answers = halves(X.to_numpy(), y)
    for units in (1, 10.0 ** np.linspace(-6, 6, 13)):
        whole = PrototypeClassifier(distance=distance).fit(known * units, labels)
        assert whole.score(asked * units, answers) > 0.9
        pieces = PrototypeClassifier(distance=distance)
        for part in (slice(1), slice(1, 30), slice(30, None)):
            pieces.partial_fit(known[part] * units, labels[part])
        np.testing.assert_allclose(*(m.predict_proba(asked * units) for m in (pieces, whole)))


def test_scaling_costs_little_on_one_example_of_an_embedding():
    rng, scores = np.random.default_rng(0), []
    for _ in range(40):
        centres = rng.normal(size=(3, 32))
        known, asked = (np.tile(centres, (n, 1)) + rng.normal(0, 1.3, (3 * n, 32)) for n in (1, 20))
        models = (PrototypeClassifier(scale=x).fit(known, range(3)) for x in (True, False))
        scores.append([model.score(asked, [0, 1, 2] * 20) for model in models])
    scaled, raw = np.mean(scores, axis=0)
    assert scaled > raw - 0.015


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("usual", "other", "later"),
    [(0.3, 0.1 + 0.2, np.float32(0.3)), (0, 0.1 + 0.2 - 0.3, 1e-8), (0.3, np.float32(0.3), 0.3001)],
)
def test_a_column_that_is_constant_but_for_rounding_does_no_harm(kind, usual, other, later):
    known, asked, labels, answers = halves(X.to_numpy(), WINE.target)
    column = np.where(np.arange(len(known)) % 3, float(usual), float(other))
    model = kind().fit(np.c_[known, column], labels)
    wanted = 0.8 if kind is ContrastiveRegressor else 0.9
    assert model.score(np.c_[asked, np.full(len(asked), later)], answers) > wanted


def test_many_classes_of_a_few_rows():
    rows, labels = datasets.make_blobs(4000, 16, centers=1000, random_state=0)
    rows = np.c_[rows, np.random.default_rng(0).normal(size=(4000, 48))]
    known, asked, labels, answers = train_test_split(rows, labels, stratify=labels, random_state=0)
    assert ContrastiveClassifier().fit(known, labels).score(asked, answers) > 0.95


@pytest.mark.parametrize("count", [40, 500])
def test_a_line_carries_on_past_the_training_rows(count):
    rng, slopes = np.random.default_rng(0), np.array([10, -3, 5, 4, 0, 6])
    rows = rng.uniform(0, 1, (count, 6))
    model = ContrastiveRegressor().fit(rows, rows @ slopes + rng.normal(0, 0.1, count))
    far = np.array(
        [[2, 0.5, 0.5, 0.5, 0.5, 0.5], [-5, 9, 0, 0, 40, 0], [0.97, 0, 0.97, 0.97, 0.5, 0.97]]
    )
    np.testing.assert_allclose(model.predict(far), far @ slopes, atol=1.5, rtol=0.05)


def test_a_wild_training_value_does_not_flatten_the_line():
    rows = np.random.default_rng(0).uniform(0, 1, (300, 2))
    targets, rows[0] = 10 * rows[:, 0], 1e30
    assert ContrastiveRegressor().fit(rows, targets).predict([[2, 0.5]]) == pytest.approx(20, abs=1)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("column", "told"),
    [
        (np.r_[np.ones(177), np.nan], "missing .* row 177"),
        (np.r_[np.inf, np.ones(177)], "infinite .* row 0"),
        (pd.array([1, None] * 89, dtype="Int64"), "missing .* row 1"),
        (["1.5", "n/a"] * 89, "text .* 'n/a'"),
        (pd.Categorical(["red", "white"] * 89), "text .* 'red'"),
        (pd.date_range("2020-01-01", periods=178), "dates"),
    ],
)
def test_a_bad_column_is_named(kind, column, told):
    with pytest.raises(ValueError, match=f"column 'größe' .*{told}"):
        kind().fit(X.assign(größe=column), WINE.target)


@pytest.mark.parametrize("kind", ALL)
def test_a_missing_target_is_named(kind):
    with pytest.raises(ValueError, match=r"y has a missing value .* row 1"):
        kind().fit(X, [1, None] * 89)


def test_columns_in_another_order_are_refused():
    with pytest.raises(ValueError, match="same order"):
        PrototypeClassifier().fit(X, y).predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("kind", ALL)
def test_reversed_views_of_a_table_are_tables(kind):
    view = X.astype(float).iloc[::-1, ::-1]
    assert kind().fit(view, WINE.target[::-1]).score(view, WINE.target[::-1]) > 0.7


def test_a_mostly_zero_column_with_a_long_tail_is_not_erased():
    rng = np.random.default_rng(0)
    spent = rng.lognormal(4, 2.5, 1000) * (rng.random(1000) < 0.2)
    rows = np.c_[spent, rng.normal(size=(1000, 3))]
    assert ContrastiveClassifier(epochs=5).fit(rows, spent > 0).score(rows, spent > 0) > 0.93


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", "string", object])
def test_labels_come_back_as_they_went_in(dtype):
    labels = (WINE.target % 2).astype(dtype)
    classes = PrototypeClassifier().fit(X, labels).classes_.tolist()
    assert list(map(repr, classes)) == list(map(repr, sorted(set(labels.tolist()))))


def test_mixed_labels_and_ragged_rows_are_refused():
    with pytest.raises(ValueError, match="cannot mix"):
        PrototypeClassifier().fit([[0], [1]], [1, "a"])
    with pytest.raises(ValueError, match=r"row 1 has shape \(2,\)"):
        PrototypeClassifier().fit([[0], [1, 2]], [0, 1])


def test_the_regressors_probe_is_scikit_learns_ridge():
    h, y = torch.randn(40, 5).double() + 3, torch.randn(40, 2).double() + 100
    reference = Ridge(h.var(dim=0, correction=0).sum().item()).fit(h.numpy(), y.numpy())
    weights, bias = ridge(h, y)
    np.testing.assert_allclose(weights.T, reference.coef_)
    np.testing.assert_allclose(bias, reference.intercept_)
