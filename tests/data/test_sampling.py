from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

from mllib import data


@pytest.fixture
def uneven():
    labels = torch.tensor([5] * 4 + [-3] * 9 + [20] * 6 + [7] * 4)[torch.randperm(23)]
    return data.ImageSet(labels.float().view(-1, 1, 1, 1), labels)


def test_episodes_hold_distinct_classes_and_distinct_examples(uneven):
    positions = data.EpisodeSampler(uneven, 3, 1, 3).positions(2000)
    labels = uneven.labels[positions]
    assert (labels == labels[..., :1]).all()
    assert (positions.flatten(1).sort().values.diff() > 0).all()
    assert (labels[..., 0].sort().values.diff() > 0).all()
    sizes = (uneven.labels[:, None] == uneven.labels).sum(dim=1)
    assert_close(positions.flatten().bincount() / 2000, 3 / 4 * 4 / sizes, atol=0.04, rtol=0)


def test_support_and_queries_share_their_numbering(uneven):
    support, support_labels, query, query_labels = data.EpisodeSampler(uneven, 3, 2, 1).episode(4)
    assert (support_labels.tolist(), query_labels.tolist()) == ([0, 0, 1, 1, 2, 2], [0, 1, 2])
    assert torch.equal(support, query[support_labels])


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((5, 5, 16), "5 shots \\+ 16 queries need 21 examples.*has 20"),
        ((245, 1, 1), "ways is 245.*244 classes"),
        ((5, 0, 1), "shots must"),
        ((5, 1.5, 1), "shots must"),
    ],
)
def test_impossible_episodes_are_refused_with_the_counts(glyphs, shape, message):
    with pytest.raises(ValueError, match=message):
        data.EpisodeSampler(glyphs[1], *shape)


def test_augmentation_is_per_image_and_within_its_limits():
    dot = torch.zeros(200, 1, 41, 61)
    dot[..., 19:22, 39:42] = 1  # ten pixels to the right of the centre
    assert_close(data.random_affine(dot, 0, 0, 0, 0), dot, atol=1e-4, rtol=0)
    turned = data.random_affine(dot, 0.5, 0, 0, 0)[:, 0]
    y = turned.sum(dim=2) @ (torch.arange(41.0) - 20) / turned.sum(dim=(1, 2))
    x = turned.sum(dim=1) @ (torch.arange(61.0) - 30) / turned.sum(dim=(1, 2))
    assert_close(x.hypot(y), torch.full((200,), 10.0), atol=0.1, rtol=0)
    assert 0.45 < y.atan2(x).max() < 0.51


@pytest.mark.parametrize(
    "change", [data.random_affine, lambda x: data.with_mirrors(data.ImageSet(x, torch.arange(4)))]
)
def test_images_with_their_channels_last_are_refused(change):
    with pytest.raises(ValueError, match="channels come last"):
        change(torch.rand(4, 32, 32, 3))


def test_strokes_look_the_same_at_any_place_and_size():
    strokes = [[(0, 0), (8, 16), (16, 0)], [(8, 2)]]
    moved = [[(100 + 4 * x, 50 + 4 * y) for x, y in stroke] for stroke in strokes]
    assert torch.equal(data.draw_strokes(strokes), data.draw_strokes(moved))
    assert data.draw_strokes([[(3, 3)]]).max() > 0.3
    with pytest.raises(ValueError, match="at least one point"):
        data.draw_strokes([[]])


def test_alphabet_runs_keep_to_one_alphabet_and_two_people(glyphs):
    test = glyphs[1]
    positions = replace(test, images=torch.arange(len(test)).float()[:, None])
    runs = data.alphabet_runs(positions, each=5, ways=10)
    for support, query in zip(runs.support.long()[..., 0], runs.query.long()[..., 0], strict=True):
        assert torch.equal(test.labels[support], test.labels[query])
        names = {test.classes[label] for label in test.labels[support]}
        assert len(names) == 10
        assert len({(name.split("/")[0], name[-6:]) for name in names}) == 1
        (first,), (second,) = (support % 20).unique(), (query % 20).unique()
        assert first != second


def test_mirror_images_are_new_classes(glyphs):
    train = glyphs[0]
    both = data.with_mirrors(train)
    assert len(both.labels.unique()) == len(both.classes) == 2 * len(train.classes)
    assert torch.equal(both.images[len(train) :], train.images.flip(3))


def test_a_warp_bends_each_image_its_own_way(glyphs):
    twins = glyphs[0].images[:1].repeat(2, 1, 1, 1)
    first, second = data.random_affine(twins, 0, 0, 0, 0, warp=0.04)
    assert (first - second).abs().max() > 0.3
    assert 0.6 < first.sum() / twins[0].sum() < 1.6


def test_numbers_are_two_digits_and_their_descriptions_differ():
    tagged = data.ImageSet(torch.arange(10.0).view(10, 1, 1, 1), torch.arange(10))
    pairs = data.numbers(tagged, 50)
    assert torch.equal((pairs.images.view(50, 2) @ torch.tensor([10.0, 1])).long(), pairs.labels)
    assert len(data.segments().unique(dim=0)) == 100
    assert data.segments()[:10, 7:].sum(dim=1).tolist() == [6, 2, 5, 5, 4, 5, 6, 3, 7, 6]


def test_classes_too_small_for_an_episode_are_left_out_and_counted(uneven):
    with pytest.warns(UserWarning, match="leave out 2 of the 4 classes"):
        sampler = data.EpisodeSampler(uneven, 2, 2, 3)
    labels = uneven.labels[sampler.positions(50)]
    assert (labels == labels[..., :1]).all()
    assert set(labels.unique().tolist()) == {-3, 20}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(2, 5), st.integers(0, 40))
def test_balanced_batches_show_everything_once_and_nobody_alone(sizes, per_class, room):
    labels = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    labels = labels[torch.randperm(len(labels))]
    sampler = data.BalancedSampler(labels, 2 * per_class + room, per_class)
    batches = list(sampler)
    assert len(batches) == len(sampler)
    assert sorted(i for batch in batches for i in batch) == list(range(len(labels)))
    for batch in batches:
        assert 0 < len(batch) <= 2 * per_class + room
        classes, counts = labels[batch].unique(return_counts=True)
        assert ((counts > 1) | (torch.tensor(sizes)[classes] == 1)).all()


def test_balanced_batches_pair_classmates_afresh_and_serve_a_loader():
    labels = torch.arange(500).repeat(4)
    rows = TensorDataset(torch.arange(2000), labels)
    loader = DataLoader(rows, batch_sampler=data.BalancedSampler(labels, 20))
    partners = {int(i) for _ in range(20) for x, y in loader if 0 in x for i in x[y == 0]}
    assert partners == {0, 500, 1000, 1500}
    with pytest.raises(ValueError, match="two groups"):
        data.BalancedSampler(labels, 6, per_class=4)
