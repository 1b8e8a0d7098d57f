"""Discriminator prediction alignment (thesis section 6.2.3), from the support set alone.

It trains exactly as GR LEO does. In evaluation, each task first tunes the end of the embedder,
until the discriminator's prediction is no further from its average in training than a support
set's typically was then.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support
from shiftshot.methods._per_task import adapt_with, embed_with
from shiftshot.methods.gr_leo import GrLeo, task_embedding
from shiftshot.methods.leo import Adapted
from shiftshot.nn import layers
from shiftshot.nn.convolution import Layer
from shiftshot.nn.embedder import EmbedderState


@dataclass(frozen=True)
class Aligned(Adapted):
    offsets: Tensor  # [tasks, tuned values], each in units of its own usual size
    errors: tuple[Tensor, Tensor]  # [tasks], before and after
    moved: Tensor  # [tasks], the change in the support set's features, relative to their length


class AlignedLeo(GrLeo):
    class Settings(GrLeo.Settings):
        # last_block: the last convolution and its norm. output: a scale and shift on the features.
        aligned_part: Literal["last_block", "output"] = "last_block"
        alignment_steps: Steps = 10
        alignment_rate: PositiveFloat = 0.1
        # plain: `alignment_rate` times the gradient, which is tiny for an unsure discriminator.
        # polyak: the step that would reach the typical error, if no longer than `alignment_rate`.
        alignment_step: Literal["plain", "polyak"] = "polyak"

    settings: Settings
    reads_features_only = False

    def adapt_tasks(self, support: Support) -> Adapted:
        if self.training:
            return super().adapt_tasks(support)

        def error(features: Tensor) -> Tensor:
            embeddings = self.standardised(task_embedding(features))
            return self.prediction_error(self.discriminator(embeddings))

        def excess(offsets: Tensor) -> Tensor:
            return (error(self._adapt(support.images, offsets)[0]) - self.typical_error).relu()

        before = self.embedder.adapt(support.images)[0]
        tuned = sum(value.numel() for value in self._last_block().values())
        offsets = self._align(excess, before.new_zeros(len(before), tuned or 2 * before.shape[2]))
        after, norms = self._adapt(support.images, offsets)
        return Aligned(
            **vars(self.adapt_head(after, norms, support)),
            offsets=offsets,
            errors=(error(before).detach(), error(after).detach()),
            moved=layers.relative_change(before, after),
        )

    def embed_queries(self, state: Adapted, queries: Tensor) -> Tensor:
        if not isinstance(state, Aligned):
            return super().embed_queries(state, queries)
        features = embed_with(self.embedder, self._weights(state.offsets), queries, state.norms)
        return self._output(features, state.offsets)

    def task_measures(self, state: Any) -> dict[str, Tensor]:
        before, after = state.errors
        return {"error_before": before, "error_after": after, "moved": state.moved}

    def summary(self) -> dict[str, float]:
        return {"typical_error": self.typical_error.item()}

    def _align(self, excess: Callable[[Tensor], Tensor], offsets: Tensor) -> Tensor:
        """Lower each task's `excess(offsets)` towards zero."""
        rate, steps = self.settings.alignment_rate, self.settings.alignment_steps
        if self.settings.alignment_step == "plain":
            return layers.descend(lambda x: excess(x).sum(), [offsets], [rate], steps)[0]
        for _ in range(steps):
            with torch.enable_grad():
                left = excess(offsets.requires_grad_())
                (slope,) = torch.autograd.grad(left.sum(), offsets)
            steepness = slope.norm(dim=1) + 1e-12
            length = (left / steepness).clamp(max=rate * offsets.shape[1] ** 0.5)
            offsets = (offsets - (length / steepness)[:, None] * slope).detach()
        return offsets

    def _adapt(self, support: Tensor, offsets: Tensor) -> tuple[Tensor, EmbedderState]:
        features, norms = adapt_with(self.embedder, self._weights(offsets), support)
        return self._output(features, offsets), norms

    def _last_block(self) -> dict[str, Tensor]:
        """The parameters that are tuned, if any are."""
        if self.settings.aligned_part == "output":
            return {}
        found = [(name, m) for name, m in self.embedder.named_modules() if isinstance(m, Layer)]
        return {k: v for name, last in found[-1:] for k, v in last.named_parameters(prefix=name)}

    def _weights(self, offsets: Tensor) -> dict[str, Tensor]:
        weights = {}
        for name, value in self._last_block().items():
            own, offsets = offsets.tensor_split([value.numel()], 1)
            size = value.square().mean().sqrt() if value.ndim > 1 else 1.0
            weights[name] = value + size * own.view(-1, *value.shape)
        return weights

    def _output(self, features: Tensor, offsets: Tensor) -> Tensor:
        if self._last_block():
            return features
        scale, shift = offsets[:, None].chunk(2, 2)
        return features * (1 + scale) + shift
