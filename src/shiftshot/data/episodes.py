"""Few-shot tasks (thesis sections 5.1.1 and 6.1.1), sampled on the device that holds the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Generator, Tensor

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.limits import MOST_IMAGES_AT_ONCE, Count
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark

TURNS = 8  # Four quarter turns, each with and without mirroring.


class TaskShape(Config):
    way: PositiveInt
    shot: PositiveInt
    queries: PositiveInt

    @property
    def images(self) -> int:
        return self.way * (self.shot + self.queries)


class ScoredShape(TaskShape):
    """The shape of tasks to train or evaluate on. With one way, every answer would be right."""

    way: Count = Field(ge=2)
    shot: Count
    queries: Count

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.images > MOST_IMAGES_AT_ONCE:
            raise ValueError(f"a task of {self.images} images; the limit is {MOST_IMAGES_AT_ONCE}")
        return self


@dataclass(frozen=True)
class Support:
    images: Tensor  # [tasks, images, channels, size, size]
    labels: Tensor  # [tasks, images], from 0 to ways - 1
    ways: int
    generator: Generator | None = None  # Set in training only: without it nothing is sampled.


@dataclass(frozen=True)
class Tasks:
    support: Support
    queries: Tensor  # [tasks, images, channels, size, size]
    query_labels: Tensor  # [tasks, images]
    domains: Tensor  # [tasks], or [tasks, ways] in a domain task; positions in the sampler's list
    classes: Tensor  # [tasks, ways], or [tasks] in a domain task; likewise
    both_ways: bool = False  # Whether training also plays them `reversed`.

    def reversed(self) -> "Tasks":
        """The same tasks, in which the queries are the examples and classify the support set."""
        support = replace(self.support, images=self.queries, labels=self.query_labels)
        return replace(
            self, support=support, queries=self.support.images, query_labels=self.support.labels
        )

    def directions(self) -> list["Tasks"]:
        return [self, self.reversed()] if self.both_ways else [self]


def turned(images: Tensor, turns: Tensor) -> Tensor:
    """Turn and mirror square images [n, ..., size, size], each of the n by its entry in `turns`.

    An entry t, from 0 to 7, mirrors if t >= 4 and then makes t % 4 quarter turns; 0 changes
    nothing. No value is read on the host, so a GPU is not synchronised.
    """
    size = images.shape[-1]
    grid = torch.arange(size * size, device=images.device).view(size, size)
    orders = torch.stack([g.rot90(k).flatten() for g in (grid, grid.flip(1)) for k in range(4)])
    pixels = images.reshape(len(images), -1, size * size)
    return pixels.gather(2, orders[turns][:, None].expand_as(pixels)).view(images.shape)


class ImageStore:
    """All images of a benchmark, on one device, read by row."""

    def __init__(self, benchmark: Benchmark, device: torch.device | str = "cpu") -> None:
        self.pixels = torch.from_numpy(benchmark.images).to(device)
        self.device = self.pixels.device

    @property
    def size(self) -> int:
        """The side of an image, in pixels."""
        return self.pixels.shape[-1]

    def __getitem__(self, rows: Tensor) -> Tensor:
        pixels = self.pixels.index_select(0, rows.flatten().to(self.device))
        return pixels.unflatten(0, rows.shape).float().div_(255)

    def turned(self, rows: Tensor, turns: Tensor) -> Tensor:
        """The images at `rows` [tasks, images], each task's turned by its entry in `turns`."""
        return turned(self[rows], turns)


@dataclass(frozen=True)
class Draw:
    """Which images make up some tasks, before any is read."""

    rows: Tensor  # [tasks, ways, shot + queries]
    shot: int
    domains: Tensor
    classes: Tensor
    turns: Tensor | None = None  # [tasks]; see `turned`

    def load(self, store: ImageStore, generator: Generator | None = None) -> Tasks:
        ways = self.rows.shape[1]
        labels = torch.arange(ways, device=store.device)[:, None].expand(self.rows.shape)

        def part(columns: slice) -> tuple[Tensor, Tensor]:
            rows = self.rows[..., columns].flatten(1)
            images = store[rows] if self.turns is None else store.turned(rows, self.turns)
            return images, labels[..., columns].flatten(1)

        support = Support(*part(slice(self.shot)), ways, generator)
        return Tasks(support, *part(slice(self.shot, None)), self.domains, self.classes)

    def split(self, tasks: int) -> list["Draw"]:
        parts = (part.split(tasks) for part in (self.rows, self.domains, self.classes))
        draws = [Draw(rows, self.shot, d, c) for rows, d, c in zip(*parts, strict=True)]
        if self.turns is None:
            return draws
        return [replace(d, turns=t) for d, t in zip(draws, self.turns.split(tasks), strict=True)]


def check_counts(
    counts: np.ndarray, domains: Sequence[str], classes: Sequence[str], shape: TaskShape
) -> None:
    """Refuse a task shape that images [domains, classes] cannot fill. A count of 0 is allowed."""
    needed = shape.shot + shape.queries
    for domain, row in zip(domains, counts, strict=True):
        for short in np.flatnonzero((row > 0) & (row < needed)).tolist():
            raise InputError(
                f"class {classes[short]!r} has {row[short]} images in domain {domain!r}, but "
                f"{shape.shot} shot + {shape.queries} queries need {needed}"
            )
        if (present := np.count_nonzero(row)) < shape.way:
            raise InputError(
                f"domain {domain!r} has {present} classes, "
                f"but {shape.way}-way tasks need {shape.way}"
            )


