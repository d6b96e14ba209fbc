"""Each loss as its paper writes it: plain loops, meant for float64, sharing no code with mllib."""

from itertools import combinations, permutations

import torch


def mean(terms, z):
    return torch.stack(terms).mean() if terms else 0 * z.sum()


def cosine(a, b):
    return a @ b / (a.norm() * b.norm())


def pair(z, y, margin=1.0, distance="euclidean"):
    terms = []
    for i, j in combinations(range(len(z)), 2):
        D = (z[i] - z[j]).norm() if distance == "euclidean" else 1 - cosine(z[i], z[j])
        terms.append(D**2 / 2 if y[i] == y[j] else (margin - D).clamp(min=0) ** 2 / 2)
    return mean(terms, z)


def triplet(z, y, margin=0.2, mining="semihard", squared=True):
    D = {(i, j): (z[i] - z[j]).norm() ** (1 + squared) for i, j in permutations(range(len(z)), 2)}
    terms = []
    for a in range(len(z)):
        near = [D[a, p] for p in range(len(z)) if p != a and y[p] == y[a]]
        far = [D[a, n] for n in range(len(z)) if y[n] != y[a]]
        if mining == "hard" and near and far:
            near, far = [max(near)], [min(far)]
        terms += [
            (p - n + margin).clamp(min=0)
            for p in near
            for n in far
            if mining != "semihard" or p < n < p + margin
        ]
    return mean(terms, z)


def npair(z, y, temperature=1.0):
    pairs = []
    for label in set(y.tolist()):
        members = [i for i in range(len(z)) if y[i] == label]
        pairs += zip(members[::2], members[1::2], strict=False)
    terms = []
    for a, p in pairs:
        gaps = [(z[a] @ z[n] - z[a] @ z[p]) / temperature for _, n in pairs if y[n] != y[a]]
        terms.append((1 + 0 * z.sum() + sum(gap.exp() for gap in gaps)).log())
    return mean(terms, z)


def supcon(z, y, temperature=0.1, variant="out"):
    terms = []
    for i in range(len(z)):
        weights = {k: (cosine(z[i], z[k]) / temperature).exp() for k in range(len(z)) if k != i}
        shares = [weights[k] / sum(weights.values()) for k in weights if y[k] == y[i]]
        if shares:
            shares = torch.stack(shares)
            terms.append(-shares.log().mean() if variant == "out" else -shares.mean().log())
    return mean(terms, z)


def _weight(a, b, distance, temperature):
    logit = -(a - b).square().sum() if distance == "euclidean" else cosine(a, b)
    return (logit / temperature).exp()


def prototypical(support, labels, query, answers, distance="euclidean", temperature=1.0):
    centres = {c: support[labels == c].mean(dim=0) for c in set(labels.tolist())}
    terms = []
    for z, answer in zip(query, answers.tolist(), strict=True):
        weights = {c: _weight(z, centre, distance, temperature) for c, centre in centres.items()}
        terms.append(-(weights[answer] / sum(weights.values())).log())
    return mean(terms, query)


def matching(support, labels, query, answers, distance="cosine", temperature=1.0):
    terms = []
    for z, answer in zip(query, answers, strict=True):
        weights = torch.stack([_weight(z, example, distance, temperature) for example in support])
        terms.append(-(weights[labels == answer].sum() / weights.sum()).log())
    return mean(terms, query)
