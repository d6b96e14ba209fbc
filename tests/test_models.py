import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from benchmarks.textbook import conv4_like
from mllib import evaluation, models
from mllib.models import _winograd
from mllib.models.centring import centred


def test_the_mlp_is_784_256_256_with_unit_outputs():
    encoder = models.MLPEncoder()
    assert [tuple(p.shape) for p in encoder.parameters()][::2] == [(256, 784), (256, 256)]
    z = models.ProjectionHead()(encoder(torch.rand(5, 1, 28, 28)))
    assert_close(z.norm(dim=1), torch.ones(5))


def test_the_probe_divides_by_its_temperature():
    probe, h = models.LinearProbe(4, 3, temperature=0.25), torch.randn(2, 4)
    assert_close(probe(h), 4 * (h @ probe.weight.T + probe.bias))


@pytest.mark.parametrize(
    "shape", [(40, 1, 28, 28), (17, 3, 28, 28), (16, 1, 32, 20), (16, 1, 29, 29), (3, 1, 28, 28)]
)
@pytest.mark.parametrize("training", [True, False])
def test_conv4_equals_the_textbook_layers_in_values_gradients_and_statistics(shape, training):
    ours = models.Conv4(shape[1], width=8).double()
    for layer in ours.modules():
        if isinstance(layer, nn.BatchNorm2d):  # negative scales too, which do not commute with max
            for values in (layer.weight, layer.bias, layer.running_mean):
                nn.init.normal_(values)
    plain = conv4_like(ours)
    x = torch.rand(shape, dtype=torch.float64)
    x[..., :12, :] = 0  # blank paper makes ties in the pooling

    def outcome(model):
        z = model.train(training)(x)
        z.sin().sum().backward()
        gradients = [p.grad for p in model.parameters() if p.requires_grad]
        return z, gradients, list(model.buffers())

    assert_close(outcome(ours), outcome(plain))


def test_conv4_in_float32_on_raw_pixel_values():
    ours, x = models.Conv4(), 200 + 55 * torch.rand(64, 1, 28, 28)
    exact = copy.deepcopy(ours.first).double()(x.double())
    captured = []
    ours.rest.register_forward_pre_hook(lambda _, inputs: captured.extend(inputs))
    assert ours(x).shape == (64, 64)
    assert_close(captured[0], exact.float(), atol=1e-4, rtol=1e-4)


def test_hooks_and_image_gradients_still_work():
    encoder, seen = models.Conv4(width=4), []
    x = torch.rand(20, 1, 28, 28, requires_grad=True)
    encoder(x).square().sum().backward()
    assert x.grad.any()
    encoder.first[0].register_forward_hook(lambda *call: seen.append(call[2].shape))
    encoder(x.detach())
    assert seen == [(20, 4, 28, 28)]


@pytest.mark.parametrize("shape", [(4, 28, 28), (4, 3, 28, 28), (4, 1, 8, 8)])
def test_conv4_names_the_shape_it_wants(shape):
    with pytest.raises(ValueError, match=r"images must be \[batch, 1, height, width\]"):
        models.Conv4()(torch.rand(shape))


@pytest.mark.parametrize("side", [3, 4, 7, 8, 11, 14, 16, 21])
def test_the_fast_convolution_equals_the_plain_one(side, monkeypatch):
    monkeypatch.setattr(_winograd, "FLOATS_AT_ONCE", 1)  # several slices
    layer, x = _winograd.Conv3x3(32, 5), torch.randn(70, 32, side, side, requires_grad=True)
    assert layer._pays(x)
    outer = torch.randn(70, 5, side, side)
    exact = nn.functional.conv2d(x.double(), layer.weight.double(), padding=1).float()
    ours, theirs = (
        (y, *torch.autograd.grad(y, (x, layer.weight), outer)) for y in (layer(x), exact)
    )
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).norm() < 3e-5 * b.norm()


def test_a_wide_conv4_trains_as_the_textbook_one_does():
    ours, x = models.Conv4(width=32).double(), torch.rand(32, 1, 28, 28).double()
    plain = conv4_like(ours)
    for model in (ours, plain):
        model(x).sin().sum().backward()
    assert_close(*([p.grad for p in m.parameters() if p.requires_grad] for m in (ours, plain)))


def test_centring_undoes_place_and_size():
    grid = torch.arange(64.0)

    def blob(row, column, size):  # an oval and a dot, so that a turn or a flip would show
        y, x = (grid[:, None] - row) / size, (grid - column) / size
        return (-(y**2) - 4 * x**2).exp() + (-6 * ((y - 1) ** 2 + (x - 1) ** 2)).exp()

    first, second = centred(torch.stack([blob(20, 40, 6), blob(30, 25, 12)])[:, None])
    assert_close(first, second, atol=0.03, rtol=0)
    assert (first[0].sum(0) @ grid[:28] / first.sum()).item() == pytest.approx(13.5, abs=0.1)
    assert centred(torch.zeros(1, 1, 28, 28)).eq(0).all()


@pytest.mark.parametrize(
    "build", [lambda: models.Conv4(3, 8), lambda: models.ResNet((4, 8, 8), 6, views=3)]
)
def test_weights_come_back_whole(build, tmp_path):
    encoder = build()
    x = torch.rand(20, encoder.channels, 28, 28)
    encoder(x)  # moves BatchNorm's statistics
    models.save(encoder, tmp_path / "weights")
    state = torch.get_rng_state()
    assert_close(models.load(tmp_path / "weights")(x), encoder.eval()(x))
    assert torch.equal(torch.get_rng_state(), state)


def test_a_pickle_is_not_opened_as_weights(tmp_path):
    torch.save(models.Conv4().state_dict(), tmp_path / "weights")
    with pytest.raises(ValueError, match="does not hold weights"):
        models.load(tmp_path / "weights")


def test_the_shipped_models_are_small_and_read_unseen_glyphs(glyphs):
    assert sum(path.stat().st_size for path in models.weights.SHIPPED.iterdir()) < 6e6
    for name in models.weights.PRETRAINED:
        encoder = models.pretrained(name)
        assert not encoder.training
        assert evaluation.few_shot_accuracy(encoder, glyphs[1], episodes=20).mean > 0.9


def test_described_prototypes_rank_by_distance_and_only_among_the_allowed():
    head, h = (
        models.DescribedPrototypes(torch.rand(6, 4), dim=3, temperature=0.5),
        torch.randn(9, 3),
    )
    q = (-torch.cdist(h, head.prototypes()).square() / 0.5).softmax(dim=1)
    narrowed, allowed = head.among(torch.tensor([1, 4])), [1, 4]
    assert_close(head(h).softmax(dim=1), q)
    assert_close(narrowed(h).softmax(dim=1)[:, allowed], q[:, allowed] / q[:, allowed].sum(1, True))
    assert narrowed.phi is head.phi


def test_a_network_that_could_not_be_rebuilt_is_not_saved(tmp_path):
    network = models.Conv4()
    network.rest[0][3] = nn.Tanh()
    with pytest.raises(ValueError, match="have been changed"):
        models.save(network, tmp_path / "changed.safetensors")
    assert not list(tmp_path.iterdir())
