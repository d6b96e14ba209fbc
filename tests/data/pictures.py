"""One character, saved in the ways that people save it."""

import io

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

SHAPES = {
    "F": [[(0, 9), (0, 0), (6, 0)], [(0, 4), (4, 4)]],
    "N": [[(0, 9), (0, 0), (7, 9), (7, 0)]],
    "Z": [[(0, 0), (8, 0), (0, 9), (8, 9)]],
    "hook": [[(4, 0), (4, 8), (2, 9), (0, 7)]],
}


def drawn(name="F", pen=12, zoom=16):
    page = Image.new("L", (15 * zoom, 13 * zoom), 255)
    for line in SHAPES[name]:
        points = [(zoom * (x + 3), zoom * (y + 2)) for x, y in line]
        ImageDraw.Draw(page).line(points, fill=0, width=pen, joint="curve")
    return page


def save_faithfully(page, folder):
    """Write files that all hold exactly this picture, and return their paths."""
    exif = Image.Exif()
    exif[0x0112] = 6
    clear = Image.merge("LA", [Image.new("L", page.size), ImageOps.invert(page)])
    wide = np.asarray(page).astype(np.uint16) * 257
    files = {
        "plain.png": (page, {}),
        "SHOUTED é.PNG": (page.convert("RGB"), {}),
        "palette.gif": (page.convert("P"), {}),
        "one-bit.bmp": (page.convert("1"), {}),
        "16-bit.png": (Image.fromarray(wide), {}),
        "16-bit.tiff": (Image.fromarray(wide.astype(">u2")), {}),
        "print.tif": (page.convert("CMYK"), {}),
        "clear.png": (clear, {}),
        "clear.webp": (clear.convert("RGBA"), {"lossless": True}),
        "keyed.png": (page.convert("P"), {"transparency": 255}),
        "phone.png": (page.rotate(90, expand=True), {"exif": exif}),
        "scanner.tif": (page.rotate(90, expand=True), {"exif": exif}),
        "no extension": (page, {"format": "png"}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (image, options) in files.items():
        image.save(folder / name, **options)
    return [folder / name for name in files]


def restyled(page):
    """Return the same character on other paper, in other ink, and elsewhere on the page."""
    far = Image.new("L", (1300, 700), 255)
    far.paste(page.reduce(2), (1100, 40))
    dusty = far.copy()
    dusty.paste(0, (5, 600, 11, 606))
    rng = np.random.default_rng(0)
    tinted = np.asarray(ImageOps.colorize(page, "#203090", "#a0a0a0"))
    shade = np.linspace(0.65, 1.1, page.width)[:, None]
    photographed = (tinted * shade + rng.normal(0, 4, tinted.shape)).clip(0, 255).astype(np.uint8)
    shadow = np.interp(np.arange(page.width), [0.7 * page.width, 0.85 * page.width], [1, 0.5])
    sheet = Image.new("RGBA", (400, 400))
    sheet.paste(ImageOps.invert(page), (30, 100))
    return {
        "chalk": ImageOps.invert(page),
        "red on equally bright grey": ImageOps.colorize(page, "#ff0000", "#4c4c4c"),
        "faint pencil": ImageOps.colorize(page, "#d0d0d0", "#e0e0e0"),
        "white on nothing": Image.merge(
            "LA", [Image.new("L", page.size, 255), ImageOps.invert(page)]
        ),
        "a slate on nothing": sheet,
        "small and off-centre": far,
        "with dust": dusty,
        "cropped tight": page.crop(ImageOps.invert(page).getbbox()),
        "half in shadow": Image.fromarray((np.asarray(page) * shadow).astype(np.uint8)),
        "photographed": Image.fromarray(photographed),
    }


def _under(page, paint):
    """Lay the page's ink over a background that ``paint`` draws, as light would multiply them."""
    ground = Image.new("RGB", page.size, "white")
    paint(ImageDraw.Draw(ground), *page.size)
    return ImageChops.multiply(ground, page.convert("RGB"))


def _rulings(colour, gap, width, tilt=0.0, margin=0, grid=False):
    def paint(pen, w, h):
        for at in range(-4 * gap + gap // 3, max(w, h) + 4 * gap, gap):
            pen.line((margin, at, w - margin, at + tilt * w), colour, width)
            if grid:
                pen.line((at, 0, at - tilt * h, h), colour, width)

    return paint


def _photographed(image):
    """Add a lens's blur, a sensor's noise and JPEG's ringing."""
    pixels = 0.85 * np.asarray(image.filter(ImageFilter.GaussianBlur(1)))
    noisy = pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def cluttered(page):
    """Return a page of about 600 pixels as a phone might see it, among other things."""
    w, h = page.size
    pencil = page.point(lambda v: 170 + v * 85 // 255)
    dusty = page.point(lambda v: 205 + v * 40 // 255)
    for x, y in [(40, 40), (w - 90, h // 2), (w // 2, h - 130)]:
        ImageDraw.Draw(dusty).ellipse((x, y, x + 6, y + 6), fill=0)
    blue, brown = (120, 150, 210), (110, 70, 40)

    def exercise_book(pen, w, h):
        _rulings(blue, 70, 2, 0.03)(pen, w, h)
        pen.line((70, 0, 52, h), (220, 90, 90), 3)
        pen.polygon([(w - 30, 0), (w, 0), (w, h), (w - 55, h)], brown)

    def on_a_table(paint):
        sheet = _under(page.rotate(-7, Image.BICUBIC, fillcolor=255), paint)
        table = Image.new("RGB", (w + 400, h + 300), brown)
        table.paste(sheet, (230, 140))
        return table.rotate(7, Image.BICUBIC, fillcolor=brown)

    grounds = {
        "ruled": _rulings(blue, 90, 2),
        "ruled in black": _rulings("black", 60, 3),
        "ruled askew": _rulings(blue, 50, 3, 0.15),
        "ruled within margins": _rulings((90, 90, 90), 80, 2, margin=25),
        "one ruled line": lambda pen, w, h: pen.line((0, 0.7 * h, w, 0.7 * h), "black", 3),
        "squared": _rulings((140, 140, 170), 40, 1, grid=True),
        "squared askew": _rulings((100, 100, 100), 60, 2, 0.08, grid=True),
        "a strip of table": lambda pen, w, h: pen.rectangle((0, 0, 25, h), (70, 70, 70)),
        "a black strip": lambda pen, w, h: pen.rectangle((0, h - 16, w, h), "black"),
        "a broad table": lambda pen, w, h: pen.polygon([(0, 0), (w, 0), (w, 60), (0, 130)], brown),
        "a corner of table": lambda pen, w, h: pen.polygon([(0, 0), (160, 0), (0, 120)], "black"),
        "a frame": lambda pen, w, h: pen.rectangle((0, 0, w, h), None, (40, 40, 40), 40),
        "a hard shadow": lambda pen, w, h: pen.polygon([(0, 0), (w, 0), (0, h)], (120, 120, 130)),
        "a hand's shadow": lambda pen, w, h: pen.ellipse((w / 3, h / 2, w, 2 * h), (130, 130, 130)),
        "an exercise book": exercise_book,
    }
    found = {name: _under(page, paint) for name, paint in grounds.items()}
    return found | {
        "pencil and dust": dusty,
        "pencil, ruled": _under(pencil, grounds["ruled"]),
        "pencil by the table": _under(pencil, grounds["a strip of table"]),
        "chalk, ruled": ImageOps.invert(found["ruled in black"]),
        "a photographed book": _photographed(found["an exercise book"]),
        "a photographed shadow": _photographed(found["a hard shadow"]),
        "a sheet on a table": _photographed(on_a_table(lambda *_: None)),
        "a ruled sheet on a table": _photographed(on_a_table(grounds["ruled"])),
        "a large ruled photo": _photographed(found["ruled"].resize((3 * w, 3 * h))),
    }
