"""Normalisation for meta-learning: interchangeable rules for whose moments an image gets.

Activations are [tasks, images, rows, columns, channels]. A norm looks at the support set once, in
`adapt`, and returns all that it will use for any image of those tasks. A norm's parameters may
have a leading axis of tasks, as they do once MAML has adapted them.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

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
    return Moments(*_Moments.apply(support))


def meta_batch_moments(support: Tensor) -> Moments:
    """Equation 70: moments over the support sets of all tasks together."""
    return Moments(*_Moments.apply(support.flatten(0, 1)[None]))


def standardise(moments: Moments) -> Affine:
    """Equations 71, 73 and 80, as the scale and shift that they amount to."""
    scale = (moments.variance + EPSILON).rsqrt()
    return Affine(scale, -moments.mean * scale)


def widened(x: Tensor) -> Tensor:
    """`x` in at least single precision."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


class _Moments(torch.autograd.Function):
    """Each task's mean and variance, summed in at least single precision.

    The gradient of both is one scale and shift of `x`, which saves autograd's several passes.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        wide = widened(x)
        # Images are summed first: reducing over long contiguous rows is several times faster.
        mean, square = (power.sum(1).mean((1, 2)) / x.shape[1] for power in (wide, wide * wide))
        ctx.save_for_backward(x, mean)
        return mean, (square - mean.square()).clamp(min=0)

    @staticmethod
    def backward(ctx: Any, by_mean: Tensor, by_variance: Tensor) -> Tensor:
        x, mean = ctx.saved_tensors
        count = x.shape[1:4].numel()
        scale = by_variance * (2 / count)
        return _scaled_and_shifted(x, scale, by_mean / count - scale * mean)


def _scaled_and_shifted(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    # Tiled to whole images, because rows as short as the channels are slow.
    cells = x.shape[2] * x.shape[3]
    scale, shift = (
        part[:, None].expand(-1, cells, -1).to(x.dtype).flatten(1)[:, None]
        for part in (scale, shift)
    )
    return torch.addcmul(shift, x.flatten(2), scale).view(x.shape)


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
        return _scaled_and_shifted(x, *state)


NormFactory = Callable[[int], Norm]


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
        return *task_moments(support), blend.view(-1, 1, 1)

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
        # With images first, a task's own gain broadcasts as a shared one does.
        per_image = standardise(Moments(mean.transpose(0, 1), variance.transpose(0, 1)))
        scale, shift = (
            part.transpose(0, 1).to(x.dtype)[:, :, None, None] for part in self.with_gain(per_image)
        )
        return torch.addcmul(shift, x, scale)


NORMS: dict[str, type[Norm]] = {
    "naive": NaiveNorm,
    "task_specific": TaskSpecificNorm,
    "pretraining": PretrainingNorm,
    "tasknorm": TaskNorm,
}
