"""Small layers and losses that several methods share."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F


def mlp(*widths: int, bias: bool = True) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs, bias=bias), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Temperature(nn.Module):
    """A learned positive factor on logits."""

    def __init__(self, initial: float = 10.0) -> None:
        super().__init__()
        self.log = nn.Parameter(torch.tensor(initial).log())

    def forward(self, scores: Tensor) -> Tensor:
        return scores * self.log.exp()


def cosines(features: Tensor, weights: Tensor) -> Tensor:
    """[..., images, width] against [..., classes, width]: [..., images, classes]."""
    return F.normalize(features, dim=-1) @ F.normalize(weights, dim=-1).mT


def class_shares(labels: Tensor, ways: int, dtype: torch.dtype) -> Tensor:
    """Each image's weight in each class's mean: [tasks, ways, images]."""
    members = (labels[:, None] == torch.arange(ways, device=labels.device)[:, None]).to(dtype)
    return members / members.sum(-1, keepdim=True)


def class_means(values: Tensor, labels: Tensor, ways: int) -> Tensor:
    """[tasks, images, width] -> [tasks, ways, width]. Shots may be unequal."""
    return class_shares(labels, ways, values.dtype) @ values


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over all leading axes."""
    return F.cross_entropy(logits.flatten(0, -2), labels.flatten())


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.argmax(-1) == labels).float().mean()


def support_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Each class's mean loss, summed over classes and tasks.

    A task's gradient therefore depends neither on the other tasks nor on the number of shots.
    """
    shares = class_shares(labels, logits.shape[-1], logits.dtype)
    return -(shares.mT * logits.log_softmax(-1)).sum()


def descend(
    loss: Callable[..., Tensor],
    start: Sequence[Tensor],
    rates: Sequence[Tensor | float],
    steps: int,
) -> list[Tensor]:
    """The inner loop: gradient steps on `loss(*values)`.

    They are differentiable to second order where gradients are on, and leave no graph where not.
    """
    second_order, values = torch.is_grad_enabled(), list(start)
    for _ in range(steps):
        with torch.enable_grad():
            # A view, so that the gradient is the partial one even if `loss` shares its sources.
            tracked = [
                v.view_as(v) if second_order and v.requires_grad else v.detach().requires_grad_()
                for v in values
            ]
            gradients = torch.autograd.grad(loss(*tracked), tracked, create_graph=second_order)
        values = [v - rate * g for v, rate, g in zip(values, rates, gradients, strict=True)]
    return values


def linear_logits(features: Tensor, weights: Tensor) -> Tensor:
    return F.normalize(features, dim=-1) @ weights.mT


def fit_linear_head(
    features: Tensor, labels: Tensor, ways: int, rate: Tensor, steps: int
) -> Tensor:
    """Gradient steps from zero weights: the one start that favours no way count or label order."""
    start = features.new_zeros(len(features), ways, features.shape[-1])
    return descend(
        lambda w: support_loss(linear_logits(features, w), labels), [start], [rate], steps
    )[0]


def normal_like(x: Tensor, generator: Generator) -> Tensor:
    return torch.randn(x.shape, generator=generator, device=x.device, dtype=x.dtype)


def gaussian_kl(
    mean: Tensor,
    spread: Tensor,
    prior_mean: Tensor | float = 0.0,
    prior_spread: Tensor | float = 1.0,
) -> Tensor:
    """KL(N(mean, spread^2) || N(prior_mean, prior_spread^2)) for each dimension."""
    ratio = spread / prior_spread
    return (ratio.square() + ((mean - prior_mean) / prior_spread).square() - 1) / 2 - ratio.log()


def entropy(logits: Tensor) -> Tensor:
    return -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)


def distance_from_identity(matrix: Tensor) -> Tensor:
    """The squared difference of a square matrix from the identity, for each entry."""
    return (matrix - torch.eye(len(matrix), device=matrix.device, dtype=matrix.dtype)).square()


def reverse_gradient(x: Tensor, strength: float) -> Tensor:
    """`x` itself, whose gradient is multiplied by `-strength` (Ganin and Lempitsky, 2015)."""
    return x.detach() - strength * (x - x.detach())


@torch.no_grad()
def relative_change(before: Tensor, after: Tensor) -> Tensor:
    """How far each task's features [tasks, images, width] moved, against their length."""
    return (after - before).norm(dim=(1, 2)) / before.norm(dim=(1, 2))
