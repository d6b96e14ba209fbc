import struct
import unicodedata
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch.testing import assert_close
from torchvision import transforms

from mllib import data
from tests.data.pictures import SHAPES, cluttered, drawn, restyled, save_faithfully


def test_every_way_to_save_a_picture_gives_the_same_picture(tmp_path):
    page = drawn()
    pixels = np.asarray(page)
    arrays = [pixels, pixels > 0, pixels / 255, pixels * 1.0, pixels.astype(int), pixels[..., None]]
    arrays += [torch.tensor(pixels)[None] / 255, np.stack([pixels] * 3), pixels / 250]
    arrays += [pixels.astype(np.uint16), pixels // 255]
    for source in [*save_faithfully(page, tmp_path), *arrays]:
        assert_close(data.photo(source), data.photo(page), msg=str(source))
        assert_close(data.handwriting(source), data.handwriting(page), msg=str(source))


def test_sixteen_bit_greys_are_scaled_and_not_clipped():
    ramp = Image.fromarray(np.array([[0, 257 * 100, 65535]], dtype=np.uint16))
    assert np.asarray(data.open_image(ramp))[0, :, 0].tolist() == [0, 100, 255]


def test_photo_is_torchvisions_preparation():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
    theirs = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(
        transforms.ToTensor()(transforms.CenterCrop(64)(image))
    )
    assert_close(data.photo(image, 64), theirs)


@pytest.mark.parametrize("name", SHAPES)
def test_handwriting_ignores_paper_ink_place_and_pen(name):
    clean = data.handwriting(drawn(name))
    assert 0.03 < clean.mean() < 0.2
    for style, image in (restyled(drawn(name)) | {"fine pen": drawn(name, 2, 40)}).items():
        likeness = torch.cosine_similarity(data.handwriting(image).flatten(), clean.flatten(), 0)
        assert likeness > (0.8 if style == "fine pen" else 0.97), style


def on_a_page(name):
    page = Image.new("L", (600, 600), 255)
    page.paste(drawn(name, pen=10, zoom=22), (130, 150))
    return page


def likeness(first, second):
    return torch.cosine_similarity(*(data.handwriting(x).flatten() for x in (first, second)), 0)


@pytest.mark.parametrize("name", ["F", "hook"])
def test_handwriting_ignores_dust_rulings_shadows_and_the_table(name):
    page = on_a_page(name)
    for scene, image in cluttered(page).items():
        assert likeness(image, page) > 0.95, scene


@pytest.mark.parametrize("pen", [3, 14])
@pytest.mark.parametrize("name", ["E", "Z", "three bars", "box in a box", "T"])
def test_straight_strokes_of_a_tight_crop_are_no_rulings(name, pen, monkeypatch):
    box = [(0, 0), (8, 0), (8, 9), (0, 9), (0, 0)]
    bars = [[(0, 0), (8, 0)], [(1, 4), (7, 4)], [(0, 9), (8, 9)]]
    more = {"three bars": bars, "E": [*bars, box[3:]], "T": [bars[0], [(4, 0), (4, 9)]]}
    more["box in a box"] = [box, [(2 + x / 2, 2 + y / 2) for x, y in box]]
    monkeypatch.setitem(SHAPES, name, (SHAPES | more)[name])
    page = drawn(name, pen, zoom=40)
    assert likeness(page.crop(ImageOps.invert(page).getbbox()), page) > 0.95


def test_a_page_with_only_rulings_or_half_of_ink_is_an_error():
    blank = cluttered(Image.new("L", (600, 600), 255))
    for scene in ("ruled", "squared", "ruled askew", "a photographed book", "a strip of table"):
        with pytest.raises(data.ImageError, match="no ink"):
            data.handwriting(blank[scene])
    with pytest.raises(data.ImageError, match="cannot tell its ink"):
        data.handwriting(np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.ones((20, 20)))[5:, 5:])


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_phones_and_browsers_formats_are_read_upright(suffix, tmp_path):
    exif, page = Image.Exif(), drawn().convert("RGB")
    exif[0x0112] = 6
    page.rotate(90, expand=True).save(path := tmp_path / f"IMG.{suffix}", exif=exif.tobytes())
    assert data.open_image(path).size == page.size
    assert likeness(path, page) > 0.99
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(data.ImageError, match="IMG"):
        data.open_image(path)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize(("level", "grey"), [(1, 0), (250, 1), (400, 2), (65535, 255)])
