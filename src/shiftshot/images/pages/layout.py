"""Where a symbol's ink lies, and how a long row of it is folded to fit a square."""

import numpy as np
from scipy import ndimage

from shiftshot.images.pages.marks import INK_THRESHOLD

STRAY_INK = 0.005  # The share of ink, on each side, that may lie outside the symbol's box.
RAGGED = 1.3  # How far the outline of writing goes in and out, for each step along it.


def box(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sides of the symbol, each as (across, down)."""
    strokes = np.where(ink > INK_THRESHOLD, ink, 0)
    low, high = np.transpose([_extent(strokes.sum(0)), _extent(strokes.sum(1))])
    return (low + high) / 2, high - low


def is_row(ink: np.ndarray, least_aspect: float) -> bool:
    """Whether it is long and low, or tall and narrow, like a word and not like a dash."""
    _, (width, height) = box(ink)
    lines = (ink if width > height else ink.T) > INK_THRESHOLD
    crossings = np.diff(lines[lines.any(1)], prepend=False, append=False).sum(1).mean() / 2
    return bool(max(width / height, height / width) >= least_aspect and crossings >= 2.5)


def folded(ink: np.ndarray) -> np.ndarray:
    """A row of ink [rows, columns, channels], with its second half put under its first."""
    centre, sides = box(ink.max(-1))
    if sides[1] > sides[0]:
        return folded(ink.swapaxes(0, 1)).swapaxes(0, 1)
    across, down = np.rint(centre).astype(int)
    half, reach = np.ceil(sides * (0.51, 0.55)).astype(int)
    row = np.pad(ink, ((reach, reach), (half, half), (0, 0)))
    return np.concatenate(np.split(row[down : down + 2 * reach, across : across + 2 * half], 2, 1))


def _extent(profile: np.ndarray) -> tuple[float, float]:
    """Between which positions nearly all of the ink lies."""
    cumulative = np.concatenate([[0], profile.cumsum(dtype=np.float64)]) / profile.sum()
    first, last = np.interp([STRAY_INK, 1 - STRAY_INK], cumulative, np.arange(len(cumulative)))
    return float(first), float(last)


def is_writing(ink: np.ndarray, least_aspect: float) -> bool:
    """Whether it is a row whose outline goes in and out, like a word's and unlike a guitar's."""
    if not is_row(ink, least_aspect):
        return False
    strokes = ink > INK_THRESHOLD
    (around,) = ndimage.find_objects(strokes.astype(np.uint8))
    row = (
        strokes[around].T
        if strokes[around].shape[0] > strokes[around].shape[1]
        else strokes[around]
    )
    depths = (np.where(row.any(0), side.argmax(0), len(row) / 2) for side in (row, row[::-1]))
    return bool(max(np.abs(np.diff(depth)).mean() for depth in depths) >= RAGGED)
