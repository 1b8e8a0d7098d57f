"""Prototypical Networks (Snell et al., 2017): the nearest class mean."""

from typing import NamedTuple

from torch import Tensor

from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.layers import Temperature, class_means


class Prototypes(NamedTuple):
    norms: EmbedderState
    means: Tensor  # [tasks, ways, features]


class ProtoNet(FewShotModel[Prototypes]):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.temperature = Temperature(10 / self.embedder.width)

    def adapt_tasks(self, support: Support) -> Prototypes:
        features, norms = self.embedder.adapt(support.images)
        return Prototypes(norms, class_means(features, support.labels, support.ways))

    def predict_tasks(self, state: Prototypes, queries: Tensor) -> Tensor:
        features = self.embedder(queries, state.norms)
        # Minus half the squared distance, without the query's own norm, which all classes share.
        scores = features @ state.means.mT - state.means.square().sum(-1)[:, None] / 2
        return self.temperature(scores)
