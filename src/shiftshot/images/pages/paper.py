"""The paper: how bright it is under each pixel, where it ends, and whether the ink is darker."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import reconstruction

from shiftshot.images.pages.morphology import closed

PEN_WINDOW = 0.1  # Of the page's side. What is narrower is a stroke, and what is wider is light.
COARSE_SIDE = 96
DARKEST_SHADOW = 0.4  # Of the paper's brightness. What is darker is not paper.
OTHER_HUE = 0.1  # The difference in a channel's share of the light at which it is not paper.


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if plane.shape == shape:
        return plane
    how = Image.Resampling.BOX if shape[0] < plane.shape[0] else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(plane.astype(np.float32)).resize((shape[1], shape[0]), how))


def reduced(plane: np.ndarray, side: int) -> np.ndarray:
    """With its longer side at most `side`."""
    scale = min(1, side / max(plane.shape))
    return resized(plane, tuple(max(1, round(length * scale)) for length in plane.shape))


def middle(plane: np.ndarray, share: float = 0.5) -> np.ndarray:
    top, left = (int(length * (1 - share) / 2) for length in plane.shape[:2])
    return plane[top : plane.shape[0] - top, left : plane.shape[1] - left]


def darkness(shades: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """The share of the paper's light that each pixel lacks. A shadow does not change it."""
    return np.maximum(1 - (shades + 0.02) / (paper + 0.02), 0)


def page_paper(shades: np.ndarray) -> np.ndarray:
    """The paper's shade under each pixel of a page.

    A closing fills strokes in, and follows the edge of a shadow or a desk however sharp it is.
    """
    paper = _closed(shades, PEN_WINDOW)
    coarse = reduced(paper, COARSE_SIDE)
    # What is too broad for that, as dark as ink and clear of the edges, is a solid shape.
    seed = np.pad(np.full_like(coarse, coarse.max())[1:-1, 1:-1], 1)[
        : len(coarse), : coarse.shape[1]
    ]
    filled = reconstruction(np.maximum(seed, coarse), coarse, "erosion")
    depth = darkness(coarse, filled)
    if depth.max() < max(0.2, 0.8 * middle(darkness(shades, paper), 0.8).max()):
        return paper
    solid = ndimage.maximum_filter(np.where(depth > depth.max() / 2, filled, 0), 5)
    return np.maximum(paper, resized(solid, paper.shape))


def crop_paper(shades: np.ndarray) -> np.ndarray:
    """The paper's shade where ink may fill most of the picture: a plane through the light part."""
    coarse = reduced(shades, COARSE_SIDE)
    light = coarse >= (threshold_otsu(coarse) + coarse.max()) / 2
    design = np.stack(np.broadcast_arrays(*_plane_terms(coarse.shape)), -1)[light]
    level = np.median(coarse[light])
    slopes = np.linalg.lstsq(design, coarse[light] - level, rcond=0.05)[0]
    terms = zip(slopes, _plane_terms(shades.shape), strict=True)
    return np.maximum(level + sum(slope * term for slope, term in terms), 0).astype(np.float32)


def surroundings(paper: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Where the picture shows something else than the page, such as a desk or a thumb."""
    coarse = reduced(paper, COARSE_SIDE)
    other = coarse < DARKEST_SHADOW * np.median(middle(coarse))
    if colours.shape[2] == 3:
        step = max(1, len(colours) // len(coarse) // 2)
        planes = [resized(colours[::step, ::step, channel], coarse.shape) for channel in range(3)]
        light = np.stack([_closed(plane, PEN_WINDOW) for plane in planes], -1) + 0.05
        hues = light / light.sum(-1, keepdims=True)
        other |= np.abs(hues - np.median(middle(hues), (0, 1))).max(-1) > OTHER_HUE
    labels, _ = ndimage.label(other)
    reaching_an_edge = np.isin(labels, rim(labels)) & other
    return resized(ndimage.binary_dilation(reaching_an_edge).astype(np.float32), paper.shape) > 0.5


def polarity(shades: np.ndarray) -> float:
    """A picture's vote: 1 for light ink, -1 for dark, and nearer 0 if it cannot tell."""
    small = reduced(shades, 4 * COARSE_SIDE)
    if np.ptp(small) < 0.02:
        return 0
    around = ndimage.median_filter(reduced(small, 24), 9, mode="nearest")
    above = small - resized(around, small.shape)
    # Ink is thin, and unlike most of what is near it. The gaps between strokes are only thin.
    dark = np.minimum(_closed(small, PEN_WINDOW) - small, np.maximum(-above, 0))
    light = np.minimum(small + _closed(-small, PEN_WINDOW), np.maximum(above, 0))
    is_light = small > (small.min() + small.max()) / 2
    if 0.3 < is_light.mean() < 0.7 and max(small.shape) <= COARSE_SIDE:
        dark, light = 0 * dark, 0 * light  # In a small, bold crop the gaps are as thin as the ink.
    darks, lights = (float(np.square(evidence).sum()) for evidence in (dark, light))
    if max(darks, lights) > 2 * min(darks, lights) + np.ptp(small) ** 2:
        return 1 if lights > darks else -1
    # Bold marks: the paper is what surrounds them, and failing that it is usually the lighter.
    light_rim = rim(is_light).mean()
    return 1 if light_rim < 0.02 else -1 if light_rim > 0.9 else -0.25


def rim(plane: np.ndarray) -> np.ndarray:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _closed(plane: np.ndarray, share: float) -> np.ndarray:
    """Continued outwards, so that whatever lies along an edge counts as broad."""
    reach = max(2, round(share * max(plane.shape) / 2))
    return closed(np.pad(plane, reach, "edge"), reach)[reach:-reach, reach:-reach]


def _plane_terms(shape: tuple[int, ...]) -> list[np.ndarray]:
    down, across = (np.linspace(-1, 1, length, dtype=np.float32) for length in shape)
    return [np.ones((1, 1), np.float32), down[:, None], across[None]]


def cautious_polarity(shades: np.ndarray) -> float:
    """As `polarity`, but the ink is light only on clear evidence.

    In a bold letter cropped to its ink, the gaps look like light strokes. Real ones have dark paper
    all round them, or else are far narrower than that paper.
    """
    if (vote := polarity(shades)) in (-1, 0):
        return vote
    small = reduced(shades, 2 * COARSE_SIDE)
    is_light = small > np.mean([np.quantile(small, 0.05), middle(small, 0.9).max()])
    light, dark = (
        ndimage.distance_transform_edt(np.pad(m, 1)).max() for m in (is_light, ~is_light)
    )
    is_clear = rim(is_light).mean() < 0.02 or middle(is_light).mean() < 0.1 or dark > 2 * light
    return 1 if is_clear else -0.25
