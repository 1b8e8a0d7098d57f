"""Turn pictures into a model's input. Drawings become bright ink on black, framed like Omniglot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from shiftshot.data.benchmark import Content
from shiftshot.data.images import Picture
from shiftshot.data.settings import Ink

INK_THRESHOLD = 0.35  # Of the strongest ink. Anything fainter does not count towards the frame.
STRAY_INK = 0.005  # The share of ink, on each side, that may lie outside the glyph: dust.
GLYPH_SHARE = 0.63  # What the median Omniglot glyph spans of its image, measured the same way.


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
        votes = sum(_polarity(picture) for picture in examples if picture.cutout is None)
        return replace(self, ink="light" if votes > 0 else "dark") if votes else self

    def __call__(self, picture: Picture) -> np.ndarray:
        """uint8 [channels, size, size]."""
        planes = self._photo(picture) if self.content == "photos" else self._drawing(picture)
        return np.rint(np.clip(planes, 0, 1) * 255).astype(np.uint8)

    def _photo(self, picture: Picture) -> np.ndarray:
        rows, columns, _ = picture.pixels.shape
        return self._cut(
            self._in_channels(picture.pixels), columns / 2, rows / 2, min(rows, columns)
        )

    def _drawing(self, picture: Picture) -> np.ndarray:
        if picture.cutout is not None:
            bright = self._in_channels(picture.cutout[..., None])
        else:
            dark = self.ink == "dark" or (self.ink == "auto" and _polarity(picture) < 0)
            bright = self._in_channels(1 - picture.pixels if dark else picture.pixels)
        ink = np.maximum(bright - _paper(bright), 0)
        strength = ink.max(-1)
        if strength.max() < 0.02:  # Blank.
            return np.zeros((self.channels, self.size, self.size))
        strokes = np.where(strength > INK_THRESHOLD * strength.max(), strength, 0)
        (left, right), (top, bottom) = _extent(strokes.sum(0)), _extent(strokes.sum(1))
        span = max(right - left, bottom - top)
        # Marks from edge to edge at the model's own size: a prepared image with clutter in it.
        if strength.shape == (self.size, self.size) and span > self.size - 1.5:
            return bright.transpose(2, 0, 1)
        planes = self._cut(ink, (left + right) / 2, (top + bottom) / 2, span / GLYPH_SHARE)
        return planes / max(planes.max(), 1e-6)

    def _in_channels(self, pixels: np.ndarray) -> np.ndarray:
        if pixels.shape[-1] == 3 and self.channels == 1:
            return pixels @ np.array([[0.299], [0.587], [0.114]], np.float32)
        return np.broadcast_to(pixels, (*pixels.shape[:2], self.channels))

    def _cut(self, pixels: np.ndarray, column: float, row: float, side: float) -> np.ndarray:
        """The square about a point, at the model's size. Beyond the picture it is black."""
        left, top = column - side / 2, row - side / 2
        whole = (
            int(np.floor(left)),
            int(np.floor(top)),
            int(np.ceil(left + side)),
            int(np.ceil(top + side)),
        )
        box = left - whole[0], top - whole[1], left + side - whole[0], top + side - whole[1]
        squares = (
            Image.fromarray(plane.astype(np.float32)).crop(whole)
            for plane in pixels.transpose(2, 0, 1)
        )
        return np.array(
            [s.resize((self.size, self.size), Image.Resampling.LANCZOS, box) for s in squares]
        )


def _polarity(picture: Picture) -> int:
    """1 for light ink, -1 for dark and 0 for none: ink is the long tail, away from the paper."""
    shades = picture.pixels.mean(-1, keepdims=True)
    return int(np.sign(np.round(((shades - _paper(shades)) ** 3).sum(), 4)))


def _paper(pixels: np.ndarray) -> np.ndarray:
    """The paper's shade under each pixel, in uneven light: a smooth surface that ignores ink."""
    rows, columns, channels = pixels.shape
    down, across = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    terms = [np.ones(1), down, across, down * down, down * across, across * across]
    sparse = slice(None, None, max(1, rows // 48)), slice(None, None, max(1, columns // 48))
    design = np.stack([np.broadcast_to(t, (rows, columns))[sparse].ravel() for t in terms], 1)
    samples = pixels[sparse].reshape(-1, channels)
    fitted = np.median(samples, 0)
    for _ in range(3):
        misfit = np.abs(samples - fitted).max(1)
        blank = misfit <= 2 * np.median(misfit) + 1e-3
        coefficients = np.linalg.lstsq(design[blank], samples[blank], rcond=None)[0]
        fitted = design @ coefficients
    surface = sum(term[..., None] * row for term, row in zip(terms, coefficients, strict=True))
    return np.asarray(surface, np.float32)


def _extent(profile: np.ndarray) -> tuple[float, float]:
    """Between which positions nearly all of the ink lies."""
    cumulative = np.concatenate([[0], profile.cumsum(dtype=np.float64)]) / profile.sum()
    first, last = np.interp([STRAY_INK, 1 - STRAY_INK], cumulative, np.arange(len(cumulative)))
    return float(first), float(last)
