"""Normalisation for meta-learning: interchangeable rules for whose moments an image gets.

Activations are [tasks, images, rows, columns, channels]. A norm looks at the support set once, in
`adapt`, and returns all that it will use for any image of those tasks.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

EPSILON = 1e-5
MOMENTUM = 0.05
NormName = Literal["naive", "task_specific", "pretraining", "tasknorm"]


class Moments(NamedTuple):
    mean: Tensor  # [tasks, channels], or [1, channels] when all tasks share it
    variance: Tensor


class Affine(NamedTuple):
    scale: Tensor  # as in Moments; always positive, so that it commutes with max-pooling
    shift: Tensor


NormState = tuple[Tensor, ...]


def task_moments(support: Tensor) -> Moments:
    """Equation 72: each task's own moments."""
    return Moments(*_mean_and_variance(support))


def meta_batch_moments(support: Tensor) -> Moments:
    """Equation 70: moments over the support sets of all tasks together."""
    return Moments(*_mean_and_variance(support.flatten(0, 1)[None]))


def standardise(moments: Moments) -> Affine:
    """Equations 71, 73 and 80, as the scale and shift that they amount to."""
    scale = (moments.variance + EPSILON).rsqrt()
    return Affine(scale, -moments.mean * scale)


def widened(x: Tensor) -> Tensor:
    """`x` in at least single precision."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _mean_and_variance(x: Tensor) -> tuple[Tensor, Tensor]:
    # Images are averaged first: reducing over long contiguous rows is several times faster.
    mean, square = (widened(power.sum(1)).mean((1, 2)) / x.shape[1] for power in (x, x * x))
    return mean, (square - mean.square()).clamp(min=0)


class Norm(nn.Module):
    """Standardises by `moments`, then applies a learned positive gain and a bias."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.log_gain = nn.Parameter(torch.zeros(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def moments(self, support: Tensor) -> Moments:
        raise NotImplementedError

    def adapt(self, support: Tensor, context: Tensor | None = None) -> NormState:
        """`context` [tasks, width] describes each task, for the norms that want that."""
        return self.with_gain(standardise(self.moments(support)))

    def with_gain(self, standard: Affine) -> Affine:
        gain = self.log_gain.exp()
        return Affine(standard.scale * gain, standard.shift * gain + self.bias)

    def forward(self, x: Tensor, state: NormState) -> Tensor:
        # Tiled to whole images, for the same reason as in `_mean_and_variance`.
        cells = x.shape[2] * x.shape[3]
        scale, shift = (part.repeat(1, cells).to(x.dtype)[:, None] for part in state)
        return torch.addcmul(shift, x.flatten(2), scale).view(x.shape)


class TaskSpecificNorm(Norm):
    """Equations 72 and 73, in training and evaluation alike."""

    def moments(self, support: Tensor) -> Moments:
        return task_moments(support)


class PretrainingNorm(Norm):
    """Equation 80: the running moments that pre-training left behind."""

    running_mean: Tensor
    running_variance: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.register_buffer("running_mean", torch.zeros(1, channels))
        self.register_buffer("running_variance", torch.ones(1, channels))

    def moments(self, support: Tensor) -> Moments:
        return Moments(self.running_mean, self.running_variance)


class NaiveNorm(PretrainingNorm):
    """Equations 70 and 71 in training, and their running average in evaluation.

    With a single task this is ordinary batch normalisation, which is how pre-training uses it.
    """

    def moments(self, support: Tensor) -> Moments:
        if not self.training:
            return super().moments(support)
        moments = meta_batch_moments(support)
        self.running_mean.lerp_(moments.mean.detach(), MOMENTUM)
        self.running_variance.lerp_(moments.variance.detach(), MOMENTUM)
        return moments


class TaskNorm(Norm):
    """TaskNorm-L (Bronskill et al., 2020): the support's moments blended with the image's own.

    The image's are layer moments. Instance moments would be void on the last, 1x1, feature map.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.blend_per_image = nn.Parameter(torch.zeros(()))
        self.blend_offset = nn.Parameter(torch.zeros(()))

    def adapt(self, support: Tensor, context: Tensor | None = None) -> NormState:
        blend = torch.sigmoid(self.blend_per_image * support.shape[1] + self.blend_offset)
        return *task_moments(support), blend

    def forward(self, x: Tensor, state: NormState) -> Tensor:
        task_mean, task_variance, blend = state[0][:, None], state[1][:, None], state[2]
        own_mean = widened(x).flatten(2).mean(2, keepdim=True)
        own_variance = widened(x).flatten(2).square().mean(2, keepdim=True) - own_mean.square()
        mean = torch.lerp(own_mean, task_mean, blend)
        variance = torch.lerp(
            own_variance.clamp(min=0) + (own_mean - mean).square(),
            task_variance + (task_mean - mean).square(),
            blend,
        )
        per_image = self.with_gain(standardise(Moments(mean, variance)))
        scale, shift = (part.to(x.dtype)[:, :, None, None] for part in per_image)
        return torch.addcmul(shift, x, scale)


NORMS: dict[str, type[Norm]] = {
    "naive": NaiveNorm,
    "task_specific": TaskSpecificNorm,
    "pretraining": PretrainingNorm,
    "tasknorm": TaskNorm,
}
