"""Datasets, loaders, token ids and folders, through every protocol and score."""

import copy
import weakref
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.testing import assert_close
from torch.utils import data as torch_data
from torch.utils.data import DataLoader, IterableDataset, Subset, TensorDataset
from torchvision import datasets, transforms

from mllib import data, evaluation, losses, models, training
from mllib.data.sources import source
from tests.training.helpers import Pairs


class Stream(IterableDataset):
    def __init__(self, whole):
        self.whole = whole

    def __iter__(self):
        return zip(self.whole.images, self.whole.labels, strict=True)


PROTOCOLS = {
    "embedding": partial(training.train_embedding, loss=losses.supcon_loss, epochs=2),
    "balanced": partial(training.train_embedding, loss=losses.supcon_loss, epochs=2, balanced=True),
    "cross-entropy": partial(training.train_cross_entropy, epochs=2),
    "two stages": lambda *a: training.train_two_stage(*a, epochs=1, probe_epochs=2).stage2,
    "probe": lambda *a: training.train_probe(*a, epochs=2)[1],
    "episodes": partial(training.train_prototypical, ways=3, episodes=5),
}
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
FORMS = {
    "Dataset": Pairs,
    "TensorDataset": lambda x: TensorDataset(x.images, x.labels),
    "dicts": lambda x: [{"x": a, "label": b} for a, b in zip(x.images, x.labels, strict=True)],
}


@every_protocol
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_dataset_trains_just_as_an_image_set_does(protocol, form, digits):
    train, model = digits[0][:300], models.MLPEncoder(784, 16, 10)
    assert protocol(copy.deepcopy(model), form(train)).loss == protocol(model, train).loss


@every_protocol
def test_a_loader_keeps_its_collation(protocol, digits):
    def collate(items):
        return torch.stack([x for x, _ in items])[..., ::2, ::2], torch.tensor(
            [y for _, y in items]
        )

    loader = DataLoader(Pairs(digits[0][:300]), 150, shuffle=True, collate_fn=collate)
    assert protocol(models.MLPEncoder(196, 16, 10), loader).loss


def labels_seen(train, **options):
    seen = []

    def loss(z, y):
        seen.append(y.tolist())
        return z.square().mean()

    training.train_embedding(nn.Linear(1, 2), train, loss, **{"epochs": 1} | options)
    return seen


def numbered(labels):
    return data.ImageSet(torch.rand(len(labels), 1), labels)


def test_a_loader_with_an_order_of_its_own_is_followed():
    rows = Pairs(numbered(torch.arange(8) % 4))
    assert labels_seen(DataLoader(rows, 5)) == [[0, 1, 2, 3, 0], [1, 2, 3]]
    assert labels_seen(DataLoader(rows, batch_sampler=[[3, 1], [2]])) == [[3, 1], [2]]
    assert labels_seen(Stream(rows.whole), batch_size=6, epochs=2) == 2 * [
        [0, 1, 2, 3, 0, 1],
        [2, 3],
    ]
    with pytest.raises(ValueError, match="makes its own batches"):
        labels_seen(DataLoader(rows, 5), batch_size=4)
    for train in (Stream(rows.whole), DataLoader(rows, sampler=[0, 1])):
        with pytest.raises(ValueError, match="by position"):
            training.train_prototypical(nn.Linear(1, 2), train, 2, 1, 1)


