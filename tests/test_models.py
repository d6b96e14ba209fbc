import json

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

from mllib import evaluation, models
from mllib.models.centring import centred


def test_the_mlp_is_784_256_256_with_unit_outputs():
    encoder = models.MLPEncoder()
    assert [tuple(p.shape) for p in encoder.parameters()][::2] == [(256, 784), (256, 256)]
    z = models.ProjectionHead()(encoder(torch.rand(5, 1, 28, 28)))
    assert_close(z.norm(dim=1), torch.ones(5))


def test_the_probe_divides_by_its_temperature():
    probe, h = models.LinearProbe(4, 3, temperature=0.25), torch.randn(2, 4)
    assert_close(probe(h), 4 * (h @ probe.weight.T + probe.bias))


CONVOLUTIONAL = {
    "Conv4": lambda: models.Conv4(1, 8),
    "ResNet": lambda: models.ResNet((4, 8, 8), 6, 2),
}
both = pytest.mark.parametrize("build", CONVOLUTIONAL.values(), ids=CONVOLUTIONAL)


@both
def test_the_layers_are_torchs_own(build):
    leaves = [layer for layer in build().modules() if not list(layer.children())]
    assert all(type(layer).__module__.startswith("torch.nn.") for layer in leaves)


@both
@pytest.mark.parametrize("training", [False, True])
def test_the_gradient_of_an_image_agrees_with_finite_differences(build, training, glyphs):
    x = glyphs[1].images[::200][:3].double()
    x = (x + 0.05 * torch.rand_like(x) + 0.01).requires_grad_()
    assert torch.autograd.gradcheck(build().double().train(training), x, eps=1e-8, fast_mode=True)


@both
def test_export_leaves_the_batch_size_free(build):
    network, free = build().eval(), ({0: torch.export.Dim("batch", min=2)},)
    exported = torch.export.export(network, (torch.rand(40, 1, 28, 28),), dynamic_shapes=free)
    x = torch.rand(3, 1, 28, 28)
    assert_close(exported.module()(x), network(x))


def test_a_row_of_zeros_stays_finite_in_half_precision():
    x = torch.zeros(1, 4, dtype=torch.float16, requires_grad=True)
    z = models.UnitNorm()(x)
    assert not z.any()
    assert torch.autograd.grad(z.sum(), x)[0].isfinite().all()


@pytest.mark.parametrize("shape", [(4, 28, 28), (4, 3, 28, 28), (4, 1, 8, 8)])
def test_conv4_names_the_shape_it_wants(shape):
    with pytest.raises(ValueError, match=r"images must be \[batch, 1, height, width\]"):
        models.Conv4()(torch.rand(shape))


def test_centring_undoes_place_and_size():
    grid = torch.arange(64.0)

    def blob(row, column, size):  # an oval and a dot, so that a turn or a flip would show
        y, x = (grid[:, None] - row) / size, (grid - column) / size
        return (-(y**2) - 4 * x**2).exp() + (-6 * ((y - 1) ** 2 + (x - 1) ** 2)).exp()

    first, second = centred(torch.stack([blob(20, 40, 6), blob(30, 25, 12)])[:, None])
    assert_close(first, second, atol=0.03, rtol=0)
    assert (first[0].sum(0) @ grid[:28] / first.sum()).item() == pytest.approx(13.5, abs=0.1)
    assert centred(torch.zeros(1, 1, 28, 28)).eq(0).all()


SHIPPED = {
    "Conv4": (lambda: models.Conv4(3, 8), (3, 28, 28)),
    "ResNet": (lambda: models.ResNet((4, 8, 8), 6, views=3), (1, 28, 28)),
    "MLPEncoder": (lambda: models.MLPEncoder(6, 5, 4), (2, 3)),
    "ProjectionHead": (lambda: models.ProjectionHead(6, 5, 4), (6,)),
    "LinearProbe": (lambda: models.LinearProbe(6, 3, 1 / 3), (6,)),
    "UnitNorm": (models.UnitNorm, (6,)),
    "DescribedPrototypes": (
        lambda: models.DescribedPrototypes(torch.rand(5, 2), 6, 0.3).among(torch.tensor([1, 2])),
        (6,),
    ),
    "a stack": (
        lambda: nn.Sequential(
            nn.Sequential(models.Conv4(1, 8), nn.Flatten()), nn.Linear(8, 4), models.LinearProbe(4)
        ),
        (1, 28, 28),
    ),
}


def test_the_list_above_has_every_network_that_we_ship():
    kinds = {name for name in models.__all__ if isinstance(getattr(models, name), type)}
    assert kinds - {"BagOfWords", "TextEncoder"} == set(SHIPPED) - {"a stack"}  # those two follow


def test_a_bag_of_words_comes_back_whole(tmp_path):
    models.save(bag := models.BagOfWords(5, rows=30), tmp_path / "bag")
    assert_close(models.load(tmp_path / "bag")(["a red boot"]), bag(["a red boot"]))


@pytest.mark.real_data
def test_a_trained_text_encoder_comes_back_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("MLLIB_OFFLINE")
    encoder = models.TextEncoder("sentence-transformers/all-MiniLM-L6-v2", layers=1)
    encoder.words.weight.data.mul_(2)
    encoder.model.save(str(tmp_path))
    assert_close(models.TextEncoder(str(tmp_path))(["a red boot"]), encoder(["a red boot"]))


@pytest.mark.parametrize(("build", "shape"), SHIPPED.values(), ids=SHIPPED)
def test_weights_come_back_whole(build, shape, tmp_path):
    encoder, x = build(), torch.rand(20, *shape)
    encoder(x)  # moves BatchNorm's statistics
    models.save(encoder, tmp_path / "weights")
    state = torch.get_rng_state()
    assert torch.equal(models.load(tmp_path / "weights")(x), encoder.eval()(x))
    assert torch.equal(torch.get_rng_state(), state)


def test_damage_anywhere_in_a_file_of_weights_is_noticed(tmp_path):
    network, path = models.LinearProbe(3, 2, 0.5), tmp_path / "weights"
    models.save(network, path)
    content = path.read_bytes()
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 3]) + content[place + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not an mllib|upgrade"):
            models.load(path)


def test_version_1_weights_have_no_checksum_and_open(tmp_path):
    network = models.Conv4(width=4).eval()
    header = {"format": "near-and-far weights", "version": "1", "architecture": "Conv4"}
    header["arguments"] = json.dumps({"channels": 1, "width": 4})
    safetensors.torch.save_file(network.state_dict(), tmp_path / "weights", header)
    assert_close(models.load(tmp_path / "weights").state_dict(), network.state_dict())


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


@pytest.mark.parametrize("name", models.weights.PRETRAINED)
@pytest.mark.parametrize(
    "change",
    [
        lambda x: 1 - x,
        lambda x: 255 * x,
        lambda x: x / 255,
        lambda x: 2 * x - 1,
        lambda x: 0.7 - x / 2,
    ],
    ids=["black on white", "bytes", "divided twice", "standardised", "on grey"],
)
def test_a_shipped_reader_refuses_what_is_not_its_ink_until_it_is_trained(name, change, glyphs):
    encoder, images = models.pretrained(name), change(glyphs[1].images[:4])
    with pytest.raises(ValueError, match="takes ink at 1 on paper at 0"):
        evaluation.embed(encoder, images)
    encoder.train()(images)
    assert len(evaluation.embed(encoder, images)) == 4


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
