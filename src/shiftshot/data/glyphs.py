"""Synthetic glyphs for the `demo` profile: seeded stroke programs, redrawn by unsteady writers."""

import numpy as np
from numpy.random import Generator

from shiftshot.common.digests import pixel_digest
from shiftshot.data.benchmark import Source
from shiftshot.data.build import CleanImages

CLASSES = {"train": 200, "val": 30, "test": 40}
WRITERS = 10
SIZE = 28
POINTS_PER_STROKE = 24


def load_glyphs() -> CleanImages:
    rng = np.random.default_rng(0)
    classes = {f"{split}{i:03}": split for split, count in CLASSES.items() for i in range(count)}
    images = np.concatenate([draw(stroke_program(rng), WRITERS, SIZE, rng) for _ in classes])
    source = Source(
        name="synthetic glyphs", split="built in", synthetic=True, digest=pixel_digest(images)
    )
    return CleanImages(source, images, classes, [WRITERS] * len(classes))


def stroke_program(rng: Generator) -> np.ndarray:
    """Two to four cubic Bezier strokes [strokes, 4, 2] that fill [-1, 1], often joined."""
    strokes = rng.uniform(-1, 1, (rng.integers(2, 5), 4, 2))
    for index in range(1, len(strokes)):
        if rng.random() < 0.6:
            strokes[index, 0] = strokes[rng.integers(index), rng.choice([0, 3])]
    points = _trace(strokes)
    low, high = points.min(0), points.max(0)
    return (strokes - (low + high) / 2) / (high - low).max() * 2


def draw(program: np.ndarray, writers: int, size: int, rng: Generator) -> np.ndarray:
    """Each writer bends the strokes, slants and moves the glyph: uint8 [writers, 1, size, size]."""
    points = _trace(program + rng.normal(0, 0.08, (writers, *program.shape)))
    points = points @ (np.eye(2) + rng.normal(0, 0.07, (writers, 2, 2)))
    points = (points + rng.normal(0, 0.06, (writers, 1, 2))) * 0.33 * size + (size - 1) / 2
    squared = (points[..., None].astype(np.float32) - np.arange(size, dtype=np.float32)) ** 2
    distance = np.sqrt((squared[:, :, 0, :, None] + squared[:, :, 1, None, :]).min(1))
    ink = np.clip(rng.uniform(1.1, 1.5, (writers, 1, 1)) - distance, 0, 1)
    return np.rint(ink * 255).astype(np.uint8)[:, None]


def _trace(strokes: np.ndarray) -> np.ndarray:
    """Points along Bezier strokes: [..., strokes, 4, 2] -> [..., points, 2]."""
    t = np.linspace(0, 1, POINTS_PER_STROKE)[:, None]
    basis = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    return (basis @ strokes).reshape(*strokes.shape[:-3], -1, 2)
