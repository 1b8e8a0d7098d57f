"""A benchmark on disk: every image of every domain in one memory-mapped array, and its index."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from shiftshot.common.config import Config
from shiftshot.images.kinds import Content, MaybeFraming


class Source(Config):
    """Where the images came from. Every result repeats this."""

    name: str
    split: str
    synthetic: bool = False
    content: Content = "drawings"
    framing: MaybeFraming = None
    digest: str


class Index(Config):
    source: Source
    domains: dict[str, str]  # name -> split
    classes: dict[str, str]  # name -> split
    counts: list[list[int]]  # [domains, classes]; images are stored in this order


@dataclass(frozen=True)
class Benchmark:
    index: Index
    images: np.ndarray  # uint8 [images, channels, size, size]

    @classmethod
    def open(cls, folder: Path | str) -> "Benchmark":
        index = Index.model_validate_json((Path(folder) / "index.json").read_bytes())
        # Copy-on-write: stages share the pages, and torch accepts only writable arrays.
        return cls(index, np.load(Path(folder) / "images.npy", mmap_mode="c"))

    @cached_property
    def counts(self) -> np.ndarray:
        """Images of each class in each domain: [domains, classes]."""
        return np.array(self.index.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        """The row of the first of them: [domains, classes]."""
        return self.counts.cumsum().reshape(self.counts.shape) - self.counts

    @cached_property
    def domain_names(self) -> list[str]:
        return list(self.index.domains)

    @cached_property
    def class_names(self) -> list[str]:
        return list(self.index.classes)

    def domains(self, *splits: str) -> list[int]:
        return [i for i, split in enumerate(self.index.domains.values()) if split in splits]

    def with_training_classes(self, classes: int, images: int) -> "Benchmark":
        """Less the held-out domains that lack that many training classes, of that many images.

        In a user's folder, a held-out domain needs only the test classes.
        """
        splits = dict(self.index.domains)
        for domain in self.domains("test"):
            counts = self.counts[domain, self.classes("train")]
            if np.count_nonzero(counts) < classes or (counts[counts > 0] < images).any():
                splits[self.domain_names[domain]] = "left out"
        return Benchmark(self.index.model_copy(update={"domains": splits}), self.images)

    def classes(self, *splits: str) -> list[int]:
        return [i for i, split in enumerate(self.index.classes.values()) if split in splits]
