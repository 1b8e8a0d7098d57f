"""The 16 domains: MNIST-C's corruptions (Mu and Gilmer, 2019) at their default severities.

They are defined for bright strokes on black at 28x28. At other sizes, positions scale with the
image, while blurs and line widths stay in pixels. Colour channels share all but per-pixel noise.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from shiftshot.common.errors import InputError, unknown
from shiftshot.common.seeds import derive_seed
from shiftshot.data.corruptions import imaging
from shiftshot.data.corruptions.blurs import glass_blur, motion_blur
from shiftshot.data.corruptions.photos import FOR_PHOTOS
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.images.kinds import Content

SIZES = range(28, 513)
PIXELS_PER_CHUNK = 1 << 20


def identity(x: np.ndarray, rng: Generator) -> np.ndarray:
    return x


def shot_noise(x: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.poisson(3 * x) / 3


def shear(x: np.ndarray, rng: Generator) -> np.ndarray:
    angle = rng.choice([-0.4, 0.4], len(x))
    return imaging.affine(x, [[1, -np.sin(angle)], [0, np.cos(angle)]])


def scale(x: np.ndarray, rng: Generator) -> np.ndarray:
    return imaging.affine(x, [[1 / 0.7, 0], [0, 1 / 0.7]])


def translate(x: np.ndarray, rng: Generator) -> np.ndarray:
    offset = rng.choice([-1, 1], (2, len(x))) * round(3 * x.shape[-1] / 28)
    return imaging.affine(x, [[1, 0], [0, 1]], offset)


def stripe(x: np.ndarray, rng: Generator) -> np.ndarray:
    size, columns = x.shape[-1], np.arange(x.shape[-1])
    return np.where((columns < size // 4) | (columns >= size - size // 4), 1 - x, x)


def fog(x: np.ndarray, rng: Generator) -> np.ndarray:
    brightest = x.max((1, 2, 3), keepdims=True)
    return (x + 3 * imaging.plasma(len(x), x.shape[-1], rng)) * brightest / (brightest + 3)


def spatter(x: np.ndarray, rng: Generator) -> np.ndarray:
    liquid = imaging.blur(rng.normal(0.65, 0.3, x[:, :1].shape), 1)
    mask = imaging.blur((liquid > 0.65).astype(np.float32), 1.5)
    mask[mask < 0.8] = 0
    return x * (1 - mask) + 63 / 255 * mask


def dotted_line(x: np.ndarray, rng: Generator) -> np.ndarray:
    size = x.shape[-1]
    first, last = rng.integers(0, size - 1, (2, len(x)))
    line = imaging.line(size, (np.array(0), first), (np.array(size - 1), last))
    return x + line * (np.arange(size) % 4 >= 2)


def brightness(x: np.ndarray, rng: Generator) -> np.ndarray:
    return x + 0.5


def canny_edges(x: np.ndarray, rng: Generator) -> np.ndarray:
    return imaging.canny(x)


def impulse_noise(x: np.ndarray, rng: Generator) -> np.ndarray:
    draw = rng.random(x.shape)
    return np.where(draw < 0.17, draw < 0.17 / 2, x)


def rotate(x: np.ndarray, rng: Generator) -> np.ndarray:
    angle = rng.choice([-0.4, 0.4], len(x))
    return imaging.affine(x, [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def zigzag(x: np.ndarray, rng: Generator) -> np.ndarray:
    size = x.shape[-1]
    start, rise = rng.integers(0, size - 1, len(x)), rng.integers(-5, 5, len(x))
    x = x.copy()
    for slope in np.unique(rise):
        chosen = rise == slope
        columns, rows = _zigzag_corners(size - 5, slope)
        points = [
            (2 + column, start[chosen] + row) for column, row in zip(columns, rows, strict=True)
        ]
        x[chosen] += sum(imaging.line(size, *ends) for ends in pairwise(points))
    return x


def _zigzag_corners(run: int, rise: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows of the polyline's corners, relative to its start."""
    length, angle = np.hypot(run, rise), np.arctan(rise / run)
    corners = [(0.0, 0.0), *((2 + 4 * i, 2 * (-1) ** i) for i in range(int((length - 2) // 4) + 1))]
    if length % 4:
        corners.append((length, corners[-1][1] / (2 * (length % 4))))
    u, v = np.transpose(corners)
    return u * np.cos(angle) - v * np.sin(angle), u * np.sin(angle) + v * np.cos(angle)


CORRUPTIONS: dict[str, imaging.Corruption] = {
    corruption.__name__: corruption
    for corruption in (
        *(identity, shot_noise, glass_blur, shear, scale, translate, stripe, fog, spatter),
        *(dotted_line, brightness, canny_edges, impulse_noise, motion_blur, rotate, zigzag),
    )
}


def chunks(images: np.ndarray) -> list[slice]:
    """Slices that bound the working memory. Each gets its own seed, so they run in any order."""
    step = PIXELS_PER_CHUNK // int(np.prod(images.shape[1:]))
    return [slice(first, min(first + step, len(images))) for first in range(0, len(images), step)]


def _are_photos(planes: np.ndarray) -> bool:
    """Grey images of MNIST-C's own size are always corrupted as it does."""
    return planes.shape[1:] != (1, 28, 28) and bool(planes.size) and np.median(planes) > 32


def corrupt(
    images: ArrayLike, domain: str, seed: int = 0, content: Content | None = None
) -> np.ndarray:
    """Show images as one of the 16 domains would.

    Args:
        images: uint8 [N, size, size] or [N, 1 or 3, size, size], with a size from 28 to 512.
        domain: One of `TRAIN_DOMAINS` or `TEST_DOMAINS`.
        seed: The same seed gives the same result.
        content: `drawings`, which are bright ink on black, or `photos`. By default, images that
            are mostly black are drawings.

    Returns:
        New uint8 images of the same shape.

    Example:
        >>> corrupt(np.zeros((2, 28, 28), np.uint8), "brightness")[0, 0, 0]
        np.uint8(128)
    """
    if domain not in CORRUPTIONS:
        raise unknown("domain", domain, DOMAIN_SPLITS)
    images = np.asarray(images)
    shape = images.shape
    square = images.ndim in (3, 4) and shape[-1] == shape[-2] and shape[-1] in SIZES
    if images.dtype != np.uint8 or not square or (images.ndim == 4 and shape[1] not in (1, 3)):
        raise InputError(
            "expected uint8 images [N, size, size] or [N, 1 or 3, size, size] with a size from "
            f"{SIZES[0]} to {SIZES[-1]}, got {images.dtype} {list(shape)}"
        )
    planes, corruption = images if images.ndim == 4 else images[:, None], CORRUPTIONS[domain]
    if content == "photos" or (content is None and _are_photos(planes)):
        corruption = FOR_PHOTOS.get(domain, corruption)
    result = np.empty_like(planes)
    for chunk in chunks(planes):
        chunk_seed = derive_seed(seed, domain, chunk.start)
        result[chunk] = imaging.apply(corruption, planes[chunk], chunk_seed)
    return result.reshape(shape)
