"""WBN LEO (thesis section 6.3): each task is normalised as a mixture of the training domains."""

from dataclasses import dataclass
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from shiftshot.common.limits import Width
from shiftshot.data.episodes import Support, Tasks, TaskSource
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers, norms
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import Affine, Moments
from shiftshot.nn.trunk import Trunk


def domain_moments(tasks: Moments, weights: Tensor) -> Moments:
    """Equations 88 and 89, from each task's moments and its weights [tasks, domains]."""
    shares = (weights / weights.sum(0).clamp(min=1e-20)).T
    mean = shares @ tasks.mean
    spread = tasks.variance + (tasks.mean - mean[:, None]).square()
    return Moments(mean, (shares[..., None] * spread).sum(1))


def weighted_standardise(domains: Moments, weights: Tensor) -> Affine:
    """Equation 90. A weighted sum of affine maps is one affine map, so no activation is copied."""
    scale, shift = norms.standardise(domains)
    return Affine(weights @ scale, weights @ shift)


class WeightedNorm(norms.Norm):
    domain_mean: Tensor
    domain_variance: Tensor

    def __init__(self, channels: int, domains: int) -> None:
        super().__init__(channels)
        self.register_buffer("domain_mean", torch.zeros(domains, channels))
        self.register_buffer("domain_variance", torch.ones(domains, channels))

    def adapt(self, support: Tensor, context: Tensor | None = None) -> norms.NormState:
        assert context is not None
        return self.with_gain(self.standard(norms.task_moments(support), context))

    def standard(self, tasks: Moments, weights: Tensor) -> Affine:
        if not self.training:
            return weighted_standardise(Moments(self.domain_mean, self.domain_variance), weights)
        moments = domain_moments(tasks, weights)
        # A domain's running moments move only as far as it is present in the batch.
        momentum = 2 * norms.MOMENTUM * weights.sum(0).clamp(max=1)[:, None]
        self.domain_mean.lerp_(moments.mean.detach(), momentum)
        self.domain_variance.lerp_(moments.variance.detach(), momentum)
        return weighted_standardise(moments, weights)


@dataclass(frozen=True)
class Weighted(Adapted):
    domain_logits: Tensor  # [tasks, domains]


class WbnLeo(Leo):
    class Settings(Leo.Settings):
        domain_network: tuple[Width, ...] = Field(default=(8, 16, 32), min_length=2, max_length=5)

    settings: Settings
    reads_features_only = False
    own_norm = "weighted"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        trunk = Trunk(widths=self.settings.domain_network)
        self.domain_network = Embedder(spec.channels, trunk, norms.NaiveNorm, size=spec.size)
        self.domain_head = nn.Linear(self.domain_network.width, spec.domains)

    def make_norm(self, channels: int) -> norms.Norm:
        return WeightedNorm(channels, self.spec.domains)

    def read_domain(self, support: Tensor) -> Tensor:
        """Logits [tasks, domains], from each task's support images."""
        return self.domain_head(self.domain_network.adapt(support)[0].relu().mean(1))

    def domain_weights(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def domain_loss(self, state: Weighted, tasks: Tasks) -> Tensor:
        return layers.cross_entropy(state.domain_logits, tasks.domains)

    def adapt_tasks(self, support: Support) -> Weighted:
        logits = self.read_domain(support.images)
        # Detached: the domain network stands alone, and learns from domain labels only.
        weights = self.domain_weights(logits.detach())
        head = self.adapt_head(*self.embedder.adapt(support.images, weights), support)
        return Weighted(**vars(head), domain_logits=logits)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        tasks = source.class_tasks()
        state = self.adapt_tasks(tasks.support)
        losses = self.head_losses(state, self.embedder(tasks.queries, state.norms), tasks)
        return losses | {
            "loss": losses["loss"] + self.domain_loss(state, tasks),
            "domain_accuracy": layers.accuracy(state.domain_logits, tasks.domains),
        }

    def task_measures(self, state: Any) -> dict[str, Tensor]:
        return {"domain_entropy": layers.entropy(state.domain_logits)}
