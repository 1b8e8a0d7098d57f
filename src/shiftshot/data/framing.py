"""Turn pictures into a model's input. Drawings become bright ink on black, framed like Omniglot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shiftshot.data.benchmark import Content
from shiftshot.data.images import Picture
from shiftshot.data.pages.ink import Found, all_ink, find_ink
from shiftshot.data.pages.layout import box, folded, is_row
from shiftshot.data.pages.paper import polarity
from shiftshot.data.settings import Ink

GLYPH_SHARE = 0.63  # What the median Omniglot glyph spans of its image, measured the same way.
ROW_SHARE = 0.9  # What a folded row of letters spans, both ways.
# A drawing this long is folded. Among rows a shorter one is too, so that a word is always alike.
ROW_ASPECT, ASPECT_AMONG_ROWS = 3.2, 1.8
ROW_VOTERS = 12
CLUTTER = 12  # Marks, in an image of the model's own size.
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Framing:
    size: int
    channels: int
    content: Content
    ink: Ink = "auto"
    rows: bool = False  # Whether the drawings are mostly rows of letters.

    def decided_by(self, examples: Iterable[Picture]) -> "Framing":
        """Settle `auto` by a vote. Without one, each picture will decide for itself."""
        if self.content != "drawings":
            return self
        votes, kept, stride = 0.0, [], 1
        for place, picture in enumerate(examples):
            # Pages are large, so only a few are kept for the second vote, from all the classes.
            kept += [picture] if place % stride == 0 else []
            if len(kept) > ROW_VOTERS:
                kept, stride = kept[::2], 2 * stride
            if self.ink == "auto" and picture.cutout is None:
                votes += polarity(shades_of(page_of(picture)))
        ink: Ink = self.ink if not votes else "light" if votes > 0 else "dark"
        found = (_ink_of(picture, dark_on_light(picture, ink)) for picture in kept)
        rows = sum(is_row(f.ink, (ROW_ASPECT + ASPECT_AMONG_ROWS) / 2) for f in found if f)
        return replace(self, ink=ink, rows=rows > len(kept) / 2)

    def __call__(self, picture: Picture) -> np.ndarray:
        """uint8 [channels, size, size]. A drawing in which no ink is found is all zeros."""
        planes = self._photo(picture) if self.content == "photos" else self._drawing(picture)
        return np.rint(np.clip(planes, 0, 1) * 255).astype(np.uint8)

    def _photo(self, picture: Picture) -> np.ndarray:
        rows, columns, _ = picture.pixels.shape
        side = min(rows, columns)
        return self._cut(self._in_channels(picture.pixels), (columns / 2, rows / 2), (side, side))

    def _drawing(self, picture: Picture) -> np.ndarray:
        page = dark_on_light(picture, self.ink)
        shades = shades_of(page)
        if (found := _ink_of(picture, page)) is None:
            return np.zeros((self.channels, self.size, self.size))
        if shades.shape == (self.size, self.size) and found.marks >= CLUTTER:
            return self._in_channels(1 - page).transpose(2, 0, 1)  # Prepared, and then corrupted.
        ink = found.ink[..., None]
        if self.channels == 3 and picture.cutout is None:
            ink = ink * (1.01 - page) / (1.01 - shades[..., None])  # The pen's own colour.
        if is_row(found.ink, ASPECT_AMONG_ROWS if self.rows else ROW_ASPECT):
            ink = folded(ink)
            centre, sides = box(ink.max(-1))
            planes = self._cut(self._in_channels(ink), centre, sides / ROW_SHARE)
        else:
            centre, sides = box(found.ink)
            planes = self._cut(self._in_channels(ink), centre, [sides.max() / GLYPH_SHARE] * 2)
        return planes / max(planes.max(), 1e-6)

    def _in_channels(self, pixels: np.ndarray) -> np.ndarray:
        pixels = shades_of(pixels)[..., None] if self.channels == 1 else pixels
        return np.broadcast_to(pixels, (*pixels.shape[:2], self.channels))

    def _cut(self, pixels: np.ndarray, centre: ArrayLike, sides: ArrayLike) -> np.ndarray:
        """The rectangle about a point, at the model's size. Beyond the picture it is black."""
        low, high = (np.add(centre, sign * np.divide(sides, 2)) for sign in (-1, 1))
        whole = (*np.floor(low).tolist(), *np.ceil(high).tolist())
        within = (*(low - whole[:2]).tolist(), *(high - whole[:2]).tolist())
        planes = (Image.fromarray(p.astype(np.float32)) for p in pixels.transpose(2, 0, 1))
        size = (self.size, self.size)
        return np.array(
            [p.crop(whole).resize(size, Image.Resampling.LANCZOS, within) for p in planes]
        )


def _ink_of(picture: Picture, page: np.ndarray) -> Found | None:
    return find_ink(shades_of(page), page) if picture.cutout is None else all_ink(picture.cutout)


def page_of(picture: Picture) -> np.ndarray:
    return picture.pixels if picture.sheet is None else picture.sheet


def shades_of(pixels: np.ndarray) -> np.ndarray:
    return pixels @ LUMINANCE if pixels.shape[2] == 3 else pixels[..., 0]


def dark_on_light(picture: Picture, ink: Ink) -> np.ndarray:
    """A drawing's pixels [rows, columns, 1 or 3], as the negative if its ink is light."""
    if picture.cutout is not None:
        return 1 - picture.cutout[..., None]
    page = page_of(picture)
    light = ink == "light" or (ink == "auto" and polarity(shades_of(page)) > 0)
    return 1 - page if light else page
