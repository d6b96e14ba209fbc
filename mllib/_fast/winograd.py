"""Stands in for a 3×3 convolution: a fifth of the multiplications (Lavin and Gray, 2016).

To convolve is to multiply polynomials, and a product of polynomials can be found from its values
at a few points. Seven outputs of a three-tap filter then cost 9 multiplications, not 21; a 7×7
tile costs 81, not 441. Three fixed matrices do the rest: B evaluates the image, G evaluates the
filter, and A turns the products back into pixels.

The result is the plain convolution's, with a rounding error of about 1 part in 100,000.
"""

import math
from functools import cache

import torch
from torch import Tensor, nn

LONGEST_TILE = 7  # longer tiles save more work, but round badly
FLOATS_AT_ONCE = 2**21


def keeps_size(conv: nn.Conv2d) -> bool:
    """Say whether this is the usual 3×3 convolution, with a border of zeros."""
    return (
        (conv.kernel_size, conv.stride, conv.dilation) == ((3, 3), (1, 1), (1, 1))
        and conv.padding in ((1, 1), "same")
        and (conv.groups, conv.padding_mode) == (1, "zeros")
    )


def fits(conv: nn.Conv2d, x: Tensor) -> bool:
    return (
        keeps_size(conv)
        and len(x) >= max(32, conv.in_channels // 2)  # or the filters cost more than they save
        and x.shape[1] == conv.in_channels >= 32
        and 3 <= x.shape[2] == x.shape[3] <= 3 * LONGEST_TILE
    )


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return ``conv2d(x, weight, bias, padding=1)`` for square images ``[batch, inputs, n, n]``."""
    A, B, G = _matrices(x.shape[2], x.dtype)
    (n, planes), points, (outputs, inputs) = A.shape, len(G), weight.shape[:2]
    rows = G.repeat_interleave(planes // points, dim=0)
    filters = torch.kron(rows, G) @ weight.permute(2, 3, 1, 0).reshape(9, -1)
    filters = filters.view(-1, inputs, outputs)

    results = []
    slices = math.ceil(len(x) / max(64, FLOATS_AT_ONCE / (planes**2 * inputs)))
    for part in x.permute(0, 2, 3, 1).chunk(slices):
        values = _both_sides(B, part.permute(1, 2, 0, 3))  # [planes, planes, images × inputs]
        products = values.view(len(filters), -1, inputs) @ filters
        pixels = _both_sides(A, products.view(planes, planes, -1))
        results.append(pixels.view(n, n, -1, outputs).permute(2, 0, 1, 3))
    y = torch.cat(results)
    return (y if bias is None else y + bias).permute(0, 3, 1, 2)


def _both_sides(M: Tensor, x: Tensor) -> Tensor:
    """Apply ``M`` ``[m, n]`` along both leading axes: ``[n, n, ...]`` to ``[m, m, rest]``."""
    m, n = M.shape
    return torch.bmm(M.expand(m, m, n), (M @ x.reshape(n, -1)).view(m, n, -1))


@cache
def _matrices(n: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Return A ``[n, planes]``, B ``[planes, n]`` and G ``[points, 3]`` for a side of n pixels.

    The side is cut into tiles, and there is one plane for each point and tile.
    """
    tiles = math.ceil(n / LONGEST_TILE)
    length = math.ceil(n / tiles)
    points = length + 2
    angles = torch.arange(points, dtype=torch.float64)[:, None] * math.pi / points

    def evaluate(terms: int) -> Tensor:  # at tan(angle), scaled so that nothing grows large
        power = torch.arange(terms)
        return angles.sin() ** power * angles.cos() ** (terms - 1 - power)

    pixels = torch.eye(tiles * length + 2, dtype=torch.float64)[:, 1 : n + 1]  # with the padding
    windows = pixels.unfold(0, points, length)  # [tiles, n, points]
    B = torch.einsum("jp,tnj->ptn", evaluate(points).inverse(), windows).flatten(0, 1)
    A = torch.einsum("pj,tnj->npt", evaluate(length), windows[:, :, 1:-1]).flatten(1)
    return A.to(dtype), B.to(dtype), evaluate(3).to(dtype)
