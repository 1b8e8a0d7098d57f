"""The training batches of the second pipeline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftshot.common.seeds import derive_seed
from shiftshot.studies.bilevel.domain import Domain


class JointBatch(NamedTuple):
    images: Tensor  # uint8 [images, 3, size, size], domain after domain.
    labels: list[Tensor]  # For each domain, positions among its training classes.


def draw_batch(domains: Sequence[Domain], sizes: Sequence[int], seed: int, step: int) -> JointBatch:
    """The training batch of one `step`, with `sizes[k]` images of `domains[k]`.

    It depends on no other step, so batches can be drawn in any order, and training can resume.
    """
    rng, images, labels = np.random.default_rng(derive_seed(seed, "batch", step)), [], []
    for domain, size in zip(domains, sizes, strict=True):
        drawn = rng.integers(len(domain.splits["train"]), size=size)
        classes = [domain.splits["train"][label] for label in drawn]
        positions = rng.integers([domain.count(label) for label in classes]).tolist()
        images.append(domain.read(list(zip(classes, positions, strict=True))))
        labels.append(torch.from_numpy(drawn))
    return JointBatch(torch.cat(images), labels)
