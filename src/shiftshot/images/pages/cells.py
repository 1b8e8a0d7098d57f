"""A symbol cut from a form or a grid: few pixels, often soft, with lines along the edges."""

import numpy as np
from scipy import ndimage

from shiftshot.images.pages.ink import FAINTEST_INK, Found, _found, _strongest, _without_grain
from shiftshot.images.pages.marks import Marks, symbol
from shiftshot.images.pages.morphology import closed
from shiftshot.images.pages.paper import crop_paper, darkness, middle, reduced, resized

SIDE = 64  # At which the paper and the lines are found.
SMALLEST, LARGEST = 20, 400
PAPER_REACH = 0.22  # Of the side. A blurred stroke is far broader than a pen's.
BORDER, LINE_LENGTH = 0.2, 0.62  # Of the side.
SOFT = 0.3  # The steepest step between pixels, as a share of the whole range.
FAINTER = 0.8


def ink_in_cell(shades: np.ndarray) -> Found | None:
    """None unless one symbol stands clear of the edges, and is soft or has fainter lines by it."""
    if (
        not SMALLEST
        <= min(shades.shape)
        <= max(shades.shape)
        <= min(LARGEST, 2 * min(shades.shape))
    ):
        return None
    small = ndimage.gaussian_filter(reduced(shades, SIDE), 0.7, mode="nearest")
    is_soft = np.hypot(*np.gradient(small)).max() < SOFT * np.ptp(small)
    plain = darkness(small, crop_paper(small))
    if not (is_soft or _has_faint_line(plain)) or _is_cropped_to_ink(plain):
        return None
    reach = round(PAPER_REACH * max(small.shape))
    paper = closed(np.pad(small, reach, "edge"), reach)[reach:-reach, reach:-reach]
    unlined = paper * (1 - _border_lines(darkness(small, paper), LINE_LENGTH))
    rest = _without_grain(darkness(small, unlined))
    if _strongest(rest) < FAINTEST_INK or _strongest(middle(rest, 1 - BORDER)) < rest.max() / 3:
        return None
    smooth = is_soft and shades.shape == small.shape
    dark = rest if smooth else _without_grain(darkness(shades, resized(unlined, shades.shape)))
    # The threshold of a soft stroke is higher, or its halo would join it to whatever is near.
    marks = Marks.find(dark, (strongest := _strongest(dark)) * (1.4 if is_soft else 1))
    chosen = symbol(marks) if len(marks.areas) else None
    if chosen is None or marks.extent(chosen) < 0.2 * max(dark.shape):
        return None
    chosen &= ~marks.at_edge | (marks.areas == marks.areas[chosen].max())
    return _found(dark / strongest, marks, chosen)


def _is_cropped_to_ink(dark: np.ndarray) -> bool:
    """Whether the marks in the middle reach across the picture, and not just lines beside them."""
    labels, _ = ndimage.label(dark > 0.6 * middle(dark, 0.6).max(), np.ones((3, 3)))
    central = np.isin(labels, middle(labels, 0.6)) & (labels > 0)
    return any(central.any(axis).mean() > 0.85 for axis in (0, 1))


def _has_faint_line(dark: np.ndarray) -> bool:
    """A symbol cropped to its ink has strokes along its edges too, but as dark as its others."""
    return 0.2 * dark.max() < _border_lines(dark, 0.95).max() < FAINTER * middle(dark).max()


def _border_lines(dark: np.ndarray, share: float) -> np.ndarray:
    """The darkness of what runs along an edge, near it, for most of its length."""
    lines = np.zeros_like(dark)
    for plane, found in ((dark, lines), (dark.T, lines.T)):
        band, length = round(BORDER * len(plane)), round(share * plane.shape[1])
        # Widened first, since a line is seldom quite level.
        along = ndimage.maximum_filter1d(plane, 3, 0)
        along = ndimage.grey_opening(along, (1, (length - 1) | 1), mode="constant")
        for rows in (slice(band), slice(-band, None)):
            found[rows] = np.maximum(found[rows], np.minimum(1.3 * along[rows], plane[rows]))
    return lines
