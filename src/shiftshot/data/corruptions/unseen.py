"""Shifts outside the 16 domains, for developing `robust` without looking at the test domains.

Choices are made on the `development` shifts, with validation classes. The `held_out` ones are
scored only by finished models, with test classes. No model trains on either.
"""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.build import CleanImages
from shiftshot.data.corruptions import imaging


def grid(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Squared paper."""
    rows, columns = np.indices(x.shape[-2:])
    down, across = rng.integers(0, 8, (2, len(x), 1, 1, 1))
    return np.maximum(x, 0.6 * (((rows + down) % 8 == 0) | ((columns + across) % 8 == 0)))


def ring(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A circle drawn over the image, as bright as the ink."""
    u, v = _plane(x)
    distance = np.hypot(u - _uniform(x, rng, -0.6, 0.6), v - _uniform(x, rng, -0.6, 0.6))
    pixels_off = np.abs(distance - _uniform(x, rng, 0.3, 0.7)) * x.shape[-1] / 2
    return np.maximum(x, np.clip(1.4 - pixels_off, 0, 1))


def ghost(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A double exposure."""
    angle = rng.uniform(0, 2 * np.pi, len(x))
    copy = imaging.affine(x, [[1, 0], [0, 1]], 3.5 * np.stack([np.cos(angle), np.sin(angle)]))
    return np.maximum(x, 0.7 * copy)


def pixelate(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Means over 3x3 blocks."""
    centres = np.minimum(np.arange(x.shape[-1]) // 3 * 3 + 1, x.shape[-1] - 1)
    return ndimage.uniform_filter(x, 3, axes=(2, 3))[:, :, centres][..., centres]


def dither(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A poor one-bit scan."""
    return (0.06 + 0.8 * x > rng.random(x.shape)).astype(x.dtype)


def glow(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Dark strokes in a bright halo."""
    return np.minimum(3.5 * imaging.blur(x, 1.5), 1) * (1 - x)


def swirl(x: np.ndarray, rng: Generator) -> np.ndarray:
    u, v = _plane(x)
    angle = _uniform(x, rng, -1.1, 1.1) * np.exp(-(u * u + v * v) / 0.5)
    return _read(x, u * np.cos(angle) - v * np.sin(angle), u * np.sin(angle) + v * np.cos(angle))


def perspective(x: np.ndarray, rng: Generator) -> np.ndarray:
    u, v = _plane(x)
    depth = 1 + _uniform(x, rng, -0.4, 0.4) * u + _uniform(x, rng, -0.4, 0.4) * v
    return _read(x, 1.1 * u / depth, 1.1 * v / depth)


def jpeg(x: np.ndarray, rng: Generator) -> np.ndarray:
    def compressed(plane: np.ndarray) -> np.ndarray:
        buffer = io.BytesIO()
        Image.fromarray(np.rint(plane * 255).astype(np.uint8)).save(buffer, "JPEG", quality=3)
        return np.asarray(Image.open(buffer)) / 255

    return np.reshape([compressed(plane) for plane in x.reshape(-1, *x.shape[-2:])], x.shape)


def grating(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A wavy background, in a new direction for each image."""
    u, v = _plane(x)
    angle, phase = _uniform(x, rng, 0, np.pi), _uniform(x, rng, 0, 2 * np.pi)
    return 0.6 * x + 0.2 + 0.2 * np.sin(14 * (u * np.cos(angle) + v * np.sin(angle)) + phase)


def bars(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Two rows in every six are lost."""
    rows = np.arange(x.shape[-1])[:, None] + rng.integers(0, 6, (len(x), 1, 1, 1))
    return x * (rows % 6 >= 2)


def bulge(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A lens held over a random spot."""
    u, v = _plane(x)
    du, dv = u - _uniform(x, rng, -0.4, 0.4), v - _uniform(x, rng, -0.4, 0.4)
    pull = 0.55 * np.exp(-(du * du + dv * dv) / 0.4)
    return _read(x, u - pull * du, v - pull * dv)


def torn_rows(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Each row slips sideways on its own."""
    u, v = _plane(x)
    return _read(x, u + rng.normal(0, 0.08, (len(x), 1, x.shape[-1], 1)), v)


def show_through(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Thin paper: another drawing shows through from the back, mirrored and diffuse."""
    back = imaging.blur(x[rng.permutation(len(x)), ..., ::-1], 0.8)
    return np.maximum(x, np.minimum(1.2 * back, 0.6))


def halftone(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Newsprint: a screen of dots that swell where there is ink."""
    rows, columns = (axis + _uniform(x, rng, 0, 4) for axis in np.indices(x.shape[-2:]))
    screen = 0.5 + 0.25 * (np.cos(np.pi / 2 * rows) + np.cos(np.pi / 2 * columns))
    return (0.12 + 1.5 * imaging.blur(x, 0.6) > screen).astype(x.dtype)


def crease(x: np.ndarray, rng: Generator) -> np.ndarray:
    """A fold, along which the two halves have slipped. One of them lies in shade."""
    u, v = _plane(x)
    angle = _uniform(x, rng, 0, 2 * np.pi)
    side = np.sign(u * np.cos(angle) + v * np.sin(angle) - _uniform(x, rng, -0.3, 0.3))
    slipped = _read(x, u - 0.11 * side * np.sin(angle), v + 0.11 * side * np.cos(angle))
    return np.where(side > 0, 0.3 + 0.4 * slipped, slipped)


def drips(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Wet ink, which runs down one column in three."""
    runs = 0.9 * (rng.random((len(x), 1, x.shape[-1])) < 1 / 3)
    x = x.copy()
    for row in range(1, x.shape[-2]):
        x[:, :, row] = np.maximum(x[:, :, row], runs * x[:, :, row - 1])
    return x


def ringing(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Only a band of spatial frequencies is left, so that every stroke has echoes."""
    frequencies = np.fft.fftfreq(x.shape[-1])
    radius = np.hypot(frequencies[:, None], frequencies)
    return 0.3 + 1.5 * np.fft.ifft2(np.fft.fft2(x) * ((radius > 0.07) & (radius < 0.22))).real


DEVELOPMENT = (
    *(grid, ring, ghost, pixelate, dither, glow, swirl, perspective),
    *(jpeg, grating, bars, bulge, torn_rows),
)
HELD_OUT = (show_through, halftone, crease, drips, ringing)
SHIFTS: dict[str, imaging.Corruption] = {s.__name__: s for s in (*DEVELOPMENT, *HELD_OUT)}
SHIFT_SPLITS = {n: "held_out" if s in HELD_OUT else "development" for n, s in SHIFTS.items()}


def untrained_classes(benchmark: Benchmark) -> CleanImages:
    """The validation and test classes, as the first training domain shows them."""
    domain = benchmark.domains("train")[0]
    counts, starts = benchmark.counts[domain], benchmark.starts[domain]
    classes = [c for c in benchmark.classes("val", "test") if counts[c]]
    names = [benchmark.class_names[c] for c in classes]
    return CleanImages(
        benchmark.index.source,
        np.concatenate([benchmark.images[starts[c] : starts[c] + counts[c]] for c in classes]),
        {name: benchmark.index.classes[name] for name in names},
        counts[classes].tolist(),
    )


def _plane(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column and row coordinates from -1 to 1."""
    axis = np.linspace(-1, 1, x.shape[-1])
    return axis[None, None, None, :], axis[None, None, :, None]


def _uniform(x: np.ndarray, rng: Generator, low: float, high: float) -> np.ndarray:
    return rng.uniform(low, high, (len(x), 1, 1, 1))


def _read(x: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    rows, columns = np.broadcast_arrays(*((c[:, 0] + 1) * (x.shape[-1] - 1) / 2 for c in (v, u)))
    return imaging.resample(x, rows, columns)
