"""Warped gradients (Flennerhag et al., 2020), as thesis section 7.2 proposes.

A warp layer follows each norm. The inner loop leaves it alone, so it bends the gradient that
reaches the norms below it, and the outer loop learns how.
"""

import torch
from torch import Tensor, nn

from shiftshot.data.episodes import Support
from shiftshot.methods._tuned_norms import Embed, TunedNormsLeo
from shiftshot.methods.base import Spec
from shiftshot.nn import layers
from shiftshot.nn.norms import Norm, NormState, TaskSpecificNorm


class WarpedNorm(TaskSpecificNorm):
    """The norm, then a linear map of the channels, which starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.warp = nn.Parameter(torch.zeros(channels, channels))

    def forward(self, x: Tensor, state: NormState) -> Tensor:
        x = super().forward(x, state)
        return x + x @ (self.warp / len(self.warp) ** 0.5).to(x.dtype)


class WarpedLeo(TunedNormsLeo):
    own_norm = "task-specific, warped"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        # Low: at LEO's own, each example matches itself so surely that no gradient is left.
        self.tuning_temperature = layers.Temperature(4.0)

    def make_norm(self, channels: int) -> Norm:
        return WarpedNorm(channels)

    def tuning_loss(self, embed: Embed, support: Support) -> Tensor:
        features = embed(support.images)
        means = layers.class_means(features, support.labels, support.ways)
        logits = self.tuning_temperature(layers.cosines(features, means))
        return layers.support_loss(logits, support.labels) / support.ways
