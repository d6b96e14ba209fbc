"""A mean that knows how uncertain it is."""

import math
from dataclasses import dataclass

import scipy
import torch
from torch import Tensor

Z, FEW = 1.96, 20


@dataclass(frozen=True, repr=False)
class Score:
    """A fraction with its 95% interval. It prints in per cent.

    The interval covers the luck of the test examples or episodes. From ``of_runs``, it covers the
    luck of training instead.

    Args:
        mean: The fraction.
        ci95: How far the interval reaches from the mean. Near 0 or 1 it is lopsided, and this is
            its longer side.
    """

    mean: float
    ci95: float

    @classmethod
    def of(cls, trials: Tensor, groups: Tensor | None = None) -> "Score":
        """Summarise trials: hits and misses, fractions, or differences between two models' hits.

        Hits get Wilson's interval, which stays honest near 100%, and below 20 trials Clopper and
        Pearson's exact one. Fractions get the same, for the number of hits and misses that would
        vary as they do.

        Args:
            trials: One number for each.
            groups: Equal integers for trials that are not independent of each other.
        """
        x = _numbers(trials)
        mean = x.mean().item()
        if x.min() < 0 or x.max() > 1:
            if set(x.unique().tolist()) <= {
                -1,
                0,
                1,
            }:  # add a win and a loss, in case they are rare
                x = torch.cat([x, x.new_tensor([-1, 1])])
            return cls(mean, _margin(x) + abs(x.mean().item() - mean))
        return cls(mean, _reach(mean, _as_many_hits(x, groups)))

    @classmethod
    def of_runs(cls, results: Tensor) -> "Score":
        """Summarise a few training runs, by Student's t. A single run gets an interval of NaN."""
        x = _numbers(results)
        return cls(x.mean().item(), _margin(x))

    def __float__(self) -> float:
        return self.mean

    def __repr__(self) -> str:
        return f"{100 * self.mean:.2f} ± {100 * self.ci95:.2f}%"


def _numbers(trials: Tensor) -> Tensor:
    if trials.numel() == 0:
        raise ValueError("there are no examples to score")
    return trials.detach().cpu().double().flatten()


def _margin(x: Tensor, groups: Tensor | None = None) -> float:
    """Return Student's t times the standard error of the mean."""
    errors = x - x.mean()
    if groups is not None:
        errors = groups.cpu().unique(return_inverse=True)[1].bincount(errors)
    count = len(errors)
    if count < 2:
        return math.nan
    variance = errors.square().sum().item() * count / (count - 1) / len(x) ** 2
    return float(scipy.special.stdtrit(count - 1, 0.975)) * math.sqrt(variance)


def _as_many_hits(x: Tensor, groups: Tensor | None) -> float:
    """Return how many independent hits and misses would tell us as much as ``x`` does."""
    hits = bool(((x == 0) | (x == 1)).all())
    independent = len(x) if groups is None else len(groups.unique())
    if (hits and independent == len(x)) or x.min() == x.max() or independent == 1:
        return independent
    p, margin = x.mean().item(), _margin(x, groups)
    count = p * (1 - p) * (Z / margin) ** 2 if margin else math.inf
    return min(max(count, independent), len(x) if hits else math.inf)


def _reach(p: float, n: float) -> float:
    """Return the longer side of the interval for a share ``p`` of ``n`` hits and misses."""
    if n < FEW:
        rarer = min(p, 1 - p)
        return float(scipy.special.betaincinv(n * rarer + 1, n * (1 - rarer), 0.975)) - rarer
    middle = (p + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(p * (1 - p) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return half + abs(middle - p)
