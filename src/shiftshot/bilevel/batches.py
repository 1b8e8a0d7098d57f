"""Batches of images, decoded on other threads while the model works on an earlier one."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from shiftshot.bilevel.domain import Domain
from shiftshot.common.seeds import derive_seed

MOST_DECODERS = 16  # Each holds a whole batch.

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batch(NamedTuple):
    images: Tensor  # uint8 [images, 3, size, size], domain after domain.
    labels: list[Tensor]  # For each domain, positions among its training classes.


def draw_batch(domains: Sequence[Domain], sizes: Sequence[int], seed: int, step: int) -> Batch:
    """The training batch of one `step`, with `sizes[k]` images of `domains[k]`.

    It depends on no other step, so batches can be drawn in any order, and training can resume.

    >>> images, labels = draw_batch([flowers, birds], [64, 32], seed=0, step=17)
    """
    rng, images, labels = np.random.default_rng(derive_seed(seed, "batch", step)), [], []
    for domain, size in zip(domains, sizes, strict=True):
        drawn = rng.integers(len(domain.splits["train"]), size=size)
        classes = [domain.splits["train"][label] for label in drawn]
        positions = rng.integers([domain.count(label) for label in classes]).tolist()
        images.append(domain.read(list(zip(classes, positions, strict=True))))
        labels.append(torch.from_numpy(drawn))
    return Batch(torch.cat(images), labels)


def read_ahead(
    read: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result, None, None]:
    """Like `map(read, items)`, but `threads` further items are read while one is in use.

    By default there is a thread for each core of this job. Pillow decodes and resizes without
    Python's lock, so they run in parallel. Close the generator to stop early.

    >>> for images in read_ahead(domain.read, [keys[:128], keys[128:]]): ...
    """
    threads = threads or min(MOST_DECODERS, _cores())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _cores() -> int:
    # torch's own count would not do: a job that trains on a GPU keeps that at one.
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
