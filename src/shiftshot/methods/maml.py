"""Model-Agnostic Meta-Learning (Finn et al., 2017), to second order, through the whole embedder."""

from typing import NamedTuple

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support
from shiftshot.methods._per_task import adapt_with, embed_with
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState


class Learner(NamedTuple):
    """Each task's own network."""

    parameters: dict[str, Tensor]  # The embedder's, with a leading axis of tasks.
    norms: EmbedderState
    weights: Tensor  # [tasks, ways, features]


class Maml(FewShotModel[Learner]):
    class Settings(FewShotModel.Settings):
        inner_steps: Steps = Field(default=2, ge=2)
        head_rate: PositiveFloat = 10.0
        embedder_rate: PositiveFloat = 0.003

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.log_head_rate = nn.Parameter(torch.tensor(self.settings.head_rate).log())
        self.log_embedder_rate = nn.Parameter(torch.tensor(self.settings.embedder_rate).log())

    def adapt_tasks(self, support: Support) -> Learner:
        """All tasks at once: their summed loss gives each copy of the weights its own gradient."""
        names, shared = zip(*self.embedder.named_parameters(), strict=True)
        start = [value.expand(len(support.images), *value.shape) for value in shared]
        head_rate = self.log_head_rate.exp()

        def embed(values: list[Tensor] | tuple[Tensor, ...]) -> tuple[Tensor, EmbedderState]:
            return adapt_with(self.embedder, dict(zip(names, values, strict=True)), support.images)

        def loss(weights: Tensor, *values: Tensor) -> Tensor:
            return layers.support_loss(
                layers.linear_logits(embed(values)[0], weights), support.labels
            )

        # Zero weights send the embedder no gradient, so the first step moves the head alone.
        first = layers.fit_linear_head(
            embed(shared)[0], support.labels, support.ways, head_rate, steps=1
        )
        rates = [head_rate, *[self.log_embedder_rate.exp()] * len(start)]
        weights, *values = layers.descend(
            loss, [first, *start], rates, self.settings.inner_steps - 1
        )
        return Learner(dict(zip(names, values, strict=True)), embed(values)[1], weights)

    def predict_tasks(self, state: Learner, queries: Tensor) -> Tensor:
        features = embed_with(self.embedder, state.parameters, queries, state.norms)
        return layers.linear_logits(features, state.weights)
