from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mllib import data, losses, models, training


def encoder(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 16), nn.BatchNorm1d(16), nn.Dropout(0.1))


def interrupt_at(call):
    calls = iter(range(1, 1000))

    def monitor(model):
        if next(calls) == call:
            raise KeyboardInterrupt
        return {"size": np.float64(next(model.parameters()).sum())}

    return monitor


@pytest.mark.parametrize("protocol", ["batches", "episodes", "two stages"])
def test_a_resumed_run_equals_an_unbroken_one(digits, tmp_path, protocol):
    train = {
        "batches": partial(training.train_embedding, loss=losses.supcon_loss, epochs=4),
        "episodes": partial(training.train_prototypical, ways=3, episodes=230),
        "two stages": partial(training.train_two_stage, epochs=4, probe_epochs=1),
    }[protocol]
    train = partial(train, train=digits[0], augment=data.random_affine, lr=np.float64(0.01))
    whole, resumed, path = encoder(), encoder(seed=1), tmp_path / "new folder" / "run.pt"
    expected = train(whole, monitor=interrupt_at(None))
    with pytest.raises(KeyboardInterrupt):
        train(encoder(), checkpoint=path, monitor=interrupt_at(3))
    result = train(resumed, checkpoint=path, monitor=interrupt_at(None))
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    if protocol == "two stages":
        result, expected = result[2:], expected[2:]
    assert result == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lr": 0.1}, "lr was"),
        ({"epochs": 2}, "steps was"),
        ({"seed": 1}, "seed was"),
        ({"loss": lambda z, y: losses.contrastive_loss(z, y, margin=0.5)}, "the loss"),
        ({"augment": data.random_affine}, "augmentation"),
        ({"train": lambda s: replace(s, images=s.images.flip(3))}, "images' signature"),
        ({"train": lambda s: replace(s, labels=s.labels.roll(1))}, "labels' digest"),
        ({"network": models.MLPEncoder(dim=16)}, "model was"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(digits, tmp_path, change, message):
    path = tmp_path / "run.pt"
    options = {"network": encoder(), "train": digits[0], "loss": losses.contrastive_loss}
    options |= {"epochs": 1, "checkpoint": path}
    training.train_embedding(**options)
    saved = path.read_bytes()
    if "train" in change:
        change = {"train": change["train"](digits[0])}
    with pytest.raises(ValueError, match=f"another run.*{message}"):
        training.train_embedding(**options | change)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"some notes", "damaged"),
        ({"weight": torch.ones(1)}, "not an mllib checkpoint"),
        ({"format": "near-and-far checkpoint", "version": 99}, "version 99"),
    ],
)
def test_other_files_are_never_overwritten(digits, tmp_path, content, message):
    path = tmp_path / "run.pt"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        training.train_cross_entropy(encoder(), digits[0], checkpoint=path)
    assert path.read_bytes() == saved


def test_rounding_in_the_inputs_does_not_orphan_a_checkpoint(digits, tmp_path):
    options = {"epochs": 1, "checkpoint": tmp_path / "run.pt"}
    first = training.train_cross_entropy(encoder(), digits[0], **options)
    elsewhere = replace(digits[0], images=digits[0].images * (1 + 1e-6))
    assert training.train_cross_entropy(encoder(1), elsewhere, **options) == first


def test_a_stored_version_1_checkpoint_resumes(root, tmp_path):
    """The file was saved halfway through this very run. Never regenerate it."""
    path = tmp_path / "run.pt"
    path.write_bytes((root / "tests/training/version-1.checkpoint").read_bytes())
    stored = torch.load(path)["history"]["loss"]
    train = data.ImageSet(torch.eye(4), torch.arange(4))
    history = training.train_cross_entropy(nn.Linear(4, 4), train, epochs=4, checkpoint=path)
    assert history.loss[:2] == stored
    assert history.loss[3] < history.loss[2] < stored[1]
