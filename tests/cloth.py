"""Synthetic woven cloth, with or without a spot."""

import numpy as np
from PIL import Image


def cloth(seed, across=1, spot=None, shade=255):
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((56, 56 * across))
    weave = np.sin(rows + rng.uniform(0, 7)) * np.sin(columns + rng.uniform(0, 7))
    pixels = (
        rng.normal((150, 110, 70), 6) + 25 * weave[..., None] + rng.normal(0, 6, (*rows.shape, 3))
    )
    if spot is not None:
        pixels[np.hypot(rows - spot[0], columns - spot[1]) < 6] = 40, shade, shade
    return pixels.clip(0, 255).astype(np.uint8)


def write_cloth(folder, seeds, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        Image.fromarray(cloth(seed, **options)).save(folder / f"{seed}.png")
    return folder
