"""Open an image file as people save them, and return plain pixels."""

import struct
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from shiftshot.common.errors import InputError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
MAX_PIXELS = 80_000_000
WORKING_SIDE = 1024  # Larger images are reduced to about this first.


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # float32 [rows, columns, 1 or 3] in [0, 1]
    # For strokes on a transparent background, their opacity [rows, columns].
    cutout: np.ndarray | None = None


def read_picture(path: Path) -> Picture:
    """Decode by content, whatever the extension says. A fault is an InputError naming its cause."""
    too_large = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (WORKING_SIDE, WORKING_SIDE))
            return _plain(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {too_large}") from error
    except UnidentifiedImageError as error:
        cause = f"not a {', '.join(FORMATS[:-1])} or {FORMATS[-1]} image"
        raise InputError(f"{path}: {cause if path.stat().st_size else 'empty file'}") from error
    # Pillow's decoders report damage with all of these.
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        IndexError,
        struct.error,
    ) as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({error})"
        raise InputError(f"{path}: {cause}") from error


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
    solid = opacity[..., 0] > opacity.max() / 2
    # Paper with clear margins shows ink in its solid part. Bare strokes are of one shade.
    shades = colours[solid].mean(-1)
    is_paper = solid.all() or (solid.any() and np.ptp(np.quantile(shades, [0.01, 0.99])) > 0.5)
    paper = np.median(colours[solid], 0) if is_paper else np.float32(1)
    return Picture(colours * opacity + paper * (1 - opacity), None if is_paper else opacity[..., 0])


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deep images where it should scale them. Files do not say what white is."""
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    levels = values - min(values.min(), 0)
    white = next((top for top in (1, 255, 4095, 65535) if levels.max() <= top * 1.01), levels.max())
    shallow = Image.fromarray(np.rint(np.minimum(levels / white, 1) * 255).astype(np.uint8))
    if "transparency" in image.info:
        shallow.putalpha(Image.fromarray(values != image.info["transparency"]))
    return shallow
