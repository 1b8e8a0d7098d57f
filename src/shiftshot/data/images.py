"""Open an image as people save or hold them, and return plain pixels."""

import os
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from shiftshot.common.errors import InputError

register_heif_opener()

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000", "PPM")
MAX_PIXELS = 80_000_000
WORKING_SIDE = 768  # Larger images are reduced to between this and twice this.
SHEET_FILL = 0.6  # Of its own bounding box. Bare strokes fill far less of theirs.

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray | Any  # Or a tensor.


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # float32 [rows, columns, 1 or 3] in [0, 1]. Transparency is white.
    # For strokes on a transparent background, their opacity [rows, columns].
    cutout: np.ndarray | None = None
    # For a sheet with transparent margins, the pixels with those margins in the sheet's colour.
    sheet: np.ndarray | None = None


def read_picture(path: Path) -> Picture:
    """Decode by content, whatever the extension says. A fault is an InputError naming its cause."""
    too_large = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
    try:
        # From an open file: given a path, Pillow maps a sideways TIFF with the wrong shape.
        with open(path, "rb") as file, Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            shrink = max(1, max(image.size) / WORKING_SIDE)
            image.draft(
                None, (max(1, int(image.width / shrink)), max(1, int(image.height / shrink)))
            )
            return _plain(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {too_large}") from error
    except UnidentifiedImageError as error:
        cause = f"not a {', '.join(FORMATS[:-1])} or {FORMATS[-1]} image"
        raise InputError(f"{path}: {cause if os.stat(path).st_size else 'empty file'}") from error
    # Pillow's decoders report damage with all of these.
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        IndexError,
        RuntimeError,
        struct.error,
    ) as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({str(error).strip()})"
        raise InputError(f"{path}: {cause}") from error


def as_picture(image: ImageLike) -> Picture:
    """From a path, a PIL image, or an array [rows, columns] with or without 1, 3 or 4 channels."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_picture(Path(image))
    if isinstance(image, Image.Image):
        return _plain(ImageOps.exif_transpose(image))
    values = np.asarray(image)
    if values.ndim == 3 and values.shape[2] not in (1, 3, 4):
        values = np.moveaxis(values, 0, 2)  # Channels first, as torch has them.
    shaped = values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (1, 3, 4))
    if not (shaped and values.size and values.dtype.kind in "biuf"):
        raise InputError(
            "expected a path, a PIL image, or an array [rows, columns] of numbers with or without "
            f"1, 3 or 4 channels; got {type(image).__name__} of {values.dtype} {list(values.shape)}"
        )
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("an image's array holds NaN or infinite values")
    levels = values if values.dtype == np.uint8 and values.max() > 1 else _levels(values)
    return _plain(Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels))


def _plain(image: Image.Image) -> Picture:
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    grey = image.mode in ("1", "L", "LA")
    image = image.convert(("L" if grey else "RGB") + "A" * image.has_transparency_data)
    if (factor := max(image.size) // WORKING_SIDE) > 1:
        image = image.reduce(factor)
    values = np.atleast_3d(np.asarray(image, np.float32) / 255)
    if not image.mode.endswith("A"):
        return Picture(values)

    colours, opacity = values[..., :-1], values[..., -1:]
    on_white = colours * opacity + 1 - opacity
    solid = opacity[..., 0] > opacity.max() / 2
    # A sheet is solid, and shows ink. Anything else is bare strokes, whatever their colours.
    filled = solid.sum() > SHEET_FILL * solid.any(0).sum() * solid.any(1).sum()
    if solid.all() or (filled and np.ptp(colours[solid].mean(-1)) > 0.15):
        paper = np.median(colours[solid], 0)
        return Picture(on_white, sheet=colours * opacity + paper * (1 - opacity))
    return Picture(on_white, opacity[..., 0])


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deep images where it should scale them."""
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    shallow = Image.fromarray(_levels(values))
    if "transparency" in image.info:
        shallow.putalpha(Image.fromarray(values != image.info["transparency"]))
    return shallow


def _levels(values: np.ndarray) -> np.ndarray:
    """As uint8. Neither files nor arrays say what white is, so it is the next usual maximum."""
    levels = values.astype(np.float32) - min(values.min(), 0)
    white = next((top for top in (1, 255, 4095, 65535) if levels.max() <= top * 1.01), levels.max())
    return np.rint(np.minimum(levels / white, 1) * 255).astype(np.uint8)


# Pillow warns of large images and of odd metadata. Those that matter become errors above.
# The filter is for the whole process: images are read on threads, where a scoped one is not safe.
warnings.filterwarnings("ignore", module=r"PIL\.")
