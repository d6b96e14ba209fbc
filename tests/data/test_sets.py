import pytest
import torch

from mllib import data
from mllib.data.files import cache_folder, data_folder


def test_digits_are_shaped_like_mnist(digits):
    train, test = digits
    assert (len(train), len(test), train.images.shape[1:]) == (1348, 449, (1, 28, 28))
    assert (train.images.min(), train.images.max()) == (0, 1)
    assert repr(test) == "digits: 449 images of 1 × 28 × 28, 10 classes"


def test_glyphs_are_a_dozen_scripts_with_rotations(glyphs):
    scripts = [{name.split("/")[0] for name in side.classes} for side in glyphs]
    assert (len(scripts[0] | scripts[1]), scripts[0] & scripts[1]) == (12, set())
    for side in glyphs:
        assert (side.labels.bincount() == 20).all()
        assert side.images.flatten(1).amax(dim=1).min() > 0.3
        assert torch.equal(
            side.images[side.labels == 1], side.images[side.labels == 0].rot90(1, (2, 3))
        )


def test_a_split_is_a_repeatable_partition():
    whole = data.ImageSet(torch.arange(50.0).view(50, 1, 1, 1), torch.arange(50))
    rest, held = whole.split(0.2)
    assert sorted([*rest.labels.tolist(), *held.labels.tolist()]) == list(range(50))
    assert held.images.flatten().tolist() == whole.split(0.2)[1].labels.tolist()
    with pytest.raises(ValueError, match="one side empty"):
        whole.split(1)


def test_bad_sets_are_refused():
    with pytest.raises(TypeError, match="images must hold floating"):
        data.ImageSet(torch.zeros(2, 1, 4, 4, dtype=torch.uint8), torch.arange(2))
    with pytest.raises(ValueError, match=r"labels must have shape \[2\]"):
        data.ImageSet(torch.zeros(2, 1, 4, 4), torch.arange(3))
    with pytest.raises(ValueError, match="name must be one of"):
        data.load("cifar")


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "mean", "first"), [("mnist", 0.1307, 5), ("fashion-mnist", 0.2860, 9)]
)
def test_the_idx_sets_have_their_published_statistics(name, mean, first):
    train, test = data.load(name)
    assert (len(train), len(test), train.labels[0]) == (60_000, 10_000, first)
    assert train.images.mean().item() == pytest.approx(mean, abs=1e-4)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("split", "counts"),
    [("vinyals", (4800, 1692)), ("lake", (3856, 2636)), ("first-1050", (4200, 2292))],
)
def test_omniglot_splits(split, counts):
    train, test = data.omniglot(split)
    assert (len(train.classes), len(test.classes)) == counts
    assert (len(train), len(test)) == (20 * counts[0], 20 * counts[1])
    assert len({*train.classes, *test.classes}) == 6492
    assert test.images.median() == 0
    assert test.images.max() > 0.9
    rest, validation = data.omniglot(split, validation=True)
    assert sorted(rest.classes + validation.classes) == sorted(train.classes)


@pytest.mark.real_data
def test_the_vinyals_rule_gives_the_published_lists():
    lists = data_folder() / "omniglot-py" / "splits-vinyals"
    if not lists.exists():
        pytest.skip("needs the class lists of jakesnell/prototypical-networks")
    sides = *data.omniglot(validation=True), data.omniglot()[1]
    for name, side in zip(("train", "val", "test"), sides, strict=True):
        assert set(side.classes) == set((lists / f"{name}.txt").read_text().split())


@pytest.mark.real_data
def test_a_damaged_cache_is_rebuilt():
    before = data.omniglot(rotations=False)[1].images
    caches = sorted(cache_folder().glob("*.npz"))
    caches[0].write_bytes(caches[0].read_bytes()[:1000])
    caches[1].write_bytes(b"")
    assert torch.equal(data.omniglot(rotations=False)[1].images, before)


@pytest.mark.real_data
def test_lakes_runs():
    runs = data.omniglot_runs()
    assert runs.support.shape == runs.query.shape == (20, 20, 1, 28, 28)
    assert runs.answers[0, :3].tolist() == [7, 8, 1]  # as run01/class_labels.txt says
    assert (runs.answers.sort().values == torch.arange(20)).all()
