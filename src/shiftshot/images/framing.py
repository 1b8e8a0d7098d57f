"""Turn pictures into a model's input. Drawings become bright ink on black, framed like Omniglot."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shiftshot.images.decoding import Picture
from shiftshot.images.intensity import Kind, Window
from shiftshot.images.kinds import LATEST_READING, Content, Ink
from shiftshot.images.pages.cells import ink_in_cell
from shiftshot.images.pages.ink import Found, all_ink, find_ink
from shiftshot.images.pages.layout import box, folded, is_row, is_writing
from shiftshot.images.pages.paper import cautious_polarity, polarity

GLYPH_SHARE = 0.63  # What the median Omniglot glyph spans of its image, measured the same way.
ROW_SHARE = 0.9  # What a folded row of letters spans, both ways.
# A drawing this long is folded. Among rows a shorter one is too, so that a word is always alike.
ROW_ASPECT, ASPECT_AMONG_ROWS = 3.2, 1.8
ROW_VOTERS = 12
CLUTTER = 12  # Marks, in an image of the model's own size.
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


class _Reading(NamedTuple):
    polarity: Callable[[np.ndarray], float]
    is_folded: Callable[[np.ndarray, float], bool]
    knows_cells: bool


# How drawings are read. A saved classifier that was made with the first keeps it.
_READINGS = {1: _Reading(polarity, is_row, False), 2: _Reading(cautious_polarity, is_writing, True)}


@dataclass(frozen=True)
class Framing:
    size: int
    channels: int
    content: Content
    ink: Ink = "auto"
    rows: bool = False  # Whether the drawings are mostly rows of letters.
    whole: bool = True  # Whether a photograph is squashed into the square, and not cropped to it.
    reading: int = LATEST_READING  # Which ink finder reads drawings.
    bands: tuple[int, ...] = ()  # Those to read, counted from 1. By default the first three.
    windows: Mapping[Kind, Window] = field(default_factory=dict, hash=False)  # Of deep images.

    def decided_by(self, examples: Iterable[Picture]) -> "Framing":
        """Settle `auto` by a vote. Without one, each picture will decide for itself."""
        if self.content != "drawings":
            return self
        votes, kept, stride, reading = 0.0, [], 1, _READINGS[self.reading]
        for place, picture in enumerate(map(self.windowed, examples)):
            # Pages are large, so only a few are kept for the second vote, from all the classes.
            kept += [picture] if place % stride == 0 else []
            if len(kept) > ROW_VOTERS:
                kept, stride = kept[::2], 2 * stride
            if self.ink == "auto" and picture.cutout is None:
                votes += reading.polarity(shades_of(page_of(picture)))
        ink: Ink = self.ink if not votes else "light" if votes > 0 else "dark"
        found = (
            self.ink_of(picture, dark_on_light(picture, ink, self.reading)) for picture in kept
        )
        aspect = (ROW_ASPECT + ASPECT_AMONG_ROWS) / 2
        rows = sum(reading.is_folded(f.ink, aspect) for f in found if f)
        return replace(self, ink=ink, rows=rows > len(kept) / 2)

    def __call__(self, picture: Picture) -> np.ndarray:
        """uint8 [channels, size, size]. A drawing in which no ink is found is all zeros."""
        picture = self.windowed(picture)
        if self.content == "photos" and self.whole:
            return self._squashed(picture)
        planes = self._photo(picture) if self.content == "photos" else self._drawing(picture)
        return np.rint(np.clip(planes, 0, 1) * 255).astype(np.uint8)

    def windowed(self, picture: Picture) -> Picture:
        window = self.windows.get(picture.levels.kind) if picture.levels else None
        return picture.through(window) if window else picture

    def _squashed(self, picture: Picture) -> np.ndarray:
        shades = (255 * picture.pixels + 0.5).astype(np.uint8)
        image = Image.fromarray(shades[..., 0] if shades.shape[2] == 1 else shades)
        image = image.resize((self.size, self.size), Image.Resampling.BICUBIC)
        image = image.convert("L" if self.channels == 1 else "RGB")
        return np.atleast_3d(np.array(image)).transpose(2, 0, 1)

    def _photo(self, picture: Picture) -> np.ndarray:
        rows, columns, _ = picture.pixels.shape
        side = min(rows, columns)
        return self._cut(self._in_channels(picture.pixels), (columns / 2, rows / 2), (side, side))

    def _drawing(self, picture: Picture) -> np.ndarray:
        page = dark_on_light(picture, self.ink, self.reading)
        shades = shades_of(page)
        if (found := self.ink_of(picture, page)) is None:
            return np.zeros((self.channels, self.size, self.size))
        if shades.shape == (self.size, self.size) and found.marks >= CLUTTER:
            return self._in_channels(1 - page).transpose(2, 0, 1)  # Prepared, and then corrupted.
        ink = found.ink[..., None]
        if self.channels == 3 and picture.cutout is None:
            ink = ink * (1.01 - page) / (1.01 - shades[..., None])  # The pen's own colour.
        if _READINGS[self.reading].is_folded(
            found.ink, ASPECT_AMONG_ROWS if self.rows else ROW_ASPECT
        ):
            ink = folded(ink)
            centre, sides = box(ink.max(-1))
            planes = self._cut(self._in_channels(ink), centre, sides / ROW_SHARE)
        else:
            centre, sides = box(found.ink)
            planes = self._cut(self._in_channels(ink), centre, [sides.max() / GLYPH_SHARE] * 2)
        return planes / max(planes.max(), 1e-6)

    def ink_of(self, picture: Picture, page: np.ndarray) -> Found | None:
        if picture.cutout is not None:
            return all_ink(picture.cutout)
        in_cell = _READINGS[self.reading].knows_cells and ink_in_cell(shades_of(page))
        return in_cell or find_ink(shades_of(page), page)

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


def page_of(picture: Picture) -> np.ndarray:
    return picture.pixels if picture.sheet is None else picture.sheet


def shades_of(pixels: np.ndarray) -> np.ndarray:
    return pixels @ LUMINANCE if pixels.shape[2] == 3 else pixels[..., 0]


def dark_on_light(picture: Picture, ink: Ink, reading: int = 1) -> np.ndarray:
    """A drawing's pixels [rows, columns, 1 or 3], as the negative if its ink is light."""
    if picture.cutout is not None:
        return 1 - picture.cutout[..., None]
    page = page_of(picture)
    light = ink == "light" or (ink == "auto" and _READINGS[reading].polarity(shades_of(page)) > 0)
    return 1 - page if light else page
