"""A heat map over a picture."""

import numpy as np
from PIL import Image
from torch import Tensor

MOST_OPAQUE = 0.6  # What is under the map should still be seen.


def with_heat(image: Image.Image, values: Tensor, cool: float, hot: float) -> Image.Image:
    """Clear at `cool`, and from there through red to yellow at `hot`."""
    smooth = Image.fromarray(values.float().numpy()).resize(image.size, Image.Resampling.BICUBIC)
    heat = ((np.asarray(smooth) - cool) / max(hot - cool, 1e-6)).clip(0, 1)[..., None]
    colours = 255 * np.concatenate([np.ones_like(heat), (2 * heat - 1).clip(0, 0.9), 0 * heat], 2)
    opacity = MOST_OPAQUE * np.minimum(1, 2 * heat)
    blend = (1 - opacity) * np.asarray(image.convert("RGB")) + opacity * colours
    return Image.fromarray(blend.round().astype(np.uint8))
