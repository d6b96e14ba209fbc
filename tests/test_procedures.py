"""The exercises that are judged by what they do: each slip, made in the solution, is named."""

import pytest

from mllib import exercises
from mllib.exercises.checker import BLANK, SOUND
from mllib.exercises.procedures import JUDGES
from tests.test_exercises import verdict

SHUFFLED, CHOSEN = "torch.randperm(len(images))", "torch.randperm(len(present))"
OWN = "torch.randperm(len(own))"
SLIPS = [
    ("loop", "pile up", "optimiser.zero_grad()", "pass"),
    ("loop", "never move", "optimiser.step()", "pass"),
    ("loop", "never move", "loss.backward()", "loss.backward(); optimiser.zero_grad()"),
    ("loop", "one step for each", "optimiser.step()", "optimiser.step(); optimiser.step()"),
    ("loop", "same order", SHUFFLED, "torch.arange(len(images))"),
    ("loop", "misses others", SHUFFLED, "torch.randint(len(images), (len(images),))"),
    ("loop", "dropped", ".split(batch_size)", ".split(batch_size)[:-1]"),
    ("loop", "times each", "range(epochs)", "range(1)"),
    ("loop", "out of step", "labels[batch]", "labels[batch.sort().values]"),
    ("loop", "eval mode", "model.train()", "pass"),
    ("loop", "plain numbers", "loss.item()", "loss"),
    ("loop", "plain numbers", "return curve", "pass"),
    ("loop", "every step", "return curve", "return curve[-1:]"),
    ("sampler", "shape [12]", "torch.cat", "torch.stack"),
    ("sampler", "class is chosen twice", CHOSEN, "torch.randint(len(present), (9,))"),
    ("sampler", "drawn twice", OWN, "torch.randint(len(own), (9,))"),
    ("sampler", "never drawn", CHOSEN, "torch.arange(len(present))"),
    ("sampler", "same examples", OWN, "torch.arange(len(own))"),
    ("sampler", "should have 3", "(labels == c)", "(labels >= 0)"),
    ("episode", "two tensors", "drawn[:, :shots], drawn[:, shots:]", "drawn"),
    ("episode", "also in the support", "drawn[:, shots:]", "drawn[:, :queries]"),
    ("episode", "of one class", "drawn[:, shots:]", "drawn[:, shots:].flip(0)"),
    ("episode", "class is chosen twice", CHOSEN, "torch.randint(len(present), (9,))"),
    ("episode", "same examples", OWN, "torch.arange(len(own))"),
]


@pytest.mark.parametrize("name", JUDGES)
def test_the_printed_solution_passes_and_a_blank_is_no_error(name):
    assert verdict(name) == SOUND
    assert exercises.diagnose(name, lambda *_: None) == BLANK


@pytest.mark.parametrize(("name", "phrase", "right", "wrong"), SLIPS)
def test_a_slip_is_named(name, phrase, right, wrong):
    assert phrase in verdict(name, right, wrong)
