"""Clean drawings from several sources, in groups of classes that are easily confused."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Generator, Tensor

from shiftshot.common.modelfile import ModelFile
from shiftshot.data.augmentation.pens import resized
from shiftshot.data.episodes import TURNS, Support, Tasks, turned
from shiftshot.images.framing import GLYPH_SHARE
from shiftshot.images.pages.layout import box

KIND = "corpus"
UPRIGHT = 0.5  # The share of tasks that are not turned. A turned class is a class of its own.


class Group(NamedTuple):
    source: str
    classes: list[list[np.ndarray]]  # Each with two or more framed images.


@dataclass(frozen=True)
class Corpus:
    images: Tensor  # uint8 [images, size, size], class by class
    counts: Tensor  # [classes], of images
    groups: Tensor  # [classes]
    sources: list[str]  # Of each group.

    @classmethod
    def of(cls, groups: Iterable[Group]) -> "Corpus":
        found = [group for group in groups if group.classes]
        classes = [(place, c) for place, group in enumerate(found) for c in group.classes]
        return cls(
            torch.from_numpy(np.stack([image for _, images in classes for image in images])),
            torch.tensor([len(images) for _, images in classes]),
            torch.tensor([place for place, _ in classes]),
            [group.source for group in found],
        )

    @classmethod
    def read(cls, path: Path) -> "Corpus":
        file = ModelFile.read(path, KIND)
        return cls(**file.tensors, sources=file.spec["sources"])

    def write(self, path: Path) -> None:
        tensors = {"images": self.images, "counts": self.counts, "groups": self.groups}
        ModelFile(KIND, {"sources": self.sources}, tensors).write(path)

    def sizes(self) -> dict[str, dict[str, int]]:
        counts = {source: self.counts[self._is_from(source)] for source in sorted({*self.sources})}
        return {name: {"classes": len(n), "images": int(n.sum())} for name, n in counts.items()}

    def tasks(
        self, shares: Mapping[str, float], count: int, way: int, size: int, generator: Generator
    ) -> Tasks:
        """One example and one query of each class. A small group is filled up from its source."""
        device = generator.device

        def noise(*shape: int) -> Tensor:
            return torch.rand(shape, generator=generator, device=device).cpu()

        members = torch.stack([self._is_from(source) for source in shares])
        images = members * self.counts
        chances = torch.tensor([*shares.values()]) @ (images / images.sum(1, keepdim=True))
        first = torch.multinomial(chances.to(device), count, True, generator=generator).cpu()
        nearness = (self.groups == self.groups[first, None]).float()
        nearness += members[members[:, first].int().argmax(0)]
        classes = (nearness + noise(count, len(self.counts))).topk(way).indices

        sizes, starts = self.counts[classes], (self.counts.cumsum(0) - self.counts)[classes]
        example = (noise(count, way) * sizes).long() % sizes
        query = (example + 1 + (noise(count, way) * (sizes - 1)).long() % (sizes - 1)) % sizes
        turns = (noise(count) * TURNS).long() % TURNS * (noise(count) > UPRIGHT)
        support, queries = (
            resized(turned(self.images[starts + rows][:, :, None], turns).to(device) / 255, size)
            for rows in (example, query)
        )
        labels = torch.arange(way, device=device).expand(count, -1)
        named = (classes + turns[:, None] * len(self.counts)).to(device)
        return Tasks(Support(support, labels, way, generator), queries, labels, first, named)

    def _is_from(self, source: str) -> Tensor:
        return torch.tensor([name == source for name in self.sources])[self.groups]


def framed(ink: np.ndarray, size: int) -> np.ndarray:
    """Ink in [0, 1] -> uint8 [size, size], placed as `Framing` places a user's symbol."""
    centre, sides = box(ink)
    half, margin = sides.max() / GLYPH_SHARE / 2, max(ink.shape)
    within = tuple((np.concatenate([centre - half, centre + half]) + margin).tolist())
    image = Image.fromarray(np.pad(ink.astype(np.float32), margin))
    shades = np.array(image.resize((size, size), Image.Resampling.LANCZOS, within))
    return np.rint(255 * (shades / shades.max()).clip(0, 1)).astype(np.uint8)


def in_groups(source: str, classes: Sequence[list[np.ndarray]], most: int) -> list[Group]:
    """Neighbouring classes, in groups of about equal size."""
    count = -(-len(classes) // most)
    cuts = [len(classes) * part // count for part in range(count + 1)] if classes else []
    return [Group(source, list(classes[a:b])) for a, b in pairwise(cuts)]
