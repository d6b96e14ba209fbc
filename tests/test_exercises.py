"""Each printed solution passes, and each slip, made in that solution, is called by its name."""

import pytest
import torch

from mllib import exercises, losses
from mllib.exercises.checker import BLANK, CORRECT
from tests.chapters.reading import CHAPTERS, read, solutions

SOLUTIONS = {name: code for path in CHAPTERS for name, code in solutions(read(path)).items()}
UNUSED, TIMES = (
    ("is not used", " / temperature", ""),
    ("multiplies", "/ temperature", "* temperature"),
)
TWICE = (
    "twice",
    "F.cross_entropy(cosines / temperature",
    "F.cross_entropy((cosines / temperature).softmax(1)",
)
OWN_TERM = "logits.masked_fill(itself, -torch.inf)"

# Each row: a phrase of the verdict, then pairs of (text in the solution, what replaces it).
SLIPS = {
    "arcface": [
        ("margin is missing", " + margin * own", ""),
        ("taken off the angle", "+ margin", "- margin"),
        ("CosFace", "(theta + margin * own).cos()", "(cosines - margin * own)"),
        ("every class gets", "margin * own", "margin"),
        ("scale divides", "scale * (", "1 / scale * ("),
        ("Clamp first", ".clamp(-1 + 1e-6, 1 - 1e-6)", ""),
    ],
    "info-nce": [
        UNUSED,
        TIMES,
        ("only one direction", "logits.T", "logits"),
        ("only the second", "(logits, answers)", "(logits.T, answers)"),
        ("added, not averaged", ") / 2", ")"),
        (
            "not normalised",
            "F.normalize(first, dim=1) @ F.normalize(second, dim=1)",
            "first @ second",
        ),
    ],
    "cross-entropy": [
        UNUSED,
        TIMES,
        ("twice", "logits / temperature", "(logits / temperature).softmax(1)"),
        ("down the batch", "s.logsumexp(dim=1)", "s.logsumexp(dim=0)[labels]"),
        ("logarithm is missing", "(s.logsumexp(dim=1) - right)", "-(right.exp() / s.exp().sum(1))"),
        ("base 2", "(s.logsumexp(dim=1) - right)", "-(right.exp() / s.exp().sum(1)).log2()"),
        ("overflows", "s.logsumexp(dim=1)", "s.exp().sum(1).log()"),
        (
            "rounds to 0",
            "(s.logsumexp(dim=1) - right)",
            "-s.softmax(1)[range(len(s)), labels].log()",
        ),
        ("every label", "s[torch.arange(len(s), device=s.device), labels]", "s[:, labels]"),
        ("sum in place of a mean", ".mean()", ".sum()"),
        ("sign is flipped", "return (", "return -("),
        ("return one number", ".mean()", ""),
        ("return a tensor", ".mean()", ".mean().item()"),
        ("the gradient is not", "- right)", "- right.detach())"),
        ("it should be", ".mean()", ".mean() + 0.1"),
    ],
    "pair": [
        ("swapped", "==", "!="),
        ("max(0, ·) is missing", ".clamp(min=0)", ""),
        ("hinge is not squared", ".clamp(min=0) ** 2", ".clamp(min=0)"),
        ("compared with D²", "margin - D", "margin - D**2"),
        (
            "paired with itself",
            "torch.triu_indices(len(z), len(z), offset=1, device=z.device)",
            "torch.ones(len(z), len(z)).nonzero().T",
        ),
        ("½ is missing", "0.5 * ", ""),
        ("identical points", ".norm(dim=1)", ".square().sum(1).sqrt()"),
        (
            "gradient is NaN",
            "(z[i] - z[j]).norm(dim=1)",
            "(z[:, None] - z).square().sum(2).sqrt()[i, j]",
        ),
    ],
    "triplet": [
        ("not squared", ".square().sum(dim=2)", ".norm(dim=2)"),
        ("nearest positive", "(~same, 0).amax", "(~same | (D2 == 0), 1e9).amin"),
        ("farthest negative", "torch.inf).amin", "0).amax"),
        ("classmates count as negatives", "torch.inf", "0"),
        ("max(0, ·) is missing", ".clamp(min=0)", ""),
        ("margin is missing", " + margin", ""),
        ("as they come", "z[:, None] - z", "F.normalize(z)[:, None] - F.normalize(z)"),
        ("no positive must be left out", "[same.sum(dim=1) > 1]", ""),
    ],
    "supcon": [
        UNUSED,
        TIMES,
        ("the anchor is in its own denominator", OWN_TERM, "logits"),
        ("counts as its own positive", " & ~itself", ""),
        ("own positive, and in its own", OWN_TERM, "logits", " & ~itself", ""),
        ("not normalised", "F.normalize(z, dim=1)", "z"),
        ("summed, not averaged", " / count[count > 0]", ""),
        ("within each anchor", "/ count[count > 0]).mean()", "/ count.sum()).sum()"),
        ("leaves out the positives", "masked_fill(itself", "masked_fill(labels[:, None] == labels"),
        ("L_in", "(log_q * positive)", "(log_q.exp() * positive)", "]).mean()", "]).log().mean()"),
        ("no positive must be left out", "[count > 0]", ""),
        ("overflows", ".logsumexp(dim=1, keepdim=True)", ".exp().sum(1, keepdim=True).log()"),
        ("NaN or infinite", "log_q = logits -", f"log_q = {OWN_TERM} -"),
    ],
    "cosine-softmax": [
        UNUSED,
        TIMES,
        TWICE,
        ("directions are not normalised", "F.normalize(directions, dim=1)", "directions"),
        ("embeddings are not normalised", "F.normalize(h, dim=1)", "h"),
    ],
    "prototypical": [
        ("not squared", ".square().sum(dim=2)", ".norm(dim=2)"),
        ("not their negatives", "-D2", "D2"),
        ("sums, not means", " / member.sum(dim=1, keepdim=True)", ""),
        ("twice", "-D2", "(-D2).softmax(1)"),
        ("averaged over the dimensions", ".sum(dim=2)", ".mean(dim=2)"),
    ],
    "cosine-prototypes": [
        UNUSED,
        TIMES,
        ("prototypes are not normalised", "F.normalize(mu, dim=1)", "mu"),
        (
            "before averaging",
            ".prototypes(support",
            ".prototypes(F.normalize(support)",
            "F.normalize(mu, dim=1)",
            "mu",
        ),
        ("as well as after", ".prototypes(support", ".prototypes(F.normalize(support)"),
        ("not similarities", "cosines / temperature", "(1 - cosines) / temperature"),
        ("queries are not normalised", "F.normalize(query, dim=1)", "query"),
    ],
    "gaussian": [
        ("log-determinant is missing", " - 0.5 * query.shape[1] * variance.log()", ""),
        ("lacks its factor d", " * query.shape[1]", ""),
        (
            "correction=0",
            "losses.prototypes(squares, support_labels)",
            "torch.stack([support[support_labels == c].var(0) for c in support_labels.unique()])",
        ),
        ("not halved", "(2 * variance)", "variance"),
        ("summed over the dimensions", ".mean(dim=1)", ".sum(dim=1)"),
    ],
    "rank": [
        UNUSED,
        TIMES,
        ("closer targets", ">=", "<="),
        ("in its own crowd", " & other[:, None, :]", ""),
        ("are squared", ".norm(dim=2)", ".square().sum(dim=2)"),
        ("crowd is empty", ">=", ">"),
        ("i = j", "[other].mean()", ".mean()"),
    ],
}


