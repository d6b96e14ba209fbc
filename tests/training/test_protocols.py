import copy
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from mllib import data, evaluation, losses, models, runtime, training


def classifier():
    torch.manual_seed(0)
    layers = (
        nn.Flatten(),
        nn.Linear(784, 32),
        nn.BatchNorm1d(32),
        nn.Dropout(0.2),
        nn.Linear(32, 10),
    )
    return nn.Sequential(*layers)


def test_the_loop_is_plain_adam_with_cosine_decay(digits):
    train = data.ImageSet(digits[0].images.double(), digits[0].labels)
    ours = nn.Sequential(nn.Flatten(), nn.Linear(784, 10)).double()
    plain, expected = copy.deepcopy(ours), []
    history = training.train_cross_entropy(ours, train, epochs=5, batch_size=2000, lr=0.01)
    optimiser = torch.optim.Adam(plain.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 5)
    for _ in range(5):
        optimiser.zero_grad()
        (loss := F.cross_entropy(plain(train.images), train.labels)).backward()
        optimiser.step()
        schedule.step()
        expected.append(loss.item())
    assert history.loss == pytest.approx(expected)
    assert_close(ours.state_dict(), plain.state_dict())


def test_the_papers_schedule_halves_every_2000_steps():
    settings = training.Settings(lr=1, schedule="halving")
    assert [settings.rate(step, 10_000) for step in (0, 1999, 2000, 9999)] == [1, 1, 0.5, 1 / 16]


def test_a_seed_repeats_and_spares_the_callers_random_numbers(digits):
    def run(seed, **options):
        model = classifier()
        torch.seed()
        state = torch.get_rng_state()
        options |= {"epochs": 2, "augment": data.random_affine, "seed": seed}
        history = training.train_cross_entropy(model, digits[0], **options)
        assert torch.equal(torch.get_rng_state(), state)
        assert not model.training
        return history.loss

    assert run(1) == run(1, monitor=lambda _: {"x": torch.rand(())}, monitor_every=2) != run(2)


def test_the_monitor_runs_first_regularly_and_last(digits):
    def monitor(model):
        assert not model.training
        return {"accuracy": evaluation.accuracy(model, digits[1]), "z": torch.zeros(2)}

    options = {"epochs": 4, "monitor": monitor, "monitor_every": 10}
    history = training.train_cross_entropy(classifier(), digits[0], **options)
    assert history.steps == [0, 10, 20, 24]
    assert history["accuracy"][0] < 0.3 < 0.85 < history["accuracy"][-1]


def test_an_epoch_shows_each_image_once_in_even_batches_with_adjacent_views():
    train, seen = data.ImageSet(torch.rand(9, 1, 4, 4), torch.arange(9)), []

    def loss(z, labels):
        seen.append(labels.view(-1, 2))
        return z.sum()

    network = nn.Sequential(nn.Flatten(), nn.Linear(16, 2))
    training.train_embedding(
        network, train, loss, epochs=1, batch_size=4, views=2, augment=torch.sin
    )
    assert [len(batch) for batch in seen] == [3, 3, 3]
    assert sorted(torch.cat(seen).tolist()) == [[i, i] for i in range(9)]


def test_a_non_finite_loss_stops_before_the_update(digits):
    model = classifier()
    before = copy.deepcopy(list(model.parameters()))
    with pytest.raises(training.TrainingError, match="nan at step 1"):
        training.train_embedding(model, digits[0], lambda z, _: z.sqrt().mean())
    assert_close(list(model.parameters()), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs must"),
        ({"lr": -1}, "lr must"),
        ({"schedule": "linear"}, "schedule must"),
        ({"views": 2}, "without augment"),
        ({"learning_rate": 1}, "learning_rate"),
    ],
)
def test_bad_options_are_named(digits, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        training.train_cross_entropy(classifier(), digits[0], **options)


def test_progress_is_shown_unless_switched_off(digits, capsys):
    training.train_cross_entropy(classifier(), digits[0], epochs=1)
    assert "0/6" in capsys.readouterr().err
    training.train_cross_entropy(classifier(), digits[0], epochs=1, progress=False)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "loss",
    [
        losses.supcon_loss,
        losses.contrastive_loss,
        losses.triplet_loss,
        partial(losses.npair_loss, temperature=0.1),
    ],
)
def test_two_stages_learn(digits, loss):
    run = training.train_two_stage(models.MLPEncoder(), digits[0], loss, batch_size=64)
    assert evaluation.accuracy(run.classifier, digits[1]).mean > 0.93


