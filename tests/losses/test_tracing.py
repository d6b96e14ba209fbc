"""Every loss under torch.func, torch.export and torch.compile, with its setting as an input."""

from functools import partial

import pytest
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from mllib import losses
from mllib._fast import when


def episode(loss, **options):
    return lambda z, y, tau: loss(z, y, z.sin(), y.flip(0), temperature=tau, **options)


LOSSES = {
    "cross-entropy": losses.cross_entropy_loss,
    "pair": losses.contrastive_loss,
    "pair-cosine": partial(losses.contrastive_loss, distance="cosine"),
    "given pairs": lambda z, y, m: losses.contrastive_pair_loss(z, z.flip(0), y == y.flip(0), m),
    **{how: partial(losses.triplet_loss, mining=how) for how in ("all", "semihard", "hard")},
    "npair": losses.npair_loss,
    "supcon": losses.supcon_loss,
    "supcon-in": partial(losses.supcon_loss, variant="in"),
    "nt-xent": lambda z, y, tau: losses.nt_xent_loss(z.unflatten(1, (2, 2)), tau),
    "rank": losses.rank_n_contrast_loss,
    "prototypical": episode(losses.prototypical_loss),
    "prototypical-cosine": episode(losses.prototypical_loss, distance="cosine"),
    "matching": episode(losses.matching_loss),
}
every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


def batch(size=20, classes=4, setting=0.7):
    z = torch.randn(size, 4, dtype=torch.float64)
    return z, torch.randint(classes, (size,)), torch.tensor(setting, dtype=torch.float64)


def outcome(loss, z, y, setting):
    z, setting = z.clone().requires_grad_(), setting.clone().requires_grad_()
    value = loss(z, y, setting)
    return torch.autograd.grad(value, (z, setting)), value.detach()


class Wrapped(nn.Module):
    def __init__(self, loss):
        super().__init__()
        self.loss = loss

    def forward(self, z, y, setting):
        return self.loss(z, y, setting)


@every_loss
@pytest.mark.parametrize("cube", [320, 0], ids=["listed", "sorted"])
def test_vmap_and_grad_over_embeddings_labels_and_setting(loss, cube, monkeypatch):
    monkeypatch.setattr(when, "LARGE_CUBE", cube)
    batches = batch(), batch(classes=2, setting=1.5)
    stacked = (torch.stack(parts) for parts in zip(*batches, strict=True))
    (to_z, to_setting), value = torch.func.vmap(torch.func.grad_and_value(loss, (0, 2)))(*stacked)
    for i, one in enumerate(batches):
        assert_close(((to_z[i], to_setting[i]), value[i]), outcome(loss, *one))


@every_loss
def test_grad_of_a_batch_that_would_go_in_blocks(loss):
    given = batch(800)
    assert_close(torch.func.grad_and_value(loss, (0, 2))(*given), outcome(loss, *given))


@every_loss
def test_forward_mode_and_the_hessian(loss):
    z, y, setting = batch(8)
    of_z = lambda x: loss(x, y, setting)  # noqa: E731
    assert_close(torch.func.jacfwd(of_z)(z), outcome(loss, z, y, setting)[0][0])
    assert_close(torch.func.hessian(of_z)(z), torch.autograd.functional.hessian(of_z, z))


@every_loss
@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_loss_takes_other_sizes_labels_and_settings(loss, strict):
    rows = {0: torch.export.Dim("batch", min=4, max=4096)}
    free = {"dynamic_shapes": (rows, rows, None), "strict": strict}
    graph = torch.export.export(Wrapped(loss), batch(400), **free)
    other = batch(30, classes=3, setting=1.2)
    assert_close(outcome(graph.module(), *other), outcome(loss, *other))
    assert graph.module()(*batch(30, setting=-1.0)).isnan()


@every_loss
def test_a_compiled_loss_is_one_graph(loss):
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for given in (batch(), batch(classes=2, setting=1.5)):
        assert_close(outcome(compiled, *given), outcome(loss, *given))


@every_loss
def test_a_traced_gradient_holds_no_label_or_setting(loss):
    graph = make_fx(lambda z, y, setting: torch.func.grad(loss)(z, y, setting))(*batch())
    other = batch(classes=2, setting=1.5)
    assert_close(graph(*other), outcome(loss, *other)[0][0])


@pytest.mark.parametrize("loss", [losses.prototypical_loss, losses.matching_loss])
def test_a_traced_query_of_no_class_gives_nan(loss):
    z, y, _ = batch()
    assert torch.func.grad_and_value(loss)(z, y, z, y + 1)[1].isnan()
