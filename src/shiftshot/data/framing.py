"""Turn pictures into a model's input. Drawings become bright ink on black, framed like Omniglot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from shiftshot.data.benchmark import Content
from shiftshot.data.images import Picture
from shiftshot.data.pages.ink import Found, all_ink, find_ink
from shiftshot.data.pages.marks import INK_THRESHOLD
from shiftshot.data.pages.paper import polarity
from shiftshot.data.settings import Ink

STRAY_INK = 0.005  # The share of ink, on each side, that may lie outside the glyph.
GLYPH_SHARE = 0.63  # What the median Omniglot glyph spans of its image, measured the same way.
ROW_SHARE = 0.93  # What a row of letters spans.
ROW_ASPECT = 2.0  # It is stretched across towards this.
CLUTTER = 12  # Marks, in an image of the model's own size.
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Framing:
    size: int
    channels: int
    content: Content
    ink: Ink = "auto"

    def decided_by(self, examples: Iterable[Picture]) -> "Framing":
        """Settle `auto` by a vote. Without one, each picture will decide for itself."""
        if self.ink != "auto" or self.content != "drawings":
            return self
        votes = sum(polarity(shades_of(page_of(p))) for p in examples if p.cutout is None)
        return replace(self, ink="light" if votes > 0 else "dark") if votes else self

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
        found = find_ink(shades, page) if picture.cutout is None else all_ink(picture.cutout)
        if found is None:
            return np.zeros((self.channels, self.size, self.size))
        if shades.shape == (self.size, self.size) and found.marks >= CLUTTER:
            return self._in_channels(1 - page).transpose(2, 0, 1)  # Prepared, and then corrupted.
        ink = found.ink[..., None]
        if self.channels == 3 and picture.cutout is None:
            ink = ink * (1.01 - page) / (1.01 - shades[..., None])  # The pen's own colour.
        planes = self._cut(self._in_channels(ink), *_frame(found))
        return planes / max(planes.max(), 1e-6)

    def _in_channels(self, pixels: np.ndarray) -> np.ndarray:
        pixels = shades_of(pixels)[..., None] if self.channels == 1 else pixels
        return np.broadcast_to(pixels, (*pixels.shape[:2], self.channels))

    def _cut(
        self, pixels: np.ndarray, centre: tuple[float, float], sides: tuple[float, float]
    ) -> np.ndarray:
        """The rectangle about a point, at the model's size. Beyond the picture it is black."""
        low, high = (np.add(centre, sign * np.divide(sides, 2)) for sign in (-1, 1))
        whole = (*np.floor(low).tolist(), *np.ceil(high).tolist())
        box = (*(low - whole[:2]).tolist(), *(high - whole[:2]).tolist())
        planes = (Image.fromarray(p.astype(np.float32)) for p in pixels.transpose(2, 0, 1))
        size = (self.size, self.size)
        return np.array([p.crop(whole).resize(size, Image.Resampling.LANCZOS, box) for p in planes])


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


def _frame(found: Found) -> tuple[tuple[float, float], tuple[float, float]]:
    """The centre of the ink, and the width and height of the frame around it."""
    strokes = np.where(found.ink > INK_THRESHOLD, found.ink, 0)
    (left, right), (top, bottom) = _extent(strokes.sum(0)), _extent(strokes.sum(1))
    short, long = sorted((right - left, bottom - top))
    # A row of letters would shrink to a smear. A dash is as flat, but it is a single stroke.
    row = np.clip(long / short - 2, 0, 1) * np.clip(found.length / long - 1.5, 0, 1)
    along = long / (GLYPH_SHARE + row * (ROW_SHARE - GLYPH_SHARE))
    across = along / max(1, long / short / ROW_ASPECT) ** row
    sides = (along, across) if right - left > bottom - top else (across, along)
    return ((left + right) / 2, (top + bottom) / 2), sides


def _extent(profile: np.ndarray) -> tuple[float, float]:
    """Between which positions nearly all of the ink lies."""
    cumulative = np.concatenate([[0], profile.cumsum(dtype=np.float64)]) / profile.sum()
    first, last = np.interp([STRAY_INK, 1 - STRAY_INK], cumulative, np.arange(len(cumulative)))
    return float(first), float(last)
