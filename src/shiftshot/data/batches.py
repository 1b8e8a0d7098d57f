"""Corrupted-Omniglot PT (thesis section 5.2.2): single images of the training classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Generator, Tensor

from shiftshot.common.errors import InputError
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import TURNS, ImageStore, turned


@dataclass(frozen=True)
class Batch:
    images: Tensor  # [images, channels, size, size]
    classes: Tensor  # [images], positions among the training classes
    domains: Tensor  # [images], positions among the chosen domains
    rows: Tensor  # [images], in the benchmark
    # Image i shows orientation i % orientations, and a class in each orientation is a class apart.
    orientations: int = 1

    def turned(self) -> "Batch":
        """The same images, dealt to the eight turns and mirrorings, of which 0 is upright."""
        dealt = replace(self, orientations=TURNS)
        return replace(dealt, images=turned(self.images, dealt._turns()))

    def labels(self, classes: int) -> Tensor:
        """Each image's class among `classes` x `orientations`; the upright ones come first."""
        return self._turns() * classes + self.classes

    def _turns(self) -> Tensor:
        return torch.arange(len(self.classes), device=self.classes.device) % self.orientations


class LabelledImages:
    """Training classes in some domains: a class's last twentieth to test, the rest to train."""

    def __init__(
        self, benchmark: Benchmark, store: ImageStore, domains: Sequence[int], *, held_out: bool
    ) -> None:
        cells = np.ix_(domains, benchmark.classes("train"))
        counts, starts = benchmark.counts[cells], benchmark.starts[cells]
        trained = counts - np.ceil(counts / 20).astype(int)
        first, taken = (starts + trained, counts - trained) if held_out else (starts, trained)
        if not taken.any():
            raise InputError("pre-training needs at least two images of a training class")
        cell = np.repeat(np.arange(taken.size), taken.ravel())
        within = np.arange(len(cell)) - (taken.cumsum() - taken.ravel())[cell]
        domain, label = np.unravel_index(cell, taken.shape)
        table = np.stack([label, domain, first.ravel()[cell] + within])
        self._table = torch.from_numpy(table).to(store.device)
        self._store = store
        self._orders: dict[tuple[int, int], Tensor] = {}

    def __len__(self) -> int:
        return self._table.shape[1]

    def __getitem__(self, positions: Tensor | slice) -> Batch:
        classes, domains, rows = self._table[:, positions]
        return Batch(self._store[rows], classes, domains, rows)

    def batch(self, step: int, size: int, seed: int) -> Batch:
        """The batch of a training step. Each epoch visits the images in a new order."""
        size = min(size, len(self))
        epoch, position = divmod(step, len(self) // size)
        if (seed, epoch) not in self._orders:
            generator = Generator().manual_seed(derive_seed(seed, "epoch", epoch))
            order = torch.randperm(len(self), generator=generator)
            self._orders = {(seed, epoch): order.to(self._store.device)}
        return self[self._orders[seed, epoch][position * size : (position + 1) * size]]

    def in_order(self, size: int = 256) -> list[slice]:
        return [slice(first, first + size) for first in range(0, len(self), size)]
