"""What one picture says of which recogniser suits it, where there are too few to measure."""

import numpy as np
from skimage.morphology import skeletonize

from shiftshot.data.framing import GLYPH_SHARE, Framing, dark_on_light, shades_of
from shiftshot.data.images import Picture
from shiftshot.data.pages._cells import ink_in_cell
from shiftshot.data.pages.layout import box
from shiftshot.data.pages.marks import INK_THRESHOLD
from shiftshot.data.pages.morphology import closed, dilated
from shiftshot.data.pages.paper import crop_paper, darkness, middle

PLAIN_PAPER = 0.12  # How much the paper of a cell varies, against the darkness of its ink.
MOST_COLOUR = 0.08  # How far the channels of its ink differ.
FINE_PEN = 0.03  # Of a drawing's size. A broader one's lines all survive.


def is_symbol_in_cell(picture: Picture, framing: Framing) -> bool:
    """Whether it is a soft symbol on plain paper, which is too broad to look drawn."""
    page = dark_on_light(picture, framing.ink, framing.reading)
    if not (found := ink_in_cell(shades := shades_of(page))):
        return False
    dark, strokes = darkness(shades, crop_paper(shades)), found.ink >= 0.7 * found.ink.max()
    paper = middle(dark, 0.75)[~middle(dilated(found.ink, 2), 0.75).astype(bool)]
    if paper.size < dark.size / 8 or np.ptp(page[strokes], axis=1).mean() > MOST_COLOUR:
        return False
    return bool(paper.std() < PLAIN_PAPER * (dark[strokes].mean() - paper.mean()))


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
