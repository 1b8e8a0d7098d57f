"""Image operations behind the corruptions, each vectorised over a batch.

Images are float arrays [images, channels, rows, columns] in [0, 1].
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

Corruption = Callable[[np.ndarray, Generator], np.ndarray]


def apply(corruption: Corruption, images: np.ndarray, seed: int) -> np.ndarray:
    """Corrupt uint8 images, and return uint8 images."""
    result = corruption(images.astype(np.float32) / 255, np.random.default_rng(seed))
    return np.rint(np.clip(result, 0, 1) * 255).astype(np.uint8)


def blur(x: np.ndarray, sigma: float, mode: str = "nearest") -> np.ndarray:
    return ndimage.gaussian_filter(x, sigma, mode=mode, axes=(-2, -1))


def resample(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Read `x` bilinearly at coordinates [images, rows, columns]. Outside it is black."""
    count, _, height, width = x.shape
    padded = np.pad(x, ((0, 0), (0, 0), (1, 2), (1, 2))).transpose(0, 2, 3, 1)
    rows, columns = np.clip(rows + 1, 0, height + 1), np.clip(columns + 1, 0, width + 1)
    top, left = rows.astype(int), columns.astype(int)
    down, right = (rows - top)[..., None], (columns - left)[..., None]
    image = np.arange(count)[:, None, None]
    upper = padded[image, top, left] * (1 - right) + padded[image, top, left + 1] * right
    lower = padded[image, top + 1, left] * (1 - right) + padded[image, top + 1, left + 1] * right
    return (upper * (1 - down) + lower * down).transpose(0, 3, 1, 2)


def affine(
    x: np.ndarray, matrix: list[list[np.ndarray | float]], offset: np.ndarray | None = None
) -> np.ndarray:
    """Map output to input (column, row) about the centre. Entries are shared or per image."""
    centre = (x.shape[-1] - 1) / 2
    rows, columns = np.indices(x.shape[-2:]) - centre
    (a, b), (c, d) = ([np.reshape(entry, (-1, 1, 1)) for entry in row] for row in matrix)
    across, down = (0, 0) if offset is None else offset[:, :, None, None]
    return resample(
        x, c * columns + d * rows + centre + down, a * columns + b * rows + centre + across
    )


def line(size: int, start: tuple[np.ndarray, ...], end: tuple[np.ndarray, ...]) -> np.ndarray:
    """MNIST-C's soft line between (column, row) points, one per image: [images, 1, size, size]."""
    c0, r0, c1, r1 = (np.reshape(value, (-1, 1, 1, 1)) for value in (*start, *end))
    rows, columns = np.arange(size)[:, None], np.arange(size)
    run = np.where(c1 == c0, np.inf, c1 - c0)
    distance = np.abs(rows - (r0 + (r1 - r0) / run * (columns - c0))).astype(np.float32)
    brightness = np.clip(1 + np.log(np.maximum(1 - distance / 2.3, 1e-6)), 0, 1)
    return brightness * ((columns >= np.floor(c0)) & (columns < np.ceil(c1)) & (c1 != c0))


def plasma(count: int, size: int, rng: Generator, side: int = 256) -> np.ndarray:
    """The corners [count, 1, size, size] of wrapping diamond-square maps scaled to [0, 1]."""
    side = max(side, 1 << (size - 1).bit_length())
    batch = 8  # Whole maps are large, so a few at a time stay in the cache.
    corners = []
    for done in range(0, count, batch):
        maps = _plasma_maps(min(batch, count - done), side, rng)
        low, high = maps.min((1, 2), keepdims=True), maps.max((1, 2), keepdims=True)
        corners.append((maps[:, :size, :size] - low) / (high - low))
    return np.concatenate(corners)[:, None]


def _plasma_maps(count: int, side: int, rng: Generator) -> np.ndarray:
    def displaced(total: np.ndarray, amplitude: float) -> np.ndarray:
        return total / 4 + (rng.random(total.shape, np.float32) - 0.5) * (2 * amplitude)

    grid, amplitude = np.zeros((count, 1, 1), np.float32), 1.0
    while (known := grid.shape[1]) < side:
        vertical, horizontal = grid + np.roll(grid, -1, 1), grid + np.roll(grid, -1, 2)
        centres = displaced(vertical + np.roll(vertical, -1, 2), amplitude)
        finer = np.empty((count, 2 * known, 2 * known), np.float32)
        finer[:, ::2, ::2], finer[:, 1::2, 1::2] = grid, centres
        finer[:, ::2, 1::2] = displaced(horizontal + centres + np.roll(centres, 1, 1), amplitude)
        finer[:, 1::2, ::2] = displaced(vertical + centres + np.roll(centres, 1, 2), amplitude)
        grid, amplitude = finer, amplitude / 1.4**2
    return grid


def canny(x: np.ndarray, low: float = 0.1, high: float = 0.2) -> np.ndarray:
    """Canny edges with scikit-image's defaults, for a whole batch at once."""
    planes = np.rint(x * 255).astype(np.float64).reshape(-1, *x.shape[-2:]) / 255
    smooth = blur(planes, 1, "constant") / blur(np.ones(planes.shape[1:]), 1, "constant")
    down, across = (
        ndimage.correlate1d(ndimage.correlate1d(smooth, [-1, 0, 1], axis), [1, 2, 1], 3 - axis)
        for axis in (1, 2)
    )
    magnitude = np.sqrt(down * down + across * across)

    # Keep the inner pixels that are the strongest along their own gradient.
    image, row, column = np.nonzero(magnitude[:, 1:-1, 1:-1] >= low)
    at = image, row + 1, column + 1
    rise, run = np.abs(down[at]), np.abs(across[at])
    steep, weight = rise > run, np.minimum(rise, run) / np.maximum(rise, run)
    peak = np.ones(len(image), bool)
    for sign in (1, -1):
        dr, dc = (sign * np.where(gradient[at] < 0, -1, 1) for gradient in (down, across))
        diagonal = magnitude[image, at[1] + dr, at[2] + dc]
        straight = magnitude[image, at[1] + dr * steep, at[2] + dc * ~steep]
        peak &= diagonal * weight + straight * (1 - weight) <= magnitude[at]
    ridges = np.zeros(planes.shape, bool)
    ridges[at] = peak

    # Hysteresis: keep the ridges that touch a strong pixel.
    within_image = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
    labels, _ = ndimage.label(ridges, within_image)
    return np.isin(labels, labels[ridges & (magnitude >= high)]).reshape(x.shape).astype(x.dtype)
