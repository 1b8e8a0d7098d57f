"""Kept for programs written against earlier releases. Episodes are now drawn in `transfer`."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.episodes import Draw, TaskShape, fixed_episodes


@dataclass(frozen=True)
class Domain:
    """A folder's images in class order, each read and embedded once."""

    inputs: Tensor
    thumbnails: Tensor
    rows: dict[str, list[int]]  # By class.


def draw_episodes(
    name: str, rows: dict[str, list[int]], shape: TaskShape, count: int, seed: int
) -> Draw:
    """The study's own fixed episodes, over the given rows of each class."""
    index = Index(
        source=Source(name=name, split="all", digest=""),
        domains={name: "test"},
        classes=dict.fromkeys(rows, "test"),
        counts=[[len(members) for members in rows.values()]],
    )
    drawn = fixed_episodes(Benchmark(index, np.empty(0)), "test", 0, shape, count, seed)
    flat = torch.tensor([row for members in rows.values() for row in members])
    return Draw(flat[drawn.rows], drawn.shot, drawn.domains, drawn.classes)
