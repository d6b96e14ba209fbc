"""Open an image however it was saved, and prepare it for a network that was trained on photos."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageOps
from torch import Tensor

MOST_PIXELS = 80_000_000
FORMATS = ("JPEG", "HEIF", "AVIF", "PNG", "WEBP", "TIFF", "GIF", "BMP", "PPM")
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

pillow_heif.register_heif_opener()


class ImageError(ValueError):
    """An image is damaged, too large, or in a form that we cannot read."""


@contextmanager
def opened(path: str | os.PathLike) -> Iterator[Image.Image]:
    """Yield the file with only its header read. Any failure inside the block names the path."""
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then misreads a turned one.
        with open(path, "rb") as file, Image.open(file, formats=FORMATS) as image:
            _check_size(image.size)
            yield image
    except Image.UnidentifiedImageError as error:
        raise ImageError(f"{path} is damaged, or is none of {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError:
        raise ImageError(f"{path} is past the limit of {MOST_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{path} cannot be read: {error}") from None


def open_image(source: Any, enough: int | None = None) -> Image.Image:
    """Return a path, PIL image, array or tensor as an upright 8-bit RGB or RGBA image.

    Args:
        source: An array is ``[height, width]``, or has 1 to 4 channels first or last. Its white
            is 1, 255 or 65,535. Of an animation or a many-page file, the first frame is read.
        enough: A JPEG file may be decoded at a smaller size, with no side shorter than this.
    """
    if isinstance(source, str | os.PathLike):
        with opened(os.path.expanduser(source)) as image:
            if enough:
                image.draft(None, (enough, enough))
            return open_image(image)
    image = source if isinstance(source, Image.Image) else _from_array(source)
    _check_size(image.size)
    sixteen_bits = image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")
    image = ImageOps.exif_transpose(image)
    if image.mode == "F" or image.mode.startswith("I"):  # convert() would clip these at 255
        image = _from_array(np.asarray(image) / 65535 if sixteen_bits else np.asarray(image))
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def on_white(image: Image.Image) -> Image.Image:
    """Lay what ``open_image`` returned on a white sheet, and return it as RGB."""
    if image.mode == "RGB":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def photo(source: Any, size: int = 224) -> Tensor:
    """Return ``[3, size, size]``: an image's central square, scaled as ImageNet networks expect."""
    from torchvision.transforms import functional  # slow to import

    square = ImageOps.fit(on_white(open_image(source, 2 * size)), (size, size))
    return functional.normalize(functional.to_tensor(square), _IMAGENET_MEAN, _IMAGENET_SPREAD)


def _check_size(size: tuple[int, ...]) -> None:
    if not 0 < size[0] * size[1] <= MOST_PIXELS:
        raise ImageError(f"it is {size[0]} × {size[1]}, and the limit is {MOST_PIXELS:,} pixels")


def _from_array(values: Any) -> Image.Image:
    pixels = np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype.kind not in "buif" or pixels.shape[2:] > (4,) or pixels.ndim not in (2, 3):
        raise ImageError(
            "an image must be a path, a PIL image or an array of pixels, but this is a "
            f"{type(values).__name__} of shape {list(pixels.shape)}"
        )
    _check_size(pixels.shape)
    if pixels.dtype != np.uint8 or pixels.max() == 1:
        pixels = (pixels * np.float32(255 / _white(pixels))).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels)


def _white(pixels: np.ndarray) -> int:
    """Return the value of white, allowing for the overshoot that resizing leaves."""
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.str.endswith("u2") and 1 < high < 255:
        raise ImageError(
            f"uint16 pixels that reach only {high:.0f} may be a dark 16-bit picture or an 8-bit "
            "one. Divide by the value of white."
        )
    slack = pixels.dtype.kind == "f"
    white = 1 if high <= 1 + slack / 2 else 255 if high <= 255 + 45 * slack else 65535
    if not (low >= -0.2 * white and high <= 65535):
        raise ImageError(f"pixels must run from 0 to 1, 255 or 65,535, not from {low} to {high}")
    return white