class Sampler:
    """Draws tasks from some classes and domains of a benchmark, without synchronising a GPU.

    With `turned`, each task gets one of the eight turns and mirrorings. A turned class is a class
    of its own: class c of n, under turn t, is numbered c + t * n.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        classes: Sequence[int],
        domains: Sequence[int],
        shape: TaskShape,
        device: torch.device | str = "cpu",
        turned: bool = False,
    ) -> None:
        cells = np.ix_(domains, classes)
        counts = benchmark.counts[cells]
        check_counts(
            counts,
            [benchmark.domain_names[i] for i in domains],
            [benchmark.class_names[i] for i in classes],
            shape,
        )
        self.shape, self.device = shape, torch.device(device)
        self.domain_count, self.turned = len(domains), turned
        self._counts = torch.from_numpy(counts).to(device)
        self._starts = torch.from_numpy(benchmark.starts[cells]).to(device)
        self._most_images = int(counts.max())
        self._has_shared_class = bool(counts.all(0).any())

    def random_domains(
        self, tasks: int, generator: Generator, among: range | None = None
    ) -> Tensor:
        among = among or range(self.domain_count)
        return torch.randint(
            among.start, among.stop, (tasks,), generator=generator, device=self.device
        )

    def class_tasks(self, domains: Tensor, generator: Generator) -> Draw:
        """One task for each of `domains`: tell its classes apart (equation 65)."""
        classes = self._choose(self._counts[domains] > 0, self.shape.way, generator)
        cells = domains[:, None], classes
        drawings = self._choose(
            self._exists(self._counts[cells]), self.shape.shot + self.shape.queries, generator
        )
        rows = self._starts[cells][..., None] + drawings
        return self._turn(Draw(rows, self.shape.shot, domains, classes), generator)

    def domain_tasks(self, tasks: int, generator: Generator) -> Draw:
        """Tasks of one class each: tell its domains apart (equation 84)."""
        if not self._has_shared_class:
            raise InputError("domain tasks need a training class that is in every training domain")
        shot, queries = self.shape.shot, self.shape.queries
        ways = min(self.shape.way, self.domain_count)
        shared = self._counts.amin(0)
        classes = self._choose((shared > 0).expand(tasks, -1), 1, generator)
        anywhere = torch.ones(tasks, self.domain_count, dtype=torch.bool, device=self.device)
        domains = self._choose(anywhere, ways, generator)

        # A drawing recurs in every domain, so the class's drawings are dealt to the support or to
        # the queries once for the whole task.
        count = shared[classes]
        exists = self._exists(count)
        rank = (self._noise(exists, generator) - exists.float()).argsort(-1).argsort(-1)
        dealt = torch.minimum((count // 2).clamp(min=shot), count - queries)
        in_support = (rank < dealt[..., None]).expand(-1, ways, -1)
        support = self._choose(in_support, shot, generator)
        drawings = torch.cat([support, self._choose(exists & ~in_support, queries, generator)], -1)
        rows = self._starts[domains, classes][..., None] + drawings
        return self._turn(Draw(rows, shot, domains, classes[:, 0]), generator)

    def _turn(self, draw: Draw, generator: Generator) -> Draw:
        if not self.turned:
            return draw
        turns = torch.randint(TURNS, draw.rows.shape[:1], generator=generator, device=self.device)
        offsets = turns * self._counts.shape[1]
        classes = draw.classes + (offsets[:, None] if draw.classes.ndim == 2 else offsets)
        return replace(draw, classes=classes, turns=turns)

    def _exists(self, counts: Tensor) -> Tensor:
        return torch.arange(self._most_images, device=self.device) < counts[..., None]

    def _noise(self, like: Tensor, generator: Generator) -> Tensor:
        return torch.rand(like.shape, generator=generator, device=self.device)

    def _choose(self, allowed: Tensor, count: int, generator: Generator) -> Tensor:
        """`count` distinct allowed positions on the last axis, in random order."""
        return self._noise(allowed, generator).masked_fill_(~allowed, -1).topk(count).indices


def fixed_episodes(
    benchmark: Benchmark, class_split: str, domain: int, shape: TaskShape, count: int, seed: int = 0
) -> Draw:
    """Evaluation episodes that depend on nothing but the arguments. More only adds to the end."""
    sampler = Sampler(benchmark, benchmark.classes(class_split), [domain], shape)
    name, only = benchmark.domain_names[domain], torch.zeros(1, dtype=torch.long)
    draws = [
        sampler.class_tasks(only, Generator().manual_seed(derive_seed(seed, class_split, name, i)))
        for i in range(count)
    ]
    rows, classes = torch.cat([d.rows for d in draws]), torch.cat([d.classes for d in draws])
    return Draw(rows, shape.shot, only.expand(count), classes)


def validation_episodes(benchmark: Benchmark, shape: TaskShape, count: int) -> list[Draw]:
    """Validation classes in training domains: all that any run may select on."""
    return [fixed_episodes(benchmark, "val", d, shape, count) for d in benchmark.domains("train")]


@dataclass(frozen=True)
class TaskSource:
    """What a method draws one training step's tasks from."""

    sampler: Sampler
    store: ImageStore
    tasks: int
    generator: Generator
    progress: float = 0.0  # The share of training done.
    both_ways: bool = False

    def class_tasks(self, domains: Tensor | None = None) -> Tasks:
        if domains is None:
            domains = self.sampler.random_domains(self.tasks, self.generator)
        return self._load(self.sampler.class_tasks(domains, self.generator))

    def domain_tasks(self) -> Tasks:
        return self._load(self.sampler.domain_tasks(self.tasks, self.generator))

    def _load(self, draw: Draw) -> Tasks:
        return replace(draw.load(self.store, self.generator), both_ways=self.both_ways)
