"""Latent Embedding Optimization (Rusu et al., 2019; thesis sections 3.3.3.2 and 5.1.5).

The defaults are the thesis's Baseline LEO. The other settings restore the original, part by part.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from shiftshot.common.limits import Steps, Width
from shiftshot.data.episodes import Support, Tasks, TaskSource
from shiftshot.methods.base import FewShotModel, Spec, mean_losses, query_losses
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState

# softplus(-4) is 0.02: sampling starts as a small perturbation of the deterministic model.
INITIAL_RAW_SPREAD = -4.0


@dataclass(frozen=True)
class Adapted:
    norms: EmbedderState
    features: Tensor  # [tasks, images, width], of the support set
    codes: Tensor  # [tasks, ways, code]
    weights: Tensor  # [tasks, ways, features]
    penalty: Tensor  # The regularisers that depend on the task.


class Leo(FewShotModel[Adapted]):
    class Settings(FewShotModel.Settings):
        code: Width = 128
        initial_code: Literal["encoded", "constant"] = "encoded"
        inner_steps: Steps = 1
        inner_rate: PositiveFloat = 1.0
        relation_network: bool = False
        stochastic: bool = False
        finetune_steps: Steps = 0
        finetune_rate: PositiveFloat = 0.001
        dropout: float = Field(default=0.0, ge=0, lt=1)
        kl_weight: NonNegativeFloat = 0.0
        encoder_penalty: NonNegativeFloat = 0.0
        orthogonality: NonNegativeFloat = 0.0

    settings: Settings

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        settings, width, code = self.settings, self.feature_width(), self.settings.code
        # The decoder starts as the encoder's inverse, so training starts from nearest class mean.
        basis = nn.init.orthogonal_(torch.empty(code, width))
        self.decoder = nn.Parameter(basis.T.contiguous())
        if settings.initial_code == "encoded":
            self.encoder = nn.Parameter(basis.clone())
        else:
            self.constant_code = nn.Parameter(torch.randn(code) / code**0.5)
        self.log_inner_rate = nn.Parameter(torch.full((code,), settings.inner_rate).log())
        self.temperature = layers.Temperature()
        if settings.relation_network:
            self.relation = layers.mlp(2 * code, 128, 128, code, bias=False)
        if settings.stochastic:
            self.code_spread = nn.Parameter(torch.zeros(code, code))
            self.weight_spread = nn.Parameter(torch.zeros(width, code))
        if settings.finetune_steps:
            self.log_finetune_rate = nn.Parameter(
                torch.full((width,), settings.finetune_rate).log()
            )

    def feature_width(self) -> int:
        return self.embedder.width

    def adapt_tasks(self, support: Support) -> Adapted:
        return self.adapt_head(*self.embedder.adapt(support.images), support)

    def predict_tasks(self, state: Adapted, queries: Tensor) -> Tensor:
        return self.classify(self.embed_queries(state, queries), state.weights)

    def embed_queries(self, state: Adapted, queries: Tensor) -> Tensor:
        return self.embedder(queries, state.norms)

    def embed_images(self, state: Adapted, support: Tensor, images: Tensor) -> Tensor:
        return self.embed_queries(state, images)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        return self.solve(source.class_tasks())[0]

    def solve(self, tasks: Tasks) -> tuple[dict[str, Tensor], Tensor]:
        """Algorithm 2, lines 7 to 15: the losses of some tasks, and their query features."""
        state = self.adapt_tasks(tasks.support)
        features = self.embed_queries(state, tasks.queries)
        return self.head_losses(state, features, tasks), features

    def head_losses(self, state: Adapted, features: Tensor, tasks: Tasks) -> dict[str, Tensor]:
        """From the queries' `features`. Playing the tasks both ways needs no others."""

        def one_way(head: Adapted, asked: Tensor, played: Tasks) -> dict[str, Tensor]:
            logits = self.classify(self._drop(asked, played.support.generator), head.weights)
            losses = query_losses(logits, played)
            return losses | {"loss": losses["loss"] + head.penalty}

        losses = [one_way(state, features, tasks)]
        for back in tasks.directions()[1:]:
            head = self.adapt_head(features, state.norms, back.support)
            losses.append(one_way(head, state.features, back))
        return mean_losses(losses)

    def classify(self, features: Tensor, weights: Tensor) -> Tensor:
        return self.temperature(layers.cosines(features, weights))

    def adapt_head(self, features: Tensor, norms: EmbedderState, support: Support) -> Adapted:
        """Algorithm 2, lines 7 to 13, on support features [tasks, images, width]."""
        settings, generator = self.settings, support.generator
        kept = self._drop(features, generator)

        def loss(weights: Tensor) -> Tensor:
            return layers.support_loss(self.classify(kept, weights), support.labels)

        first, penalty = self._encode(kept, support)
        (codes,) = layers.descend(
            lambda codes: loss(self._decode(codes, generator)),
            [first],
            [self.log_inner_rate.exp()],
            settings.inner_steps,
        )
        weights = self._decode(codes, generator)
        if settings.finetune_steps:
            rate = self.log_finetune_rate.exp()
            (weights,) = layers.descend(loss, [weights], [rate], settings.finetune_steps)

        if settings.encoder_penalty:
            penalty = penalty + settings.encoder_penalty * F.mse_loss(first, codes.detach())
        if settings.orthogonality:
            overlaps = layers.cosines(self.decoder.T, self.decoder.T)
            penalty = (
                penalty + settings.orthogonality * layers.distance_from_identity(overlaps).mean()
            )
        return Adapted(norms, features, codes, weights, penalty)

    def _encode(self, features: Tensor, support: Support) -> tuple[Tensor, Tensor]:
        """Each class's first code, and the KL penalty on it."""
        if self.settings.initial_code == "constant":
            codes = self.constant_code.expand(len(features), support.ways, -1)
        else:
            codes = F.linear(
                layers.class_means(features, support.labels, support.ways), self.encoder
            )
        if self.settings.relation_network:
            pairs = torch.cat(torch.broadcast_tensors(codes[:, :, None], codes[:, None]), -1)
            codes = codes + self.relation(pairs).mean(2)
        if not (self.settings.stochastic and support.generator):
            return codes, codes.new_zeros(())
        spread = F.softplus(F.linear(codes, self.code_spread) + INITIAL_RAW_SPREAD)
        penalty = self.settings.kl_weight * layers.gaussian_kl(codes, spread).mean()
        return codes + spread * layers.normal_like(codes, support.generator), penalty

    def _decode(self, codes: Tensor, generator: Generator | None) -> Tensor:
        weights = F.linear(codes, self.decoder)
        if not (self.settings.stochastic and generator):
            return weights
        spread = F.softplus(F.linear(codes, self.weight_spread) + INITIAL_RAW_SPREAD)
        return weights + spread * layers.normal_like(weights, generator)

    def _drop(self, features: Tensor, generator: Generator | None) -> Tensor:
        if not (self.settings.dropout and generator):
            return features
        # No rescaling: the classifier sees only directions.
        draw = torch.rand(features.shape, generator=generator, device=features.device)
        return features * (draw >= self.settings.dropout)
