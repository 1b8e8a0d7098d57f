"""Ruling: the thin, straight lines of lined and squared paper, margins and scanner edges."""

import numpy as np
from scipy import ndimage
from skimage.transform import hough_line

from shiftshot.images.pages.morphology import closed, opened

FAINTEST = 0.05  # Darkness below which a line does no harm.
THICKEST = 0.016  # Of the page's side.
SMALLEST_PAGE = 128  # In fewer pixels, a rule cannot be told from a stroke.
MOST_VOTERS = 10_000
MOST_LINES = 4000
# Within 20 degrees of level or upright, finely enough to stay on a line for its whole length.
ANGLES = np.radians(np.concatenate([np.arange(-20, 20.1, 0.25) + turn for turn in (0, 90)]))
HOUGH_SIDE = 320


def without_ruling(dark: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Erase the ruling from a page's darkness, and mend the strokes that crossed it."""
    side = max(dark.shape)
    if side < SMALLEST_PAGE:
        return dark
    step, thickest = -(-side // HOUGH_SIDE), max(3, round(THICKEST * side))
    broad = opened(dark, (thickest + 1) // 2)
    small, thin, beyond = (_pooled(plane, step) for plane in (dark, dark - broad, outside))
    lines, shade = _lines(small, (thin > FAINTEST) & ~beyond, beyond)
    if not lines.any():
        return dark
    band = ndimage.binary_dilation(lines).repeat(step, 0).repeat(step, 1)
    band = band[: dark.shape[0], : dark.shape[1]]
    # Within the band, ink is what is too dark or too broad for a rule, or goes on at both sides.
    sure = np.where(band & (dark < 1.25 * shade + 0.05), broad, dark)
    if shade > 0.7 * sure.max():  # As dark as the pen, so only the other two signs tell.
        sure = np.where(band, broad, dark)
    return np.minimum(dark, closed(sure, 2 * step + thickest // 4))


def _lines(dark: np.ndarray, thin: np.ndarray, beyond: np.ndarray) -> tuple[np.ndarray, float]:
    """The pixels of all rules, and the darkness of the darker of them."""
    found, voters = np.zeros_like(thin), np.flatnonzero(thin)
    if len(voters) < min(thin.shape) / 2:
        return found, 0.0
    chosen = np.random.default_rng(0).permutation(voters)[:MOST_VOTERS]
    sample = np.zeros_like(thin)
    sample.flat[chosen] = True
    votes, angles, distances = hough_line(sample, ANGLES)
    shares = votes * (len(voters) / len(chosen)) / np.where(angles < np.pi / 4, *thin.shape)
    likely = np.flatnonzero(shares > 0.35)
    likely = likely[np.argsort(-shares.flat[likely], kind="stable")[:MOST_LINES]]
    at_distance, at_angle = np.unravel_index(likely, shares.shape)
    rows, columns, inside = _points(distances[at_distance], angles[at_angle], thin.shape)

    on_page = inside & ~beyond[rows, columns]
    marked = ndimage.maximum_filter(dark, 2)[rows, columns] > FAINTEST
    cover = (marked & on_page).sum(1) / np.maximum(on_page.sum(1), 1)
    along = on_page.cumsum(1) / np.maximum(on_page.sum(1, keepdims=True), 1)
    reaches_both_ends = np.all(
        [(marked & on_page & end).any(1) for end in (along < 0.03, along > 0.97)], 0
    )
    shades = np.sort(np.where(on_page, dark[rows, columns], 0), 1)[:, -(rows.shape[1] // 3)]
    # A stroke may be as long, but then it stops short of the edges and is as dark as the rest.
    faint = shades < 0.6 * dark[~beyond].max()
    ruled = (reaches_both_ends & (cover > 0.85)) | (faint & (cover > 0.7))
    if not ruled.any():
        return found, 0.0
    found[rows[ruled][inside[ruled]], columns[ruled][inside[ruled]]] = True
    return found, float(np.quantile(shades[ruled], 0.9))


def _points(
    distances: np.ndarray, angles: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows and columns [lines, points] along Hough's lines, and which are within the picture."""
    cos, sin, distances = np.cos(angles)[:, None], np.sin(angles)[:, None], distances[:, None]
    upright, along = angles[:, None] < np.pi / 4, np.arange(max(shape))
    across = (distances - along * np.where(upright, sin, cos)) / np.where(upright, cos, sin)
    across = np.rint(across).astype(int)
    rows, columns = np.where(upright, along, across), np.where(upright, across, along)
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    return rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1), inside


def _pooled(plane: np.ndarray, step: int) -> np.ndarray:
    padded = np.pad(plane, [(0, -length % step) for length in plane.shape], "edge")
    offsets = [(down, across) for down in range(step) for across in range(step)]
    return np.maximum.reduce([padded[down::step, across::step] for down, across in offsets])
