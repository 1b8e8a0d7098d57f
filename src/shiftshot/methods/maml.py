"""Model-Agnostic Meta-Learning (Finn et al., 2017), to second order, through the whole embedder."""

from typing import NamedTuple

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.func import functional_call

from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn import layers
from shiftshot.nn.embedder import Embedder, EmbedderState


class Learner(NamedTuple):
    """One task's own network."""

    parameters: dict[str, Tensor]
    norms: EmbedderState
    weights: Tensor  # [1, ways, features]


class _Adapting(nn.Module):
    """`functional_call` can reach only `forward`, so this puts `Embedder.adapt` there."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, support: Tensor) -> tuple[Tensor, EmbedderState]:
        return self.embedder.adapt(support)


class Maml(FewShotModel[list[Learner]]):
    class Settings(FewShotModel.Settings):
        inner_steps: int = Field(default=2, ge=2)
        head_rate: PositiveFloat = 10.0
        embedder_rate: PositiveFloat = 0.003

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.log_head_rate = nn.Parameter(torch.tensor(self.settings.head_rate).log())
        self.log_embedder_rate = nn.Parameter(torch.tensor(self.settings.embedder_rate).log())

    def adapt_tasks(self, support: Support) -> list[Learner]:
        tasks = zip(support.images.split(1), support.labels.split(1), strict=True)
        return [self._learn(Support(images, labels, support.ways)) for images, labels in tasks]

    def predict_tasks(self, state: list[Learner], queries: Tensor) -> Tensor:
        def predict(learner: Learner, images: Tensor) -> Tensor:
            features = functional_call(self.embedder, learner.parameters, (images, learner.norms))
            return layers.linear_logits(features, learner.weights)

        return torch.cat([predict(*task) for task in zip(state, queries.split(1), strict=True)])

    def _learn(self, support: Support) -> Learner:
        names, start = zip(*self.embedder.named_parameters(), strict=True)
        head_rate = self.log_head_rate.exp()

        def embed(values: list[Tensor] | tuple[Tensor, ...]) -> tuple[Tensor, EmbedderState]:
            named = {f"embedder.{name}": value for name, value in zip(names, values, strict=True)}
            return functional_call(_Adapting(self.embedder), named, (support.images,))

        def loss(weights: Tensor, *values: Tensor) -> Tensor:
            return layers.support_loss(
                layers.linear_logits(embed(values)[0], weights), support.labels
            )

        # Zero weights send the embedder no gradient, so the first step moves the head alone.
        first = layers.fit_linear_head(
            embed(start)[0], support.labels, support.ways, head_rate, steps=1
        )
        rates = [head_rate, *[self.log_embedder_rate.exp()] * len(start)]
        weights, *values = layers.descend(
            loss, [first, *start], rates, self.settings.inner_steps - 1
        )
        return Learner(dict(zip(names, values, strict=True)), embed(values)[1], weights)
