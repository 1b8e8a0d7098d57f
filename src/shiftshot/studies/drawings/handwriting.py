"""What people drew: Omniglot's characters and the doodles of Quick, Draw!."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from shiftshot.data.build import CleanImages
from shiftshot.studies.drawings.corpus import Group, framed

CHARACTERS, DOODLES = "characters", "doodles"


def character_groups(clean: CleanImages, split: str, size: int) -> Iterator[Group]:
    """One for each alphabet."""
    alphabets, ends = defaultdict(list), np.cumsum(clean.counts)
    for (name, part), images in zip(
        clean.classes.items(), np.split(clean.images[:, 0], ends[:-1]), strict=True
    ):
        if part == split:
            alphabets[name.rpartition("/")[0]].append(_framed(images, size))
    return (Group(CHARACTERS, classes) for classes in alphabets.values())


def doodle_group(file: Path, size: int) -> Group:
    """From `images` [images, rows, columns, 1] with bright ink, and their `labels`."""
    with np.load(file) as arrays:
        images, labels = arrays["images"][..., 0], arrays["labels"]
    return Group(DOODLES, [_framed(images[labels == label], size) for label in np.unique(labels)])


def _framed(images: Iterable[np.ndarray], size: int) -> list[np.ndarray]:
    return [framed(image / image.max(), size) for image in images if image.any()]
