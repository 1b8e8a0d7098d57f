"""How near a DIVA's reconstructions are to drawings that it has not seen."""

import torch
from torch import Tensor

from shiftshot.data.batches import LabelledImages
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pretraining.diva import Diva

FOLDS = 10


def held_out_sample(benchmark: Benchmark, store: ImageStore, count: int) -> Tensor:
    """A fixed sample of the held-out drawings, in training domains."""
    images = LabelledImages(benchmark, store, benchmark.domains("train"), held_out=True)
    return images.batch(0, count, 0).images


@torch.no_grad()
def decibels_by_fold(diva: Diva, images: Tensor, kept: str) -> list[float]:
    """The mean peak signal-to-noise ratio of reconstructions from the `kept` latents."""
    errors = [(diva.reconstruct(part, kept) - part).square() for part in images.split(256)]
    decibels = -10 * torch.cat(errors).mean((1, 2, 3)).clamp(min=1e-10).log10()
    return [fold.mean().item() for fold in decibels.tensor_split(min(FOLDS, len(images)))]
