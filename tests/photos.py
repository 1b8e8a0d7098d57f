"""Synthetic photographs, and a tiny backbone for them."""

import numpy as np
from scipy import ndimage

from shiftshot.training.loop import seeded

COLOURS = {"moss": (60, 150, 60), "rust": (170, 80, 40), "sky": (70, 110, 190)}
LABELS = np.repeat(list(COLOURS), 4)


def photographs(each=4, seed=0):
    rng = np.random.default_rng(seed)

    def photograph(colour):
        texture = ndimage.gaussian_filter(rng.normal(0, 150, (*rng.integers(50, 90, 2), 1)), 1.5)
        return np.clip(colour + texture, 0, 255).astype(np.uint8)

    return [photograph(colour) for colour in COLOURS.values() for _ in range(each)]


def write_backbone(folder, seed=0):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    with seeded(seed):
        Dinov2Model(Dinov2Config(**shape, image_size=28, patch_size=14)).save_pretrained(folder)
    BitImageProcessor(crop_size={"height": 28, "width": 28}).save_pretrained(folder)
    return folder
