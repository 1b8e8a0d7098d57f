"""Telling drawings from photographs by their look."""

import numpy as np
from scipy import ndimage

from shiftshot.data.framing import dark_on_light, shades_of
from shiftshot.data.images import Picture
from shiftshot.data.pages.ink import flattened
from shiftshot.data.pages.paper import darkness, middle, page_paper, reduced
from shiftshot.data.pages.ruling import without_ruling

SIDE = 256
# Against the darkness of the ink: how much shows away from it, and how much it varies where broad.
MOST_BACKGROUND = 0.018
MOST_TEXTURE = 0.05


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
