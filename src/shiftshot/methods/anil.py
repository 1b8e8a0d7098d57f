"""Almost No Inner Loop (Raghu et al., 2020): MAML that adapts only the classifier."""

from typing import NamedTuple

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.layers import fit_linear_head, linear_logits


class Head(NamedTuple):
    norms: EmbedderState
    weights: Tensor  # [tasks, ways, features]


class Anil(FewShotModel[Head]):
    class Settings(FewShotModel.Settings):
        inner_steps: Steps = Field(default=5, ge=1)
        inner_rate: PositiveFloat = 10.0

    settings: Settings

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.log_inner_rate = nn.Parameter(torch.tensor(self.settings.inner_rate).log())

    def adapt_tasks(self, support: Support) -> Head:
        features, norms = self.embedder.adapt(support.images)
        rate = self.log_inner_rate.exp()
        steps = self.settings.inner_steps
        return Head(norms, fit_linear_head(features, support.labels, support.ways, rate, steps))

    def predict_tasks(self, state: Head, queries: Tensor) -> Tensor:
        return linear_logits(self.embedder(queries, state.norms), state.weights)
