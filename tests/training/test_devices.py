"""Device handling: on a pretend GPU everywhere, and on a real one where there is one."""

import copy
from contextlib import nullcontext
from functools import partial

import pytest
import torch
from sklearn.datasets import load_wine
from torch import nn
from torch.testing import assert_close
from torch.utils.data import DataLoader

from mllib import data, evaluation, losses, models, runtime, training
from mllib.estimators import ContrastiveClassifier, ContrastiveRegressor, PrototypeClassifier
from tests import pretend
from tests.losses.routes import ROUTES, take
from tests.losses.test_tracing import batch, every_loss, outcome
from tests.training.helpers import LearnedTemperature, Pairs


@pytest.fixture(params=["pretend", pytest.param("real", marks=pytest.mark.cuda)])
def gpu(request):
    return pretend.gpu if request.param == "pretend" else nullcontext


def test_the_pretend_device_is_as_strict_as_a_real_one(gpu):
    with gpu():
        x = torch.ones(3, device="cuda")
        assert (x.device.type, (2 * x)[[0]].is_cuda, x.cpu().is_cpu) == ("cuda", True, True)
        for slip in (x.numpy, lambda: x + torch.ones(3), lambda: torch.ones(3)[x.long()]):
            with pytest.raises((TypeError, RuntimeError)):
                slip()
        with pytest.raises(RuntimeError):
            nn.Linear(3, 1)(x)
        assert nn.Linear(3, 1).to("cuda")(x).is_cuda


def test_the_device_is_the_one_asked_for_or_the_best(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.delenv("MLLIB_DEVICE", raising=False)
    assert runtime.pick_device().type == "cuda"
    monkeypatch.setenv("MLLIB_DEVICE", "cpu")
    assert (runtime.pick_device().type, runtime.pick_device("cuda:1").index) == ("cpu", 1)


def test_apples_gpu_is_used_only_when_asked_for_and_sound(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.delenv("MLLIB_DEVICE", raising=False)
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.14.0"))
    assert (runtime.pick_device().type, runtime.pick_device("mps").type) == ("cpu", "mps")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
    with pytest.raises(ValueError, match="Use the CPU"):
        runtime.pick_device("mps")


@every_loss
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("labels_on", ["cpu", "cuda"])
def test_a_loss_agrees_with_the_cpu(loss, route, labels_on, gpu, monkeypatch):
    take(route, monkeypatch)
    monkeypatch.setattr("mllib._fast.blocks.ACCELERATOR_PAIRS", 9 if route == "both" else 2**24)
    z, y, setting = batch(12)
    with gpu():
        found = outcome(loss, z.to("cuda"), y.to(labels_on), setting.to("cuda"))
    assert_close(found, outcome(loss, z, y, setting), check_device=False)


PROTOCOLS = {
    "batches": partial(training.train_embedding, loss=losses.triplet_loss, epochs=2, balanced=True),
    "views": partial(
        training.train_cross_entropy,
        epochs=1,
        views=2,
        augment=partial(data.random_affine, warp=0.1),
    ),
    "two stages": partial(training.train_two_stage, epochs=1, probe_epochs=1),
    "probe": partial(training.train_probe, epochs=2),
    "episodes": partial(training.train_prototypical, ways=3, queries=1, episodes=3),
}


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@pytest.mark.parametrize("form", [lambda x: x, lambda x: DataLoader(Pairs(x), 32, shuffle=True)])
def test_a_protocol_trains_there_resumes_here_and_comes_home(protocol, form, gpu, digits, tmp_path):
    train, model = form(digits[0][:64]), models.ResNet((4, 4, 4), 10)
    twin, devices = copy.deepcopy(model), set()

    def monitor(model):
        devices.update(weight.device.type for weight in model.parameters())
        model(digits[1].images[:2].to(runtime.pick_device()))
        return {"accuracy": evaluation.knn_accuracy(model, train, digits[1][:20])}

    options = {"monitor": monitor, "keep_best": "accuracy", "checkpoint": tmp_path / "run"}
    with gpu():
        protocol(model, train, **options)
        assert all(x.is_cpu for x in model.state_dict().values())
    assert devices == {"cuda"}
    protocol(twin, train, **options, device="cpu")
    assert_close(twin.state_dict(), model.state_dict())


def test_a_loss_and_a_used_optimiser_go_with_the_model(gpu, digits):
    model, loss = models.MLPEncoder(), LearnedTemperature()
    optimiser = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    options = {"epochs": 1, "optimiser": optimiser}
    training.train_embedding(model, digits[0], loss, device="cpu", **options)
    before = loss.log_tau.item()
    with gpu():
        training.train_embedding(model, digits[0], loss, **options)
        assert loss.log_tau.is_cpu
        z = model(digits[0].images[:20])
        training.train_step(nn.Identity(), loss, optimiser, z, digits[0].labels[:20])
    assert loss.log_tau.item() != before


def test_scores_agree_with_the_cpu(gpu, glyphs):
    model, test = models.pretrained("omniglot-conv4"), glyphs[1][:200]
    scores = (
        lambda x: evaluation.few_shot_accuracy(model, x, episodes=20),
        lambda x: evaluation.recall_at_k(model, x),
        lambda x: evaluation.knn_accuracy(model, x[::2], x[1::2]),
    )
    with gpu():
        there = data.ImageSet(test.images.to("cuda"), test.labels.to("cuda"))
        found = [score(x).mean for x in (test, there) for score in scores]
    assert found == pytest.approx(2 * [score(test).mean for score in scores], abs=0.02)


def test_the_estimators_train_there(gpu):
    X, y = load_wine(return_X_y=True)
    quick = ContrastiveClassifier(epochs=20), ContrastiveRegressor(epochs=20)
    with gpu():
        assert all(model.fit(X, y).score(X, y) > 0.7 for model in quick)
        assert PrototypeClassifier(nn.Linear(13, 4)).fit(X, y).predict(X).shape == y.shape


@pytest.mark.cuda
def test_a_seed_fixes_a_run_on_a_real_gpu(glyphs):
    model = nn.Sequential(models.Conv4(), nn.Dropout(0.1))
    twin = copy.deepcopy(model)
    loss = training.train_prototypical(model, glyphs[0], episodes=60).loss
    assert sum(loss[-10:]) < sum(loss[:10])
    assert training.train_prototypical(twin, glyphs[0], episodes=60).loss == loss
