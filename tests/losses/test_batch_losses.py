"""The losses of the form (embeddings, labels)."""

import math
import subprocess
import sys
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from mllib import losses
from mllib._fast import when
from mllib.losses._anchors import by_class, mean_over_anchors
from tests.losses import naive
from tests.losses.routes import ROUTES, take

CASES = {
    "pair": (losses.contrastive_loss, naive.pair, {"margin": 2.0}),
    "pair-cosine": (losses.contrastive_loss, naive.pair, {"margin": 0.8, "distance": "cosine"}),
    "semihard": (losses.triplet_loss, naive.triplet, {"margin": 2.0}),
    "all": (losses.triplet_loss, naive.triplet, {"margin": 0.5, "mining": "all"}),
    "hard": (losses.triplet_loss, naive.triplet, {"margin": 0.5, "mining": "hard"}),
    "unsquared": (losses.triplet_loss, naive.triplet, {"margin": 0.7, "squared": False}),
    "npair": (losses.npair_loss, naive.npair, {"temperature": 0.7}),
    "supcon": (losses.supcon_loss, naive.supcon, {"temperature": 0.2}),
    "supcon-in": (losses.supcon_loss, naive.supcon, {"temperature": 0.2, "variant": "in"}),
}
LOSSES = {name: partial(loss, **options) for name, (loss, _, options) in CASES.items()}
every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
LABELS = torch.tensor([7, -1, 7, 3, -1, 7, 3, 9, 7, -1, 7])


def with_gradient(loss, z, *arguments):
    z = z.detach().clone().requires_grad_()
    value = loss(z, *arguments)
    (3 * value).backward()
    return value.detach(), z.grad


@pytest.fixture(params=ROUTES)
def _blocked(request, monkeypatch):
    take(request.param, monkeypatch)


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-1, 2), min_size=1, max_size=9), st.sampled_from(list(ROUTES)))
def test_values_and_gradients_match_the_naive_loops(name, labels, route):
    _, reference, options = CASES[name]
    z, y = torch.randn(len(labels), 3, dtype=torch.float64), torch.tensor(labels)
    with pytest.MonkeyPatch.context() as patch:
        take(route, patch)
        assert_close(
            with_gradient(LOSSES[name], z, y), with_gradient(partial(reference, **options), z, y)
        )