def test_stage_two_leaves_the_encoder_untouched(digits):
    encoder = models.Conv4(width=8)
    before = copy.deepcopy(encoder.state_dict())

    def monitor(model):
        return {"accuracy": evaluation.accuracy(model, digits[1])}

    _, history = training.train_probe(encoder, digits[0], epochs=2, monitor=monitor)
    assert len(history["accuracy"]) == 3
    assert_close(encoder.state_dict(), before, rtol=0, atol=0)
    assert all(p.requires_grad and p.grad is None for p in encoder.parameters())


def test_episodes_teach_unseen_classes(glyphs):
    encoder, score = models.Conv4(width=16), partial(evaluation.few_shot_accuracy, test=glyphs[1])
    before = score(encoder).mean
    history = training.train_prototypical(encoder, glyphs[0], ways=10, queries=3, episodes=330)
    assert len(history.loss) == 330
    assert score(encoder).mean > max(before + 0.15, 0.8)


def test_a_frozen_encoder_keeps_its_running_averages(digits):
    frozen = models.Conv4(width=8).requires_grad_(False)
    before = copy.deepcopy(frozen.state_dict())
    model = nn.Sequential(frozen, nn.BatchNorm1d(8), nn.Linear(8, 10))
    training.train_cross_entropy(model, digits[0][:64], epochs=2)
    assert_close(frozen.state_dict(), before, rtol=0, atol=0)
    assert model[1].num_batches_tracked == 2


def test_a_monitor_scores_on_the_training_device(digits, monkeypatch):
    monkeypatch.setenv("MLLIB_DEVICE", "meta")  # where nothing can be computed

    def watch(model):
        return {"accuracy": evaluation.accuracy(model, digits[1])}

    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
    history = training.train_cross_entropy(model, digits[0], device="cpu", monitor=watch)
    assert history["accuracy"][-1] > 0.7
    assert runtime.pick_device().type == "meta"


def test_a_run_without_any_positive_says_so(digits):
    strangers = data.ImageSet(digits[0].images[:20], torch.arange(20))
    with pytest.warns(UserWarning, match="0 at every step"):
        training.train_embedding(models.MLPEncoder(), strangers, losses.supcon_loss, epochs=1)


def test_numpy_seeds_are_seeds(digits):
    def trained(seed):
        torch.manual_seed(0)
        few = digits[0].sample(50, seed)
        run = training.train_two_stage(models.MLPEncoder(), few, probe_epochs=1, seed=seed)
        return run.stage2.loss

    assert trained(np.int64(3)) == trained(3)


def test_smoothing_averages_stretches_of_steps():
    history = training.History([4, 2, 1, 3, 5, 5])
    assert history.smoothed(3) == ([1.5, 3.5, 5.5], [3, 2, 5])
    assert history.smoothed(100)[1] == history.loss


@pytest.mark.parametrize("build", [classifier, lambda: models.Conv4(width=10)])
def test_float64_into_a_float32_network_is_named_and_loses_nothing(build, digits):
    model, wide = build(), data.ImageSet(digits[0].images.double(), digits[0].labels)
    before = copy.deepcopy(model.state_dict())
    for use in (training.train_cross_entropy, training.train_two_stage, evaluation.accuracy):
        with pytest.raises(TypeError, match=r"inputs are torch.float64.*to\(torch.float32\)"):
            use(model, wide)
    assert_close(model.state_dict(), before, rtol=0, atol=0)
