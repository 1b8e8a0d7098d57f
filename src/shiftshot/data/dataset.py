"""Corrupted-Omniglot for use outside the pipeline."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock
from torch import Tensor
from torch.utils.data import Dataset

from shiftshot.common.config import parse
from shiftshot.common.errors import unknown
from shiftshot.data import omniglot, sources
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.build import build_corrupted
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.data.episodes import ImageStore, TaskShape, fixed_episodes


class Episode(NamedTuple):
    support: Tensor  # [way * shot, 1, 28, 28]
    support_labels: Tensor
    queries: Tensor  # [way * queries, 1, 28, 28]
    query_labels: Tensor
    domain: str


class CorruptedOmniglot(Dataset[tuple[Tensor, int, int]]):
    """The benchmark as a torch data set. Its first use builds all 16 domains, which take 400 MB.

    An item is `(image, class, domain)`: a float image [1, 28, 28] in [0, 1], and positions in the
    attributes `classes` and `domains`.

    Args:
        classes: `train`, `val` or `test`.
        domains: `train`, `test`, `all`, or the names of one or more.
        root: Where the images are kept. By default, in your cache folder.

    Example:
        >>> dataset = CorruptedOmniglot(classes="test", domains="fog")  # doctest: +SKIP
        >>> image, label, domain = dataset[0]  # doctest: +SKIP
    """

    def __init__(
        self,
        classes: str = "train",
        domains: str | Sequence[str] = "train",
        root: Path | str | None = None,
    ) -> None:
        if classes not in omniglot.CLASSES:
            raise unknown("classes", classes, omniglot.CLASSES)
        if isinstance(domains, str):
            in_split = [name for name, split in DOMAIN_SPLITS.items() if domains in (split, "all")]
            domains = in_split or [domains]
        for name in domains:
            if name not in DOMAIN_SPLITS:
                raise unknown("domains", name, ["train", "test", "all", *DOMAIN_SPLITS])

        self._folder = Path(root or sources.cache_root()) / "corrupted-omniglot"
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if not (self._folder / "index.json").exists():
                build_corrupted(omniglot.load_omniglot(), self._folder)
        self._benchmark, self._split = Benchmark.open(self._folder), classes
        self._class_ids = self._benchmark.classes(classes)
        self._domain_ids = [self._benchmark.domain_names.index(name) for name in domains]
        self._drawings = int(self._benchmark.counts.min())
        self.classes = [self._benchmark.class_names[i] for i in self._class_ids]
        self.domains = list(domains)

    def __len__(self) -> int:
        return len(self.domains) * len(self.classes) * self._drawings

    def __getitem__(self, index: int) -> tuple[Tensor, int, int]:
        cell, drawing = divmod(range(len(self))[index], self._drawings)
        domain, label = divmod(cell, len(self.classes))
        row = self._benchmark.starts[self._domain_ids[domain], self._class_ids[label]] + drawing
        return torch.from_numpy(self._benchmark.images[row]) / 255, label, domain

    def __reduce__(self) -> tuple[Any, ...]:
        # A DataLoader's worker reopens the file, where pickle would copy all of it.
        return type(self), (self._split, self.domains, self._folder.parent)

    def episodes(
        self, way: int = 20, shot: int = 1, queries: int = 15, per_domain: int = 30, seed: int = 0
    ) -> Iterator[Episode]:
        """Fixed few-shot tasks. With the defaults and test classes, those of the study's tables.

        Args:
            way: Classes in a task.
            shot: Support images of each class.
            queries: Query images of each class.
            per_domain: Tasks in each domain.
            seed: Another seed gives other tasks.

        Returns:
            For each task, `(support, support_labels, queries, query_labels, domain)`.

        Example:
            >>> episode = next(CorruptedOmniglot("test", "test").episodes())  # doctest: +SKIP
        """
        shape = parse(TaskShape, {"way": way, "shot": shot, "queries": queries})
        store = ImageStore(self._benchmark)
        for name, domain in zip(self.domains, self._domain_ids, strict=True):
            draws = fixed_episodes(self._benchmark, self._split, domain, shape, per_domain, seed)
            for tasks in (draw.load(store) for draw in draws.split(1)):
                support = tasks.support
                yield Episode(
                    support.images[0],
                    support.labels[0],
                    tasks.queries[0],
                    tasks.query_labels[0],
                    name,
                )
