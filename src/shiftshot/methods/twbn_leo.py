"""TWBN LEO (thesis section 6.3.2): a learned mix of weighted and task-specific normalisation."""

import torch
from torch import Tensor, nn

from shiftshot.methods.wbn_leo import WbnLeo, WeightedNorm
from shiftshot.nn.norms import Affine, Moments, Norm, standardise


class MixedNorm(WeightedNorm):
    def __init__(self, channels: int, domains: int) -> None:
        super().__init__(channels, domains)
        self.mix = nn.Parameter(torch.zeros(()))

    def weighted_share(self) -> Tensor:
        return self.mix.sigmoid()

    def standard(self, tasks: Moments, weights: Tensor) -> Affine:
        own, weighted = standardise(tasks), super().standard(tasks, weights)
        share = self.weighted_share()
        return Affine(own.scale.lerp(weighted.scale, share), own.shift.lerp(weighted.shift, share))


class TwbnLeo(WbnLeo):
    own_norm = "weighted and task-specific"

    def make_norm(self, channels: int) -> Norm:
        return MixedNorm(channels, self.spec.domains)

    def summary(self) -> dict[str, list[float]]:
        mixed = (norm for norm in self.embedder.modules() if isinstance(norm, MixedNorm))
        return {"weighted_share_by_layer": [norm.weighted_share().item() for norm in mixed]}