def test_white_in_a_sixteen_bit_file_is_always_65535(suffix, level, grey, tmp_path):
    Image.fromarray(np.full((8, 8), level, np.uint16)).save(path := tmp_path / f"x.{suffix}")
    assert np.asarray(data.open_image(path)).mean() == grey


def test_a_dark_sixteen_bit_array_is_read_as_such_or_refused():
    assert np.asarray(data.open_image(np.full((8, 8), 280, np.uint16))).max() == 1
    with pytest.raises(data.ImageError, match="value of white"):
        data.open_image(np.full((8, 8), 250, np.uint16))


@pytest.mark.parametrize(
    ("places", "classes"),
    [
        ("train/cat train/dog test/cat test/dog", None),
        ("Seg_Train/cat Seg_Train/dog validation/cat", None),
        ("pets/cat pets/dog", None),
        ("train bus test", ["bus", "test", "train"]),
        ("train/red train/blue bus/red bus/blue", ["bus", "train"]),
        ("cat/train cat/test dog/train dog/test", ["cat", "dog"]),
    ],
)
def test_splits_are_never_taken_for_classes(places, classes, tmp_path):
    for place in places.split():
        (tmp_path / place).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / place / "0.png")
    if classes:
        assert sorted(set(data.image_folder(tmp_path).labels)) == classes
    else:
        with pytest.raises(ValueError, match="Name the folder whose subfolders are the classes"):
            data.image_folder(tmp_path)


def test_the_dot_of_an_i_is_no_dust():
    page = np.zeros((200, 200))
    page[80:160, 100:106] = page[55:61, 100:106] = 1
    (rows,) = data.handwriting(page)[0].sum(dim=1).gt(0.5).nonzero().T
    assert (rows.diff() > 1).sum() == 1


def test_a_blank_page_is_an_error(tmp_path):
    grainy = np.random.default_rng(0).normal(200, 3, (90, 90, 3)).astype(np.uint8)
    Image.fromarray(grainy[..., 0]).save(photo := tmp_path / "blank.jpg")
    for page in (Image.new("L", (50, 50), 180), Image.new("RGBA", (50, 50)), grainy, photo):
        with pytest.raises(data.ImageError, match="no ink"):
            data.handwriting(page)


@pytest.mark.parametrize("array", [np.zeros(9), np.full((9, 9), np.nan), -np.ones((9, 9)), None])
def test_an_array_that_is_no_picture_is_an_error(array):
    with pytest.raises(data.ImageError, match="must"):
        data.open_image(array)


@pytest.fixture
def folder(tmp_path):
    for name in (unicodedata.normalize("NFD", "café au lait"), "<b>"):
        (tmp_path / name).mkdir()
        drawn().save(tmp_path / name / "A.JPG")
    return tmp_path


def test_a_folder_as_people_keep_it(folder):
    deeper = save_faithfully(drawn(), folder / "<b>" / "day 2")
    for stray in (".DS_Store", "<b>/._A.JPG", "<b>/Thumbs.db", "__MACOSX/x.png", ".git/HEAD"):
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).write_text("x")
    (folder / "<b>" / "notes.txt").write_text("drawn on Monday")
    with pytest.warns(UserWarning, match=r"not images: \S*notes.txt$"):
        paths, labels = data.image_folder(folder)
    assert labels == ["<b>"] * (1 + len(deeper)) + ["café au lait"]
    assert set(paths[1:-1]) == set(deeper)


def _claiming(side):
    """Return a PNG whose header promises side × side pixels, and which holds none."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("place", "content", "told"),
    [
        ("<b>/empty.png", b"", "empty.png is damaged"),
        ("<b>/phone.HEIC", b"....ftypheic", "phone.HEIC (is damaged|cannot be read)"),
        ("<b>/large.png", _claiming(9000), "large.png .* limit is 80,000,000 pixels"),
        ("<b>/vast.png", _claiming(90000), "vast.png .* limit of 80,000,000 pixels"),
        ("loose.png", _claiming(5), "loose.png belongs to no class"),
        ("new/.DS_Store", b"", "new holds no image"),
    ],
)
def test_nothing_is_dropped_silently(folder, place, content, told):
    (folder / place).parent.mkdir(exist_ok=True)
    (folder / place).write_bytes(content)
    with pytest.raises(ValueError, match=told):
        data.image_folder(folder)
