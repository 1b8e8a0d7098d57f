"""Telling drawings from photographs by their look."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from shiftshot.images.decoding import Picture
from shiftshot.images.framing import GLYPH_SHARE, Framing, dark_on_light, shades_of
from shiftshot.images.pages.cells import ink_in_cell
from shiftshot.images.pages.ink import flattened
from shiftshot.images.pages.layout import box
from shiftshot.images.pages.marks import INK_THRESHOLD
from shiftshot.images.pages.morphology import closed, dilated
from shiftshot.images.pages.paper import crop_paper, darkness, middle, page_paper, reduced
from shiftshot.images.pages.ruling import without_ruling
from shiftshot.transfer.cache import FeatureCache

# `detailed` is marks on plain paper that the model for symbols would not do justice to.
Look = Literal["symbol", "detailed", "photo"]
SIDE = 256
# Against the darkness of the ink: how much shows away from it, and how much it varies where broad.
MOST_BACKGROUND = 0.018
MOST_TEXTURE = 0.05


def look_of(picture: Picture, framing: Framing) -> Look:
    """That of a file is kept in the feature cache."""
    identity = f"look {framing} {Path(__file__).read_text('utf-8')}"
    cache = FeatureCache.of_user(identity) if picture.source else None
    if cache and picture.source and (entry := cache.get(picture.source)):
        return get_args(Look)[entry["look"][0]]
    look = _look_of(framing.windowed(picture), framing)
    if cache and picture.source:
        cache.put(picture.source, {"look": np.array([get_args(Look).index(look)])})
    return look


def _look_of(picture: Picture, framing: Framing) -> Look:
    if not (looks_drawn(picture) or is_symbol_in_cell(picture, framing)):
        return "photo"
    plain = is_of_one_pen(picture, framing) and surviving_share(picture, framing) >= SURVIVING
    return "symbol" if plain else "detailed"


def looks_drawn(picture: Picture) -> bool:
    """Whether a picture is marks of one pen on plain or ruled paper, however it was taken."""
    if picture.cutout is not None:  # Strokes are of few colours, and an object is shaded.
        core = ndimage.binary_erosion(picture.cutout > 0.9, iterations=4)
        return not core.any() or bool(shades_of(picture.pixels)[core].std() < MOST_TEXTURE)
    page = dark_on_light(picture, "auto")
    shades = reduced(shades_of(page), SIDE)
    paper = page_paper(shades)
    dark, outside = flattened(shades, paper, page)
    dark, on_page = middle(without_ruling(dark, outside), 0.8), middle(~outside, 0.8)
    if not on_page.any() or (strongest := np.quantile(dark[on_page], 0.999)) < 0.01:
        return True
    ink = dark > strongest / 2
    away = on_page & ~ndimage.binary_dilation(ink, iterations=2)
    core = ndimage.binary_erosion(ink, iterations=2)
    # Flattening takes an even texture for grain, so that is counted apart.
    grain = np.median(darkness(shades, paper))
    plain = away.any() and dark[away].mean() + grain / 10 < MOST_BACKGROUND * strongest
    # A pen's thin line may be uneven, but nothing drawn is both broad and shaded.
    broad = ndimage.binary_erosion(ink, iterations=4).sum() > 0.15 * ink.sum()
    return bool(plain and not (broad and dark[core].std() > MOST_TEXTURE * strongest))


PLAIN_PAPER = 0.12  # How much the paper of a cell varies, against the darkness of its ink.
MOST_TINT = 0.2  # How far the channels of its ink differ, each as a share of the paper's.
SURVIVING = 0.87  # The share of a drawing's lines, below which it is a sketch and not a symbol.
# No pen leaves this share of its marks faint and away from its lines, which vary so in darkness.
FAINT_PARTS, EVEN_DARKNESS = 0.015, 0.12
# A mark whose area is at most this many times the square of its half-width is a blot. If it also
# has this much colour, it is an object, such as a leaf.
BLOT, COLOURED = 22, 0.12
# A pattern fills its picture, with lines of many widths that are this many times its side in all.
PATTERN_WIDTH, PATTERN_LENGTH = 1.6, 3.5
FINE_PEN = 0.03  # Of a drawing's size. A broader one's lines all survive.


def is_symbol_in_cell(picture: Picture, framing: Framing) -> bool:
    """Whether it is a soft symbol on plain paper, which is too broad to look drawn."""
    page = dark_on_light(picture, framing.ink, framing.reading)
    if not (found := ink_in_cell(shades := shades_of(page))):
        return False
    dark, strokes = darkness(shades, crop_paper(shades)), found.ink >= 0.7 * found.ink.max()
    paper = middle(dark, 0.75)[~middle(dilated(found.ink, 2), 0.75).astype(bool)]
    tint = page[strokes].mean(0) / (np.median(page, (0, 1)) + 0.01)
    if paper.size < dark.size / 8 or np.ptp(tint) > MOST_TINT:
        return False
    return bool(paper.std() < PLAIN_PAPER * (dark[strokes].mean() - paper.mean()))


def is_of_one_pen(picture: Picture, framing: Framing) -> bool:
    """Whether its marks are a pen's strokes, and not an organism on white or a printed circuit."""
    page = dark_on_light(picture, framing.ink, framing.reading)
    if not (found := framing.ink_of(picture, page)):
        return True
    shades, side, marks = (
        shades_of(page),
        box(found.ink)[1].max(),
        found.ink > 0.3 * found.ink.max(),
    )
    if not (lines := skeletonize(marks)).any():
        return True
    usual, widest = np.quantile(ndimage.distance_transform_edt(marks)[lines], [0.5, 0.95])
    fills = side > 0.95 * max(shades.shape) and lines.sum() > PATTERN_LENGTH * side
    if fills and widest > PATTERN_WIDTH * usual:
        return False
    if _is_coloured_object(page, marks):
        return False
    if (shades > 0.99).mean() < 0.5:  # On a photographed page, the light and the paper vary too.
        return True
    along = ndimage.maximum_filter(1 - shades, 3)[lines]
    dark = (1 - shades) / np.quantile(along, 0.9)
    away = ndimage.distance_transform_edt(dark < 0.5) > 1.5 * usual + 1
    return bool(
        away[dark > 0.06].mean() < FAINT_PARTS or along.std() < EVEN_DARKNESS * along.mean()
    )


