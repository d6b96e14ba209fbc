"""Sentences, the answer "unknown", and weighted rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from mllib import data, models
from mllib.estimators import ContrastiveClassifier, PrototypeClassifier, weighting

X, y = make_blobs(6000, 12, centers=6, random_state=0)
FAR = X[:50] + 40


def test_a_score_is_the_distance_to_the_nearest_mean():
    model = PrototypeClassifier(scale=False).fit(X, y)
    means = np.stack([X[y == c].mean(axis=0) for c in range(6)])
    wanted = ((FAR[:, None] - means) ** 2).sum(axis=2).min(axis=1)
    np.testing.assert_allclose(model.score_samples(FAR), -wanted)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_unknown_comes_at_the_stated_rate(distance, rate):
    model = PrototypeClassifier(distance=distance, unknown_rate=rate).fit(X[:3000], y[:3000])
    assert np.mean(model.predict(X[3000:]) == -1) == pytest.approx(rate, rel=0.4)
    assert (model.predict(FAR) == -1).all()


def test_fit_measures_each_example_as_if_it_had_been_left_out():
    model = PrototypeClassifier(scale=False, unknown_rate=0.1).fit(X[:30], y[:30])
    others = (np.arange(30) != i for i in range(30))
    found = [
        -PrototypeClassifier(scale=False)
        .fit(X[:30][kept], y[:30][kept])
        .score_samples(X[:30][~kept])
        for kept in others
        if (y[:30] == y[:30][~kept]).sum() > 1
    ]
    np.testing.assert_allclose(model.familiar_, np.sort(np.ravel(found)))


def test_one_shot_needs_calibration():
    first = np.unique(y, return_index=True)[1]
    model = PrototypeClassifier(unknown_rate=0.1).fit(X[first], list("abcdef"))
    with pytest.raises(ValueError, match=r"needs 9 examples.*calibrate"):
        model.predict(X)
    answers = model.calibrate(X[100:1100]).predict(X[1100:])
    assert np.mean(answers == "unknown") == pytest.approx(0.1, abs=0.03)


def test_the_answer_for_unknown_is_never_a_class():
    model = PrototypeClassifier(unknown_rate=0.1).fit(X, y - 1)
    with pytest.raises(ValueError, match="another unknown_label"):
        model.predict(FAR)
    answers = model.set_params(unknown_label="none").predict([FAR[0], model.prototypes_[3]])
    assert answers.tolist() == ["none", 2]
    with pytest.raises(ValueError, match="between 0 and 1"):
        PrototypeClassifier(unknown_rate=5).fit(X, y)


TEXTS, NAMES = ["book a flight", "pay my bill"], ["travel", "bank"]


@pytest.mark.parametrize(
    "shape", [list, np.array, pd.Series, pd.DataFrame, lambda texts: np.array(texts)[:, None]]
)
def test_sentences_come_in_any_shape(shape):
    model = PrototypeClassifier(models.BagOfWords()).fit(shape(TEXTS), NAMES)
    model.partial_fit(shape(["play a song"]), ["music"])
    answers = pickle.loads(pickle.dumps(model)).predict(shape(["Pay the BILL", "play song"]))
    assert answers.tolist() == ["bank", "music"]


def test_what_is_no_sentence_is_named():
    model = PrototypeClassifier(models.BagOfWords()).fit(TEXTS, NAMES)
    with pytest.raises(ValueError, match="sentence 1, counted from 0, is a float"):
        model.predict(pd.Series(["hello", np.nan]))
    with pytest.raises(ValueError, match="list of one sentence or more"):
        model.predict("hello")
    with pytest.raises(ValueError, match="For sentences, name one"):
        PrototypeClassifier().fit(TEXTS, NAMES)


@pytest.mark.real_data
def test_a_sentence_encoder_routes_and_refuses(monkeypatch):
    monkeypatch.delenv("MLLIB_OFFLINE")
    train, test = (side.only(range(10), each=20) for side in data.intents())
    model = PrototypeClassifier("sentence-transformers/all-MiniLM-L6-v2", unknown_rate=0.05)
    model = pickle.loads(pickle.dumps(model.fit(train.texts, train.labels)))
    assert model.score(test.texts, test.labels) > 0.85
    assert np.mean(model.predict(test.strangers[:100]) == -1) > 0.9
    peer = model.encoder_.model.encode(test.texts, normalize_embeddings=True)
    np.testing.assert_allclose(model.transform(test.texts), peer, atol=1e-5)


def test_weights_move_the_border_as_bayes_would():
    rows = (
        np.random.default_rng(0).normal(size=(2000, 1)) + (labels := np.arange(2000) % 2)[:, None]
    )
    model = ContrastiveClassifier().fit(rows, labels, sample_weight=np.where(labels, 0.75, 0.25))
    assert model.predict_proba([[0.5]])[0, 1] == pytest.approx(0.75, abs=0.08)


def test_a_row_of_no_weight_is_not_there_at_all():
    wild, wrong = np.concatenate([X[:200], 1e6 * X[:50]]), np.concatenate([y[:200], y[:50] + 1])
    weighted = ContrastiveClassifier(epochs=5).fit(wild, wrong, 7.0 * (np.arange(250) < 200))
    plain = ContrastiveClassifier(epochs=5).fit(X[:200], y[:200])
    np.testing.assert_allclose(weighted.predict_proba(X), plain.predict_proba(X))


def test_no_row_of_a_repetitive_table_is_lost_and_no_light_class():
    codes = np.repeat([0, 1, 2], [60_000, 30_001, 2])
    rows = codes[:, None].astype(float)
    assert weighting.copies(rows, codes, np.ones(len(rows)))[1].tolist() == [60_000, 30_001, 2]
    _, each = weighting.copies(rows, codes, np.where(codes == 2, 1e-12, 0.5))
    assert (each[2], each[0] / each[1]) == (1, pytest.approx(2, rel=1e-3))


@pytest.mark.parametrize(("weights", "told"), [([1, 2], "shape"), (-1, "0 or more"), (0, "zero")])
def test_bad_weights_are_named(weights, told):
    with pytest.raises(ValueError, match=told):
        ContrastiveClassifier().fit(X, y, sample_weight=weights)
