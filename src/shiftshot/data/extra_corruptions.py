"""Corruptions of your own. Write a function here, and name it under `data.corruptions`.

Each takes float images `x` [images, channels, size, size] in [0, 1] and a seeded generator, and
returns an array of the same shape, which is then clipped to [0, 1]. Draw every random number from
`rng`, so that the benchmark is the same each time it is built.
"""

import numpy as np
from numpy.random import Generator


def gaussian_noise(x: np.ndarray, rng: Generator) -> np.ndarray:
    return x + rng.normal(0, 0.25, x.shape)
