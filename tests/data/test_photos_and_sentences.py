import json
import zipfile

import pytest
import torch

from mllib import data, evaluation, losses, models, training
from mllib.data import files
from mllib.data.grocery_data import GROCERIES


@pytest.mark.real_data
def test_the_groceries_are_whole_and_labelled_as_their_folders():
    (train, test), catalogue = data.groceries(64), data.grocery_catalogue(64)
    assert [len(x) for x in (train, test, data.groceries(validation=True)[1])] == [2640, 2485, 296]
    assert catalogue.labels.tolist() == list(range(81))
    assert train[0][0].shape == catalogue[80][0].shape == (3, 64, 64)
    lemon = train.classes.index("Lemon")
    with zipfile.ZipFile(GROCERIES.path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg") and "/Lemon/" in name]
        wanted = {archive.read(name) for name in names if "/train/" in name or "Iconic" in name}
    assert {*train.only([lemon]).files, catalogue.files[lemon]} == wanted


@pytest.mark.real_data
def test_the_intents_are_whole_and_labelled_as_published():
    sides = (*data.intents(), data.intents(validation=True)[1])
    published = json.loads(data.DOWNLOADS["intents"][0].path.read_bytes())
    for side, name in zip(sides, ("train", "test", "val"), strict=True):
        assert [[text, side.classes[label]] for text, label in side] == published[name]
    assert [len(side.strangers) for side in sides] == [100, 1000, 100]


def test_a_missing_file_is_named_by_its_published_address(monkeypatch, tmp_path):
    monkeypatch.setenv("MLLIB_DATA", str(tmp_path))
    with pytest.raises(data.DataError, match=r"archive/[0-9a-f]{40}\.zip yourself"):
        data.groceries()


def test_a_readme_or_a_system_file_does_not_change_the_checksum(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        for name in ("g/dataset/train/a/1.jpg", "g/README.md", "__MACOSX/g/dataset/train/._1.jpg"):
            packed.writestr(name, name)
    assert list(files.unpack(tmp_path / "a.zip", GROCERIES.wanted)) == ["g/dataset/train/a/1.jpg"]


def test_sentences_train_and_score_like_any_other_set():
    (train, test), encoder = data.phrases(), models.BagOfWords()
    before = evaluation.knn_accuracy(encoder, train.only(range(30), each=1), test, k=1)
    training.train_embedding(encoder, train, losses.supcon_loss, epochs=30, lr=0.01)
    after = evaluation.knn_accuracy(encoder, train.only(range(30), each=1), test, k=1)
    assert after.mean > 0.99 >= before.mean - 0.01
    assert (
        evaluation.embed(encoder, ["book a taxi", "", "taxi, a BOOK"])
        .diff(n=1, dim=0)
        .sum(0)
        .abs()
        .max()
        < 1e-6
    )


def test_photos_keep_their_labels_and_show_themselves():
    some = data.glyph_photos()[0].only(torch.tensor([7, 3]))
    found = evaluation.embedded(torch.nn.Flatten(), some)
    assert (found.name, found.labels.unique().tolist()) == ("glyphs", [3, 7])
    assert some.thumbnails([0, 1], 20).shape == (2, 3, 20, 20)
