"""Almost No Inner Loop (Raghu et al., 2020): MAML that adapts only the classifier."""

from typing import NamedTuple

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState


class Head(NamedTuple):
    norms: EmbedderState
    weights: Tensor  # [tasks, ways, features]


def logits(features: Tensor, weights: Tensor) -> Tensor:
    return F.normalize(features, dim=-1) @ weights.mT


def fit_head(features: Tensor, support: Support, rate: Tensor, steps: int) -> Tensor:
    """Gradient steps from zero weights: the one start that favours no way count or label order."""
    start = features.new_zeros(len(features), support.ways, features.shape[-1])
    return layers.descend(
        lambda weights: layers.support_loss(logits(features, weights), support.labels),
        [start],
        [rate],
        steps,
    )[0]


class Anil(FewShotModel[Head]):
    class Settings(FewShotModel.Settings):
        inner_steps: PositiveInt = 5
        inner_rate: PositiveFloat = 10.0

    settings: Settings

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.log_inner_rate = nn.Parameter(torch.tensor(self.settings.inner_rate).log())

    def adapt_tasks(self, support: Support) -> Head:
        features, norms = self.embedder.adapt(support.images)
        rate = self.log_inner_rate.exp()
        return Head(norms, fit_head(features, support, rate, self.settings.inner_steps))

    def predict_tasks(self, state: Head, queries: Tensor) -> Tensor:
        return logits(self.embedder(queries, state.norms), state.weights)
