"""The two blurs of MNIST-C, which the domains of drawings and of photographs share."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage


def glass_blur(x: np.ndarray, rng: Generator) -> np.ndarray:
    # The published code blurs along one axis only: it mistakes the other for colour channels.
    def smear(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter1d(values, 0.7, axis=2, mode="nearest")

    x = np.floor(smear(x) * 255) / 255
    images, positions = np.arange(len(x)), range(x.shape[-1] - 1, 1, -1)
    for row in (*positions, *positions):
        for column in positions:
            swap, up, left = rng.integers(0, 2, (3, len(x)))
            other = images, slice(None), row - up * swap, column - left * swap
            x[:, :, row, column], x[other] = x[other], x[:, :, row, column].copy()
    return smear(x)


def motion_blur(x: np.ndarray, rng: Generator) -> np.ndarray:
    angle = np.radians(rng.uniform(-45, 45, (len(x), 1, 1)))
    weights = np.exp(-(np.arange(21) ** 2) / 18)
    images, pixels, last = np.arange(len(x))[:, None, None], np.arange(x.shape[-1]), x.shape[-1] - 1
    total = np.zeros_like(x).transpose(0, 2, 3, 1)
    for tap, weight in enumerate(weights / weights.sum()):
        rows = np.clip(pixels[:, None] + np.rint(tap * np.sin(angle)).astype(int), 0, last)
        columns = np.clip(pixels + np.rint(tap * np.cos(angle)).astype(int), 0, last)
        total += weight * x[images, :, rows, columns]
    return total.transpose(0, 3, 1, 2)
