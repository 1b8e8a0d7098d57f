"""An image's colours, apart from its shapes. Pretraining teaches a network to ignore them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

SIDE = 32
SHARES = np.linspace(0.02, 0.98, 13)


def colour_quantiles(images: Tensor) -> Tensor:
    """uint8 [images, 3, size, size] -> quantiles of L, a and b, [images, 39] in about [-1, 1]."""
    from skimage.color import rgb2lab

    small = F.adaptive_avg_pool2d(images.float(), SIDE).flatten(2).mT / 255
    quantiles = np.quantile(rgb2lab(small.numpy()), SHARES, axis=1)
    return torch.from_numpy(quantiles).float().movedim(0, 2).flatten(1) / 100