@pytest.mark.parametrize(
    "labels",
    [torch.arange(300).repeat(3), torch.cat([torch.zeros(900), torch.arange(20) // 2 + 1]).long()],
    ids=["many small classes", "a long tail"],
)
@pytest.mark.parametrize("form", [lambda x: x, Pairs, lambda x: DataLoader(Pairs(x), 256, True)])
def test_by_default_every_anchor_has_a_positive(labels, form):
    batches = labels_seen(form(numbered(labels)))
    assert all(batch.count(y) > 1 for batch in batches for y in batch)
    assert sorted(y for batch in batches for y in batch) == sorted(labels.tolist())
    shuffled = labels_seen(form(numbered(labels)), balanced=False)
    assert any(batch.count(y) == 1 for batch in shuffled for y in batch)


def test_ten_common_classes_are_just_shuffled():
    rows = numbered(torch.arange(1000) % 10)
    assert (
        labels_seen(rows) == labels_seen(rows, balanced=False) != labels_seen(rows, balanced=True)
    )


def test_a_sampler_that_holds_examples_out_is_obeyed():
    rows, kept = Pairs(numbered(torch.arange(400) // 4)), range(200)
    loader = DataLoader(rows, 16, sampler=torch_data.SubsetRandomSampler(kept))
    assert {y for batch in labels_seen(loader) for y in batch} == set(range(50))
    assert len(evaluation.embed(nn.Identity(), loader)) == 200


def test_labels_are_looked_up_without_reading_everything_unless_the_list_is_wrong():
    labels = torch.arange(100) % 7
    rows = Pairs(numbered(labels))
    rows.targets = labels.tolist()
    joined = torch_data.ConcatDataset([Subset(rows, [5, 3]), rows])
    assert source(joined).labels.tolist() == [5, 3, *rows.targets]
    assert rows.reads < 10
    rows.targets = (labels + 1).tolist()
    assert torch.equal(source(rows).labels, labels)


@pytest.mark.parametrize(
    "form",
    [
        Pairs,
        Stream,
        lambda x: DataLoader(Pairs(x), 64, shuffle=True, drop_last=True),
        lambda x: DataLoader(Pairs(x), 100, num_workers=1),
    ],
)
def test_every_score_is_the_same_from_any_source(form, digits):
    f, (train, test) = models.MLPEncoder(784, 16, 10), (x[:210] for x in digits)
    state = torch.get_rng_state()
    assert_close(evaluation.embed(f, form(test)), evaluation.embed(f, test.images))
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(evaluation.predict(f, form(test)), evaluation.predict(f, test.images))
    for score in (evaluation.accuracy, evaluation.recall_at_k, evaluation.few_shot_accuracy):
        assert score(f, form(test)) == score(f, test)
    assert evaluation.knn_accuracy(f, form(train), form(test)) == evaluation.knn_accuracy(
        f, train, test
    )


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(40, 8)

    def forward(self, ids, mask=None):
        return (self.table(ids) * (1 if mask is None else mask[..., None])).mean(dim=1)


class WholeBatch(Words):
    def forward(self, batch):
        return super().forward(*(batch.values() if isinstance(batch, dict) else batch))


@every_protocol
def test_token_ids_alone_in_a_tuple_or_in_a_dict(protocol):
    labels = torch.arange(120) % 4
    ids = 10 * labels[:, None] + torch.randint(10, (120, 5))
    mask = torch.ones_like(ids)
    pair, named = (ids, mask), {"ids": ids, "mask": mask}

    def run(kind, train):
        torch.manual_seed(0)
        return protocol(kind(), train).loss

    expected = pytest.approx(run(Words, data.ImageSet(ids, labels)), rel=1e-5)
    items = [({"ids": x, "mask": m}, y) for x, m, y in zip(ids, mask, labels, strict=True)]
    for train in (
        *(data.ImageSet(x, labels) for x in (pair, named)),
        TensorDataset(*pair, labels),
        items,
    ):
        assert run(Words, train) == expected
        assert run(WholeBatch, train) == expected
    assert (
        evaluation.embed(Words(), named).shape == evaluation.embed(Words(), ids).shape == (120, 8)
    )


@pytest.fixture
def photos(tmp_path):
    for i in range(48):
        name = ["red", "green", "blue"][i % 3]
        (tmp_path / name).mkdir(exist_ok=True)
        noise = Image.effect_noise((30, 20), 60).convert("RGB")
        Image.blend(Image.new("RGB", (30, 20), name), noise, 0.5).save(tmp_path / name / f"{i}.jpg")
    return tmp_path


@pytest.mark.parametrize("ours", [True, False])
def test_a_folder_trains_with_only_a_batch_in_memory(photos, ours):
    alive, most = weakref.WeakSet(), [0]
    crop = transforms.Compose([transforms.RandomResizedCrop(16), transforms.ToTensor()])

    def transform(image):
        alive.add(x := crop(image))
        most[0] = max(most[0], len(alive))
        return x

    train = (
        data.image_folder(photos).dataset(transform)
        if ours
        else datasets.ImageFolder(photos, transform)
    )
    network = nn.Sequential(nn.Conv2d(3, 8, 3), nn.AdaptiveAvgPool2d(1))
    training.train_embedding(network, train, losses.supcon_loss, epochs=3, batch_size=6, views=2)
    assert most[0] <= 12
    run = training.train_two_stage(network, train, epochs=1)
    assert train.classes == ["blue", "green", "red"]
    assert evaluation.accuracy(run.classifier, train).mean == 1


def test_a_folder_reads_photos_by_default(photos):
    folder = data.image_folder(photos)
    assert_close(folder.dataset()[20], (data.photo(folder.paths[20]), 1))


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ([torch.ones(1)] * 4, "no label"),
        ([], "empty"),
        ("photos", "expected an ImageSet"),
        (DataLoader([(torch.ones(1), 0)], 4, drop_last=True), "empty"),
    ],
)
def test_bad_data_is_named(train, message):
    with pytest.raises((TypeError, ValueError), match=message):
        training.train_embedding(nn.Linear(1, 2), train, F.cross_entropy)


def test_views_of_a_dataset_that_never_varies_are_refused(digits):
    with pytest.raises(ValueError, match="without augment"):
        training.train_cross_entropy(models.MLPEncoder(), Pairs(digits[0]), views=2)
