"""The 16 domains, for photographs.

MNIST-C's assume bright strokes on black at 28 pixels. As they stand, brightness turns a pale
photograph white, and on larger images fog grows stronger and the blurs milder.
"""

import numpy as np
from numpy.random import Generator

from shiftshot.data.corruptions import imaging
from shiftshot.data.corruptions.blurs import glass_blur, motion_blur

NATIVE_SIZE = 28


def brightness(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Black becomes the same grey as in a drawing, and nothing is clipped."""
    return (x + 1) / 2


def fog(x: np.ndarray, rng: Generator) -> np.ndarray:
    haze = _resized(imaging.plasma(len(x), NATIVE_SIZE, rng), x.shape[-1])
    brightest = x.max((1, 2, 3), keepdims=True)
    return (x + 3 * haze) * brightest / (brightest + 3)


def _at_native_size(blur: imaging.Corruption) -> imaging.Corruption:
    """A blur loses the finer detail anyway, so it can be done at the size it was made for."""
    return lambda x, rng: _resized(blur(_resized(x, NATIVE_SIZE), rng), x.shape[-1])


def _resized(x: np.ndarray, size: int) -> np.ndarray:
    from skimage.transform import resize

    return resize(x, (*x.shape[:2], size, size), order=1, mode="edge").astype(np.float32)


FOR_PHOTOS: dict[str, imaging.Corruption] = {
    "brightness": brightness,
    "fog": fog,
    "glass_blur": _at_native_size(glass_blur),
    "motion_blur": _at_native_size(motion_blur),
}
