import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from mllib import losses
from mllib._fast import when
from mllib._fast.products import inner_products
from mllib.losses.distances import from_products

LAYOUTS = [lambda x: x, lambda x: x.T.contiguous().T, lambda x: x.repeat(1, 2)[:, ::2]]
layouts, sizes = st.sampled_from(LAYOUTS), st.integers(1, 40)


def two_derivatives(function, a, b):
    a, b = a.detach().requires_grad_(), b.detach().requires_grad_()
    value = function(a, b)
    first = torch.autograd.grad(value.sin().sum(), (a, b), create_graph=True)
    return value, first, torch.autograd.grad(sum(g.cos().sum() for g in first), (a, b))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(sizes, sizes, sizes, layouts, layouts)
def test_the_wide_product_is_the_plain_one(m, n, dim, first, second):
    a, b = first(torch.randn(m, dim) / 4), second(torch.randn(n, dim) / 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(when, "LARGE_PRODUCT", 1)
        ours = two_derivatives(inner_products, a, b)
    assert_close(ours, two_derivatives(lambda a, b: a @ b.T, a, b), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("squared", [False, True])
def test_both_forms_of_the_distance_are_its_definition(squared):
    a, b = torch.randn(2, 5, 3).double(), torch.randn(2, 7, 3).double()
    exact = two_derivatives(
        lambda a, b: (a[:, :, None] - b[:, None]).norm(dim=3) ** (1 + squared), a, b
    )
    fast = losses.squared_euclidean if squared else losses.euclidean
    assert_close(two_derivatives(fast, a, b), exact)
    assert_close(two_derivatives(lambda a, b: from_products(a, b, squared), a, b), exact)
    far = 1000 + a.float()
    assert not from_products(far, far, squared).diagonal(dim1=1, dim2=2).any()


@pytest.mark.parametrize("closest", [None, 1.0, 1e-3, 0.0])
@pytest.mark.parametrize("row", [0, 7])
def test_large_distances_are_exact_whether_or_not_a_pair_is_close(closest, row):
    a, b = 1000 + torch.randn(2, 200, 128)
    if closest is not None:
        b[5] = a[row] + closest
    exact = (a.double()[:, None] - b.double()).norm(dim=2).float()
    assert_close(losses.euclidean(a, b), exact, rtol=1e-5, atol=0)
