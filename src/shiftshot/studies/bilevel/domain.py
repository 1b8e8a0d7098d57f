"""A data set as the second pipeline sees it: classes, their split, and images read on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from shiftshot.common.seeds import derive_seed

Key = tuple[int, int]  # A class, and an image of it.


@dataclass(frozen=True)
class Domain:
    name: str
    origin: str
    splits: dict[str, list[int]]  # train, val and test -> classes
    count: Callable[[int], int]  # A class's number of images.
    pixels: Callable[[Key], np.ndarray]  # uint8 [rows, columns, 1 or 3]
    size: int
    # For a split, sets of classes that an episode stays within: alphabets, or nodes of a hierarchy.
    groups: dict[str, list[list[int]]] = field(default_factory=dict)
    hierarchical: bool = False  # Then an episode takes its whole group, up to the most ways.

    def read(self, keys: Sequence[Key]) -> Tensor:
        """uint8 [images, 3, size, size]. Several threads may read at once."""
        return torch.from_numpy(np.stack([self._read(key) for key in keys])).permute(0, 3, 1, 2)

    def _read(self, key: Key) -> np.ndarray:
        pixels = np.atleast_3d(self.pixels(key))
        pixels = pixels.repeat(3 // pixels.shape[2], 2)
        if pixels.shape[:2] == (self.size, self.size):
            return pixels
        return np.asarray(
            Image.fromarray(pixels).resize((self.size, self.size), Image.Resampling.BILINEAR)
        )


def split_classes(name: str, classes: int, *, seen: bool) -> dict[str, list[int]]:
    """Meta-Dataset's proportions, 70 / 15 / 15, in a seeded order. An unseen domain is all test."""
    if not seen:
        return {"train": [], "val": [], "test": list(range(classes))}
    order = sorted(range(classes), key=lambda label: derive_seed(name, "split", label))
    held = max(5, round(0.15 * classes))
    return {
        "train": sorted(order[2 * held :]),
        "val": sorted(order[:held]),
        "test": sorted(order[held : 2 * held]),
    }
