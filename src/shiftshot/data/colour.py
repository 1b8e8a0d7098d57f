"""C-CIFAR PT (thesis section 5.2.6): colour images under corruptions."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from shiftshot.common.digests import pixel_digest
from shiftshot.data import glyphs, sources
from shiftshot.data.benchmark import Source
from shiftshot.data.build import CleanImages
from shiftshot.data.corruptions import imaging
from shiftshot.data.corruptions.mnist_c import CORRUPTIONS
from shiftshot.data.domains import DOMAIN_SPLITS

ColourDataset = Literal["cifar10", "generated"]
SUBSET = "multidomain/cifar10.npz"


def contrast(x: np.ndarray, rng: Generator) -> np.ndarray:
    return 0.3 * x + 0.7 * x.mean((2, 3), keepdims=True)


def saturate(x: np.ndarray, rng: Generator) -> np.ndarray:
    return 4 * x - 3 * x.mean(1, keepdims=True)


def hue(x: np.ndarray, rng: Generator) -> np.ndarray:
    return np.roll(x, 1, axis=1)


_COLOUR: dict[str, imaging.Corruption] = {c.__name__: c for c in (contrast, saturate, hue)}
COLOUR_CORRUPTIONS = CORRUPTIONS | _COLOUR
COLOUR_SPLITS = DOMAIN_SPLITS | dict.fromkeys(_COLOUR, "train")


def load_colour(dataset: ColourDataset, per_class: int) -> CleanImages:
    """The first `per_class` images of each of ten classes, all of them training classes."""
    if dataset == "generated":
        name, (images, labels, names) = "synthetic colour glyphs", _generated(per_class)
    elif subset := sources.find(SUBSET):
        name, (images, labels, names) = f"CIFAR-10 ({SUBSET})", _from_npz(subset)
    else:
        name, (images, labels, names) = "CIFAR-10 (torchvision's download)", _from_torchvision()
    groups = [images[labels == label][:per_class] for label in range(len(names))]
    chosen = np.ascontiguousarray(np.concatenate(groups).transpose(0, 3, 1, 2))
    source = Source(
        name=name,
        split="no held-out classes",
        synthetic=dataset == "generated",
        content="photos",
        digest=pixel_digest(chosen),
    )
    return CleanImages(source, chosen, dict.fromkeys(names, "train"), [len(g) for g in groups])


def _from_npz(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    with np.load(path) as file:
        return file["images"], file["labels"], file["class_names"].tolist()


def _from_torchvision() -> tuple[np.ndarray, np.ndarray, list[str]]:
    from torchvision.datasets import CIFAR10

    advice = f"Put a subset at {sources.data_root() / SUBSET}. `make demo` needs no data."
    with sources.downloading("CIFAR-10", advice):
        cifar = CIFAR10(sources.cache_root() / "torchvision", download=True)
    return cifar.data, np.array(cifar.targets), cifar.classes


def _generated(per_class: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    rng = np.random.default_rng(0)
    ink = np.concatenate(
        [glyphs.draw(glyphs.stroke_program(rng), per_class, 32, rng) for _ in range(10)]
    )
    paper, pen = (
        rng.uniform(0, 110, (len(ink), 3, 1, 1)),
        rng.uniform(140, 255, (len(ink), 3, 1, 1)),
    )
    images = (paper + (pen - paper) * ink / 255).astype(np.uint8).transpose(0, 2, 3, 1)
    return images, np.arange(10).repeat(per_class), [f"glyph{i}" for i in range(10)]
