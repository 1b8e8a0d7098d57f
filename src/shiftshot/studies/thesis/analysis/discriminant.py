"""A linear discriminant in place of a pre-trained model's own classifier."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from shiftshot.pretraining.base import PretrainingModel
from shiftshot.pretraining.diva import Diva

SHRINKAGE = 1e-3  # Of the mean variance, added to each. A dead feature has none of its own.


def class_values(model: PretrainingModel, images: Tensor) -> Tensor:
    """What the model's own classifier reads: z_y, or the trunk's features."""
    if isinstance(model, Diva):
        return model.encoders["y"](images).mean
    return model.class_embedder().embed_batch(images)


@torch.no_grad()
def fit_discriminant(
    batches: Iterable[tuple[Tensor, Tensor]], classes: int
) -> Callable[[Tensor], Tensor]:
    """Fisher's discriminant with equal priors, in one pass over batches of values and labels."""
    products, sums, counts = torch.zeros(3, dtype=torch.float64)
    for values, labels in batches:
        members = torch.nn.functional.one_hot(labels, classes).to(values)
        products = products + (values.T @ values).cpu().double()
        sums, counts = sums + (members.T @ values).cpu().double(), counts + members.sum(0).cpu()
    means = sums / counts.clamp(min=1)[:, None]
    within = (products - means.T @ sums) / counts.sum()
    within += (SHRINKAGE * within.diagonal().mean() + 1e-12) * torch.eye(len(within))
    weights = torch.linalg.solve(within, means.T)
    biases = -(means * weights.T).sum(1) / 2
    return lambda values: values @ weights.to(values) + biases.to(values)
