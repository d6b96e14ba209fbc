import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mllib import models, runtime, training
from mllib.training import _cuda


class Branching(nn.Linear):
    """Its path depends on the data, so a graph could not hold it."""

    def forward(self, x):
        z = super().forward(x.flatten(1))
        return z if z.abs().max().item() < 5 else z / 2


def test_only_known_layers_without_hooks_are_replayed():
    hooked = models.Conv4()
    hooked.rest.register_forward_hook(print)
    assert _cuda.replayable(nn.Sequential(models.Conv4(), models.ProjectionHead(64)))
    assert not _cuda.replayable(hooked)
    assert not _cuda.replayable(nn.Sequential(models.MLPEncoder(), Branching(256, 2)))


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_a_t4_gets_no_bfloat16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert _cuda.has_bfloat16(torch.device("cuda")) is expected


def test_recording_leaves_no_trace_in_batchnorm(monkeypatch):
    def record(network, samples):  # stands in for CUDA's recorder, which also runs a few passes
        for _ in range(3):
            network(*samples)
        return network

    monkeypatch.setattr(torch.cuda, "make_graphed_callables", record)
    model = models.Conv4(width=4)
    plain, replay = copy.deepcopy(model), _cuda._Replay(model, bfloat16=False)
    for size in (4, 5, 4, 6):
        x = torch.rand(size, 1, 28, 28)
        for forward in (replay, plain):
            forward(x).square().sum().backward()
        assert_close([p.grad for p in model.parameters()], [p.grad for p in plain.parameters()])
    assert_close(model.state_dict(), plain.state_dict())


def test_the_device_is_the_one_asked_for_or_the_best(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.delenv("MLLIB_DEVICE", raising=False)
    assert runtime.pick_device().type == "cuda"
    monkeypatch.setenv("MLLIB_DEVICE", "cpu")
    assert (runtime.pick_device().type, runtime.pick_device("mps").type) == ("cpu", "mps")


@pytest.mark.cuda
def test_a_replayed_run_equals_an_eager_one(glyphs, monkeypatch):
    monkeypatch.setattr(_cuda, "has_bfloat16", lambda _: False)
    replayed = models.Conv4()
    eager = copy.deepcopy(replayed)
    first = training.train_prototypical(replayed, glyphs[0], episodes=5, device="cuda")
    monkeypatch.setattr(_cuda, "replayable", lambda _: False)
    second = training.train_prototypical(eager, glyphs[0], episodes=5, device="cuda")
    assert first.loss == pytest.approx(second.loss, rel=1e-3)
    assert_close(replayed.state_dict(), eager.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.cuda
@pytest.mark.parametrize("build", [models.Conv4, lambda: Branching(784, 32)])
def test_any_encoder_trains_repeatably_and_comes_home(glyphs, build):
    model = build()
    twin = copy.deepcopy(model)
    loss = training.train_prototypical(model, glyphs[0], episodes=60).loss
    assert sum(loss[-10:]) < sum(loss[:10])
    assert training.train_prototypical(twin, glyphs[0], episodes=60).loss == loss
    assert all(p.is_cpu for p in model.parameters())
