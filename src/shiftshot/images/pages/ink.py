"""A symbol's ink, apart from the paper, the light, and all else in the picture."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from shiftshot.images.pages.marks import INK_THRESHOLD, Marks, symbol
from shiftshot.images.pages.morphology import dilated
from shiftshot.images.pages.paper import crop_paper, darkness, middle, page_paper, rim, surroundings
from shiftshot.images.pages.ruling import SMALLEST_PAGE, without_ruling

FAINTEST_INK = 0.04
GRAIN = 0.006  # The usual difference between neighbouring pixels, above which they are smoothed.
EVEN_PAPER = 0.06  # Of the ink's darkness.
THINNEST_STROKE = 0.04  # Of the symbol's size. That is Omniglot's pen, and less would fade away.
SMALLEST_SCENE = 48  # A smaller picture has no room for anything but the symbol.


@dataclass(frozen=True)
class Found:
    ink: np.ndarray  # [rows, columns], from 0 to about 1
    marks: int  # In the whole picture.


def find_ink(shades: np.ndarray, colours: np.ndarray) -> Found | None:
    """The ink in a picture of a page, or in one cropped to the symbol. None if it is blank."""
    if min(shades.shape) >= SMALLEST_PAGE and np.median(np.abs(np.diff(shades[::8]))) > GRAIN:
        shades = ndimage.uniform_filter(shades, 2)
    cropped = _without_grain(darkness(shades, crop_paper(shades)))
    if max(shades.shape) < SMALLEST_SCENE:
        return all_ink(cropped)
    if rim(cropped).max() < EVEN_PAPER * cropped.max():  # A shadow or a desk would reach an edge.
        dark, outside = cropped, np.zeros(shades.shape, bool)
    else:
        dark, outside = flattened(shades, page_paper(shades), colours)
    dark = without_ruling(dark, outside)
    strongest = _strongest(middle(dark * ~outside, 0.9))
    # Cropped to the ink, a symbol's outer strokes look just like the edge of a desk.
    may_be_cropped = _is_tight(cropped)
    if strongest < max(FAINTEST_INK, 0.25 * cropped.max() * may_be_cropped):
        return all_ink(cropped) if may_be_cropped else None
    marks = Marks.find(dark * dilated(~outside, 1), strongest, outside)
    chosen = symbol(marks)
    if may_be_cropped and (
        marks.at_edge[chosen].any() or marks.extent(chosen) < 0.06 * max(dark.shape)
    ):
        return all_ink(cropped)
    return _found(dark / strongest, marks, chosen)


def flattened(
    shades: np.ndarray, paper: np.ndarray, colours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A page's darkness in even light, and where the picture shows something else."""
    return _without_grain(darkness(shades, paper)), surroundings(paper, colours)


def all_ink(dark: np.ndarray) -> Found | None:
    """Every mark but the specks, for a picture that shows nothing but the symbol."""
    if (strongest := _strongest(dark)) < FAINTEST_INK:
        return None
    marks = Marks.find(dark, strongest)
    return _found(dark / strongest, marks, marks.areas >= 0.3 * marks.widths[0] ** 2)


def _found(dark: np.ndarray, marks: Marks, chosen: np.ndarray) -> Found:
    soft_edges = dilated(marks.mask(chosen), 1)
    ink = dark * soft_edges
    (around,) = ndimage.find_objects(soft_edges.astype(np.uint8))
    short, long = sorted(ink[around].shape)
    if (thinnest := round(THINNEST_STROKE * min(long, 1.5 * short))) > 2:
        around = tuple(slice(max(0, s.start - thinnest), s.stop + thinnest) for s in around)
        spines = ink[around] * skeletonize(ink[around] > INK_THRESHOLD)
        ink[around] = np.maximum(ink[around], dilated(spines, (thinnest - 1) // 2))
    return Found(ink, len(chosen))


def _strongest(dark: np.ndarray) -> float:
    """The pen's darkness. A few darker specks do not count."""
    if not dark.any():
        return 0.0
    return float(np.quantile(dark[dark > INK_THRESHOLD * dark.max()], 0.8))


def _without_grain(dark: np.ndarray) -> np.ndarray:
    """The paper's estimate rides on its brightest grains, which leaves all of it a little dark."""
    sample = dark[:: max(1, len(dark) // 100), :: max(1, dark.shape[1] // 100)]
    return np.maximum(dark - min(2 * np.quantile(sample, 0.3), 0.5 * dark.max()), 0)


def _is_tight(dark: np.ndarray) -> bool:
    """Whether ink reaches two opposite edges, and is about centred between the other two."""
    ink = dark > max(FAINTEST_INK, 0.5 * dark.max())
    if not ink.any():
        return False
    margins = np.array([[p.argmax(), np.flip(p).argmax()] for p in (ink.any(0), ink.any(1))])
    slack = 1 + 0.02 * max(dark.shape)
    return bool((margins.max(1) <= slack).any() and np.ptp(margins, axis=1).max() < 12 * slack)
