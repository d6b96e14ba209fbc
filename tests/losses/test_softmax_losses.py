"""Cross-entropy and the two few-shot losses."""

import pytest
import torch
import torch.nn.functional as F
from scipy import stats
from torch.testing import assert_close

from mllib import losses
from tests.losses import naive

LABELS, ANSWERS = torch.tensor([40, -2, 7, 40, 7, 40]), torch.tensor([7, 40, -2, 7])
both = pytest.mark.parametrize("loss", [losses.prototypical_loss, losses.matching_loss])


def test_entropy_and_divergence_match_scipy_with_zeros():
    p, q = (
        torch.tensor([[0.5, 0.5, 0], [0.1, 0.2, 0.7]]),
        torch.tensor([[0.9, 0.1, 0], [0.3, 0.3, 0.4]]),
    )
    assert losses.entropy(p).tolist() == pytest.approx(stats.entropy(p, axis=1))
    assert losses.kl_divergence(p, q).tolist() == pytest.approx(stats.entropy(p, q, axis=1))
    assert losses.cross_entropy(p[1], q[0]) == torch.inf


def test_cross_entropy_loss_matches_torch_on_huge_logits():
    logits, labels = 500 * torch.randn(9, 4), torch.randint(4, (9,))
    assert_close(
        losses.cross_entropy_loss(logits, labels, 0.5), F.cross_entropy(2 * logits, labels)
    )
    with pytest.raises(ValueError, match="labels must run from 0 to 3"):
        losses.cross_entropy_loss(logits, labels + 4)


@pytest.mark.parametrize("name", ["prototypical", "matching"])
@pytest.mark.parametrize(("distance", "temperature"), [("euclidean", 1.0), ("cosine", 0.05)])
def test_any_labels_in_any_order_match_the_naive_loops(name, distance, temperature):
    support, query = (torch.randn(n, 3, dtype=torch.float64, requires_grad=True) for n in (6, 4))
    arguments = support, LABELS, query, ANSWERS, distance, temperature
    loss = getattr(losses, f"{name}_loss")
    assert_close(loss(*arguments), getattr(naive, name)(*arguments))
    assert torch.autograd.gradcheck(loss, arguments)


@both
def test_half_precision_and_a_query_on_its_prototype(loss):
    support = torch.randn(6, 8).half().requires_grad_()
    value = loss(support, LABELS, support, LABELS)
    assert_close(value, loss(support.float(), LABELS, support.float(), LABELS))
    assert torch.autograd.grad(value, support)[0].isfinite().all()


@both
def test_bad_episodes_are_named(loss):
    support, query = torch.randn(6, 3), torch.randn(4, 3)
    for arguments, message in [
        ((support, LABELS, query, ANSWERS + 1), "support_labels lacks"),
        ((support, LABELS[:, None], query, ANSWERS), "support_labels must"),
        ((support, LABELS, query, ANSWERS[1:]), "query_labels must"),
        ((support, LABELS, query[:, :2], ANSWERS), "query must"),
        ((support[:0], LABELS[:0], query, ANSWERS), "not empty"),
        ((support, LABELS, query, ANSWERS, "manhattan"), "distance must"),
        ((support, LABELS, query, ANSWERS, "cosine", 0), "temperature must"),
    ]:
        with pytest.raises(ValueError, match=message):
            loss(*arguments)


def test_a_batch_of_episodes_equals_one_at_a_time():
    support, query = torch.randn(3, 6, 5), torch.randn(3, 4, 5)
    singly = [losses.prototype_logits(s, LABELS, q) for s, q in zip(support, query, strict=True)]
    assert_close(losses.prototype_logits(support, LABELS, query), torch.stack(singly))


def test_matching_keeps_a_far_off_class_finite():
    support, labels = torch.tensor([[0.0], [100.0]]), torch.arange(2)
    assert losses.matching_loss(support, labels, support[:1], labels[1:], "euclidean") == 10_000
