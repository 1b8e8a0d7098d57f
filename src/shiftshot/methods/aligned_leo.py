"""Discriminator prediction alignment (thesis section 6.2.3), from the support set alone.

It trains exactly as GR LEO does. In evaluation, each task first tunes a scale and a shift on the
embedder's output, until the discriminator's prediction is no further from its average in training
than a support set's typically was then.
"""

from dataclasses import dataclass
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor

from shiftshot.data.episodes import Support
from shiftshot.methods.gr_leo import GrLeo, task_embedding
from shiftshot.methods.leo import Adapted
from shiftshot.nn import layers


@dataclass(frozen=True)
class Aligned(Adapted):
    scale: Tensor  # [tasks, 1, features]
    shift: Tensor
    errors: tuple[Tensor, Tensor]  # [tasks], before and after


class AlignedLeo(GrLeo):
    class Settings(GrLeo.Settings):
        alignment_steps: NonNegativeInt = 10
        alignment_rate: PositiveFloat = 0.1

    settings: Settings

    def adapt_tasks(self, support: Support) -> Aligned:
        features, norms = self.embedder.adapt(support.images)

        def error(scale: Tensor, shift: Tensor) -> Tensor:
            embeddings = self.standardised(task_embedding(features * scale + shift))
            return self.prediction_error(self.discriminator(embeddings))

        start = torch.ones_like(features[:, :1]), torch.zeros_like(features[:, :1])
        scale, shift = layers.descend(
            lambda *affine: (error(*affine) - self.typical_error).relu().sum(),
            start,
            [self.settings.alignment_rate] * 2,
            0 if self.training else self.settings.alignment_steps,
        )
        head = self.adapt_head(features * scale + shift, norms, support)
        errors = error(*start).detach(), error(scale, shift).detach()
        return Aligned(**vars(head), scale=scale, shift=shift, errors=errors)

    def embed_queries(self, state: Any, queries: Tensor) -> Tensor:
        return super().embed_queries(state, queries) * state.scale + state.shift

    def task_measures(self, state: Any) -> dict[str, Tensor]:
        return {"error_before": state.errors[0], "error_after": state.errors[1]}

    def summary(self) -> dict[str, float]:
        return {"typical_error": self.typical_error.item()}
