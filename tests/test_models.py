import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from benchmarks.textbook import conv4_like
from mllib import models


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