@every_loss
@pytest.mark.usefixtures("_blocked")
def test_first_and_second_derivatives(loss):
    z = torch.randn(len(LABELS), 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(loss, (z, LABELS), fast_mode=True)
    assert torch.autograd.gradgradcheck(loss, (z, LABELS), fast_mode=True)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.usefixtures("_blocked")
def test_a_margin_or_temperature_can_be_learned(name):
    loss, _, options = CASES[name]
    key = "margin" if "margin" in options else "temperature"
    z = torch.randn(len(LABELS), 3, dtype=torch.float64)
    setting = torch.tensor(options[key], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: loss(z, LABELS, **options | {key: x}), setting)


@every_loss
def test_a_large_batch_in_blocks_equals_the_plain_form(loss, monkeypatch):
    z, y = torch.randn(900, 8, dtype=torch.float64), torch.randint(20, (900,))
    blocked = with_gradient(loss, z, y)
    with torch.no_grad():
        assert_close(loss(z, y), blocked[0])
    monkeypatch.setattr(when, "own_gradients", lambda: False)
    assert_close(blocked, with_gradient(loss, z, y))


@every_loss
def test_rotating_the_space_and_renaming_the_classes_changes_nothing(loss):
    z, rotation = torch.randn(len(LABELS), 5), torch.linalg.qr(torch.randn(5, 5)).Q
    assert_close(loss(z @ rotation, 100 - 3 * LABELS), loss(z, LABELS))


def test_only_anchors_with_a_positive_count():
    z = F.normalize(torch.randn(4, 3))
    s = (z @ z.T / 0.1).fill_diagonal_(-math.inf).log_softmax(dim=1)
    assert_close(losses.supcon_loss(z, torch.tensor([0, 1, 1, 3])), -(s[1, 2] + s[2, 1]) / 2)


@pytest.mark.parametrize("name", [name for name in LOSSES if not name.startswith("pair")])
@pytest.mark.parametrize("size", [0, 1, 6])
@pytest.mark.usefixtures("_blocked")
def test_no_positive_gives_a_zero_that_supports_backward(name, size):
    value, gradient = with_gradient(LOSSES[name], torch.randn(size, 3), torch.arange(size))
    assert value == 0
    assert not gradient.any()


@pytest.mark.parametrize("name", ["semihard", "all", "hard"])
def test_no_negative_gives_no_triplet(name):
    value, gradient = with_gradient(LOSSES[name], torch.randn(5, 3), torch.zeros(5, dtype=int))
    assert value == 0
    assert not gradient.any()


def test_a_tiny_temperature_is_finite_and_exact():
    z = F.normalize(torch.randn(len(LABELS), 4).double())
    s = (z @ z.T).fill_diagonal_(-2)
    same = (LABELS[:, None] == LABELS).fill_diagonal_(False)
    gaps = ((s.amax(dim=1, keepdim=True) - s) * same).sum(dim=1) / same.sum(dim=1)
    value, gradient = with_gradient(losses.supcon_loss, z.float(), LABELS, 1e-6)
    assert value.item() == pytest.approx(gaps.nanmean().item() / 1e-6, rel=1e-5)
    assert gradient.isfinite().all()


@every_loss
@pytest.mark.parametrize("spread", [0, 1])
def test_identical_embeddings_have_finite_gradients(loss, spread):
    z = (1 + spread * torch.randn(20, 64)).repeat(2, 1)
    value, gradient = with_gradient(loss, z, torch.arange(40) % 3)
    assert value.isfinite()
    assert gradient.abs().max() < 100


def test_distances_are_exact_for_close_points_far_from_the_origin():
    z = 1000 + torch.randn(40, 128)
    assert not losses.euclidean(z, z).diagonal().any()
    assert_close(
        losses.euclidean(z, z + 0.01), (z[:, None] - (z + 0.01)).norm(dim=2), rtol=1e-4, atol=0
    )


@every_loss
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_and_autocast_give_the_float32_result(loss, half):
    z = torch.randn(len(LABELS), 16).to(half)
    expected = loss(z.float(), LABELS)
    assert_close(loss(z, LABELS), expected, rtol=0, atol=0)
    with torch.autocast("cpu", half):
        assert_close(loss(z.float(), LABELS), expected, rtol=0, atol=0)


@every_loss
def test_a_nan_is_never_hidden(loss):
    z = torch.randn(len(LABELS), 3)
    z[0, 0] = math.nan
    assert loss(z, LABELS).isnan()


@every_loss
@pytest.mark.parametrize("labels", [LABELS[:, None], LABELS[1:], LABELS.float(), LABELS.tolist()])
def test_bad_labels_are_named(loss, labels):
    with pytest.raises((ValueError, TypeError), match="labels must"):
        loss(torch.randn(len(LABELS), 3), labels)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("value", [0, -1.0, math.nan, math.inf])
def test_bad_settings_are_named(name, value):
    key = "margin" if "margin" in CASES[name][2] else "temperature"
    with pytest.raises(ValueError, match=f"{key} must be positive"):
        LOSSES[name](torch.randn(len(LABELS), 3), LABELS, **{key: value})


def test_views_are_flattened_and_no_labels_means_nt_xent():
    z, y = torch.randn(5, 3, 4).double(), torch.tensor([0, 1, 0, 2, 1])
    assert_close(losses.supcon_loss(z, y), naive.supcon(z.flatten(0, 1), y.repeat_interleave(3)))
    own = torch.arange(5).repeat_interleave(3)
    assert_close(losses.nt_xent_loss(z), naive.supcon(z.flatten(0, 1), own))
    with pytest.raises(ValueError, match="two views"):
        losses.supcon_loss(z[:, 0])


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_explicit_pairs_agree_with_all_pairs_and_refuse_numbers(distance):
    z = torch.randn(len(LABELS), 3)
    i, j = torch.combinations(torch.arange(len(z))).T
    explicit = partial(losses.contrastive_pair_loss, z[i], z[j], margin=1.5, distance=distance)
    assert_close(explicit(LABELS[i] == LABELS[j]), naive.pair(z, LABELS, 1.5, distance))
    with pytest.raises(TypeError, match="similar must hold booleans"):
        explicit((LABELS[i] == LABELS[j]).long())


@pytest.mark.usefixtures("_blocked")
@pytest.mark.parametrize("name", CASES)
def test_a_setting_made_from_the_embeddings_keeps_its_gradient_under_create_graph(name):
    loss, reference, options = CASES[name]
    key = "margin" if "margin" in options else "temperature"
    x, scale = torch.randn(len(LABELS), 3).double(), torch.tensor(0.5).double().requires_grad_()

    def slope(function, **how):
        value = function(x * scale, LABELS, **options | {key: 2 * (x * scale).std()})
        return torch.autograd.grad(value, scale, **how)

    assert_close([slope(loss), slope(loss, create_graph=True)], 2 * [slope(reference)])


@pytest.mark.parametrize("size", [9, 1100])
@pytest.mark.parametrize("frozen", [False, True])
def test_a_tensor_that_a_formula_closes_over_gets_its_gradient(size, frozen):
    z, y = torch.randn(size, 3).double().requires_grad_(not frozen), torch.arange(size) % 4
    raw = torch.tensor(0.3).double().requires_grad_()
    push = raw.exp()

    def formula(D, positive, negative, margin):
        return positive * D + push * negative * (margin - D).relu(), positive | negative

    ours = 3 * mean_over_anchors(formula, losses.euclidean, by_class(y), z, z, 2.0)
    D, same = (z[:, None] - z).norm(dim=2), y[:, None] == y
    plain = 3 * torch.where(same, D, push * (2 - D).relu()).sum() / (size * (size - 1))
    asked = [raw, push] if frozen else [raw, push, z]
    assert_close(*(torch.autograd.grad(x, asked, retain_graph=True) for x in (ours, plain)))
    assert raw.grad is None


@every_loss
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_a_dead_embedding_leaves_the_gradient_finite(loss, half):
    z = torch.randn(len(LABELS), 16).to(half)
    z[0] = 0
    assert with_gradient(loss, z, LABELS)[1].isfinite().all()


@pytest.mark.parametrize("squared", [False, True])
def test_distance_and_squared_mean_the_same_in_every_loss(squared):
    z, y = torch.tensor([[0.0], [3.0]]), torch.arange(2)
    D, how = 9.0 if squared else 3.0, {"distance": "euclidean", "squared": squared}
    assert losses.contrastive_loss(z, 0 * y, **how) == D**2 / 2
    assert losses.contrastive_pair_loss(z[:1], z[1:], torch.tensor([True]), **how) == D**2 / 2
    assert losses.prototype_logits(z, y, z, **how)[0].tolist() == [0, -D]
    for loss in (losses.prototypical_loss, losses.matching_loss):
        assert loss(z, y, z[:1], y[1:], **how).item() == pytest.approx(math.log1p(math.exp(D)))


def test_triplet_kinds_and_their_borders():
    kinds = losses.triplet_kind(torch.tensor(1.0), torch.tensor([0.5, 1, 1.25, 1.5, 2]), 0.5)
    assert kinds.tolist() == [2, 2, 1, 0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_large_batches_take_bounded_memory():
    script = """
import torch
from mllib import losses
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
z, y = torch.randn(12_000, 16, requires_grad=True), torch.arange(12_000) % 10
before = peak()
losses.triplet_loss(z[:1300], y[:1300], mining="all").backward()
losses.supcon_loss(z, y).backward()
losses.contrastive_loss(z, y).backward()
print((peak() - before) * 1024)
"""
    one_table_of_all_pairs = 12_000**2 * 4
    assert int(subprocess.check_output([sys.executable, "-c", script])) < one_table_of_all_pairs


@every_loss
@pytest.mark.cuda
def test_the_gpu_agrees_with_the_cpu(loss):
    z, y = torch.randn(5000, 8).double(), torch.randint(500, (5000,))
    assert_close(with_gradient(loss, z.cuda(), y), with_gradient(loss, z, y), check_device=False)
