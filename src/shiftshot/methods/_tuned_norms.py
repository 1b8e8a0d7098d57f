"""LEO whose embedder adapts too: gradient steps on a gain and a bias for each norm.

The steps lower a loss on the support set, which each subclass defines. Their rates are learned,
through the steps themselves, so a layer in which they do harm can stop taking them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.norms import Affine, Norm, TaskSpecificNorm

Embed = Callable[[Tensor], Tensor]  # Images of the tasks -> features [tasks, images, width].


@dataclass(frozen=True)
class Tuned(Adapted):
    moved: Tensor  # [tasks], the change in the support set's features, relative to their length


class TunedNormsLeo(Leo):
    class Settings(Leo.Settings):
        tuning_steps: Steps = 1
        tuning_rate: PositiveFloat = 0.03  # Where each norm's learned rate starts.

    settings: Settings
    trains_embedder = True
    reads_features_only = False
    own_norm = "task-specific, tuned"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        norms = sum(isinstance(module, Norm) for module in self.embedder.modules())
        self.log_tuning_rates = nn.Parameter(torch.full((norms,), self.settings.tuning_rate).log())

    def make_norm(self, channels: int) -> Norm:
        return TaskSpecificNorm(channels)

    def tuning_loss(self, embed: Embed, support: Support) -> Tensor:
        """Summed over the tasks, so that each one's gradient is its own."""
        raise NotImplementedError

    def adapt_tasks(self, support: Support) -> Tuned:
        before, norms = self.embedder.adapt(support.images)

        def loss(*offsets: Tensor) -> Tensor:
            tuned = _offset(norms, offsets)
            return self.tuning_loss(lambda images: self.embedder(images, tuned), support)

        start = [scale.new_zeros(2, *scale.shape) for scale, _ in norms]
        rates = self.log_tuning_rates.exp().unbind()
        norms = _offset(norms, layers.descend(loss, start, rates, self.settings.tuning_steps))
        after = self.embedder(support.images, norms)
        moved = layers.relative_change(before, after)
        return Tuned(**vars(self.adapt_head(after, norms, support)), moved=moved)

    def task_measures(self, state: Any) -> dict[str, Tensor]:
        return {"moved": state.moved}

    def summary(self) -> dict[str, list[float]]:
        return {"tuning_rate_by_layer": self.log_tuning_rates.exp().tolist()}


def _offset(norms: EmbedderState, offsets: list[Tensor] | tuple[Tensor, ...]) -> EmbedderState:
    """Each norm, followed by a log-gain and a bias [2, tasks, channels]."""
    return [
        Affine(scale * log_gain.exp(), shift * log_gain.exp() + bias)
        for (scale, shift), (log_gain, bias) in zip(norms, offsets, strict=True)
    ]