def _is_coloured_object(page: np.ndarray, marks: np.ndarray) -> bool:
    """Flattening hollows a broad mark out, so its shape is taken from the page itself."""
    shades = shades_of(page)
    solid = shades < (np.median(shades) + shades.min()) / 2
    breadth = ndimage.distance_transform_edt(solid).max()
    if breadth < 6 or solid.sum() > BLOT * breadth**2 or marks[solid].mean() < 0.1:
        return False
    tint = page[solid].mean(0) / (np.median(page, (0, 1)) + 0.01)
    return bool(np.ptp(tint) > COLOURED * tint.max())


def surviving_share(picture: Picture, framing: Framing) -> float:
    """Of the length of a drawing's lines, once framed. A sketch's fine ones run together."""
    page = dark_on_light(picture, framing.ink, framing.reading)
    if not (found := framing.ink_of(picture, page)):
        return 1
    shades, side = shades_of(page), box(found.ink)[1].max()
    dark = darkness(shades, closed(shades, max(2, int(side / 10)))) * (found.ink > INK_THRESHOLD)
    ink = dark > INK_THRESHOLD * np.quantile(dark[found.ink > INK_THRESHOLD], 0.95)
    length = skeletonize(ink).sum()
    if ink.sum() >= FINE_PEN * side * length or ink_in_cell(shades):
        return 1
    framed = skeletonize(framing(picture).max(0) > 255 * INK_THRESHOLD)
    return min(1, framed.sum() / (GLYPH_SHARE * framing.size) * side / length)