def answer(name, *edits):
    source = SOLUTIONS[name]
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    defined = {}
    exec(source, {"torch": torch, "F": torch.nn.functional, "losses": losses}, defined)
    (function,) = defined.values()
    return function


def verdict(name, *edits):
    return exercises.diagnose(name, answer(name, *edits))


@pytest.mark.parametrize("name", exercises.EXERCISES)
def test_the_printed_solution_passes(name):
    assert verdict(name) == CORRECT


@pytest.mark.parametrize("name", exercises.EXERCISES)
def test_every_slip_is_recognised(name):
    heard = set()
    for phrase, *edits in SLIPS[name]:
        said = verdict(name, *edits)
        assert phrase in said
        heard.add(said)
    exercise = exercises.EXERCISES[name]
    for slip in [*exercise.slips, *exercise.edges]:
        assert any(slip in said for said in heard), f"no test makes the slip: {slip}"


def test_check_prints_the_verdict_and_a_blank_is_no_error(capsys):
    assert exercises.check("pair", losses.contrastive_loss)
    assert not exercises.check("pair", lambda *_: None)
    assert capsys.readouterr().out.splitlines() == [CORRECT, BLANK]


def test_an_answer_may_work_in_place():
    assert verdict("cross-entropy", "logits / temperature", "logits.div_(temperature)") == CORRECT


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("supcon", (", device=z.device", "")),
        ("rank", (", device=y.device", "")),
        ("pair", ("(margin - D).clamp(min=0)", "torch.max(margin - D, torch.zeros(len(D)))")),
        ("pair", ("labels[i] == labels[j]", "torch.tensor((labels[i] == labels[j]).numpy())")),
        ("triplet", ("== labels", "== labels.type(torch.LongTensor)")),
        (
            "cross-entropy",
            (
                "s[torch.arange(len(s), device=s.device), labels]",
                "(torch.eye(6)[labels] * s).sum(1)",
            ),
        ),
    ],
)
def test_an_answer_that_needs_the_cpu_is_told_so(name, edits):
    assert "would fail on a GPU" in verdict(name, *edits)


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("cross-entropy", (", device=s.device", "")),
        ("pair", (", device=z.device", "")),
        ("pair", ("(margin - D).clamp(min=0)", "torch.max(margin - D, torch.tensor(0.0))")),
        ("supcon", (", device=z.device)", ").to(z.device)")),
        (
            "supcon",
            (
                "torch.eye(len(z), dtype=torch.bool, device=z.device)",
                "torch.eye(len(z)).type_as(z) > 0",
            ),
        ),
    ],
)
def test_what_a_gpu_allows_is_allowed(name, edits):
    assert verdict(name, *edits) == CORRECT


@pytest.mark.parametrize("exercise", exercises.EXERCISES.values(), ids=exercises.EXERCISES)
def test_no_axis_can_pass_for_another(exercise):
    for case in exercise.cases:
        first, labels, *rest = case
        queries = [len(rest[0])] if len(rest) > 1 and torch.is_tensor(rest[1]) else []
        sizes = [*first.shape, *queries]
        sizes += [] if exercise is exercises.EXERCISES["rank"] else [len(labels.unique())]
        assert len(set(sizes)) == len(sizes)
