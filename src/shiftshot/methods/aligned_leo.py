"""Discriminator prediction alignment (thesis section 6.2.3), from the support set alone.

It trains exactly as GR LEO does. In evaluation, each task first tunes a scale and a shift on the
embedder's output, until the discriminator's prediction is no further from its average in training
than a support set's typically was then.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support
from shiftshot.methods.gr_leo import GrLeo, task_embedding
from shiftshot.methods.leo import Adapted
from shiftshot.nn import layers


@dataclass(frozen=True)
class Aligned(Adapted):
    scale: Tensor  # [tasks, 1, features]
    shift: Tensor
    errors: tuple[Tensor, Tensor]  # [tasks], before and after
    # [tasks], the change in the support set's features, relative to their length
    moved: Tensor | None = None


class AlignedLeo(GrLeo):
    class Settings(GrLeo.Settings):
        alignment_steps: Steps = 10
        alignment_rate: PositiveFloat = 0.1
        # plain: `alignment_rate` times the gradient, which is tiny for an unsure discriminator.
        # polyak: the step that would reach the typical error, if no longer than `alignment_rate`.
        alignment_step: Literal["plain", "polyak"] = "polyak"

    settings: Settings

    def adapt_tasks(self, support: Support) -> Aligned:
        features, norms = self.embedder.adapt(support.images)

        def error(scale: Tensor, shift: Tensor) -> Tensor:
            embeddings = self.standardised(task_embedding(features * scale + shift))
            return self.prediction_error(self.discriminator(embeddings))

        start = torch.ones_like(features[:, :1]), torch.zeros_like(features[:, :1])
        scale, shift = self._align(
            lambda *affine: (error(*affine) - self.typical_error).relu(), *start
        )
        aligned = features * scale + shift
        head = self.adapt_head(aligned, norms, support)
        errors = error(*start).detach(), error(scale, shift).detach()
        moved = (aligned - features).norm(dim=(1, 2)) / features.norm(dim=(1, 2))
        return Aligned(**vars(head), scale=scale, shift=shift, errors=errors, moved=moved.detach())

    def _align(self, excess: Callable[..., Tensor], scale: Tensor, shift: Tensor) -> list[Tensor]:
        """Lower each task's `excess(scale, shift)` towards zero."""
        rate = self.settings.alignment_rate
        steps = 0 if self.training else self.settings.alignment_steps
        if self.settings.alignment_step == "plain":
            return layers.descend(lambda *x: excess(*x).sum(), [scale, shift], [rate] * 2, steps)
        affine = torch.cat([scale, shift], 1)
        for _ in range(steps):
            with torch.enable_grad():
                left = excess(*affine.requires_grad_().chunk(2, 1))
                (slope,) = torch.autograd.grad(left.sum(), affine)
            steepness = slope.norm(dim=(1, 2)) + 1e-12
            length = (left / steepness).clamp(max=rate * affine[0].numel() ** 0.5)
            affine = (affine - (length / steepness)[:, None, None] * slope).detach()
        return list(affine.chunk(2, 1))

    def embed_queries(self, state: Any, queries: Tensor) -> Tensor:
        return super().embed_queries(state, queries) * state.scale + state.shift

    def task_measures(self, state: Any) -> dict[str, Tensor]:
        before, after = state.errors
        return {"error_before": before, "error_after": after, "moved": state.moved}

    def summary(self) -> dict[str, float]:
        return {"typical_error": self.typical_error.item()}
