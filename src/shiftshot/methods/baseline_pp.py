"""Baseline++ (Chen et al., 2019): train a cosine classifier, then fit a new one to each task."""

from typing import NamedTuple

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.common.limits import Steps
from shiftshot.data.episodes import Support, TaskSource
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState


class Fitted(NamedTuple):
    norms: EmbedderState
    weights: Tensor  # [tasks, ways, features]


class BaselinePlusPlus(FewShotModel[Fitted]):
    class Settings(FewShotModel.Settings):
        fit_steps: Steps = 100
        fit_rate: PositiveFloat = 0.01

    settings: Settings
    trains_embedder = True
    names_classes = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.class_weights = nn.Parameter(
            0.05 * torch.randn(spec.named_classes, self.embedder.width)
        )
        self.temperature = layers.Temperature(16.0)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        """Plain classification. Tasks serve only as batches, so the norms work as elsewhere."""
        tasks = source.class_tasks()
        support, norms = self.embedder.adapt(tasks.support.images)
        features = torch.cat([support, self.embedder(tasks.queries, norms)], 1)
        classes = tasks.classes.gather(1, torch.cat([tasks.support.labels, tasks.query_labels], 1))
        logits = self._classify(features, self.class_weights)
        return {
            "loss": layers.cross_entropy(logits, classes),
            "accuracy": layers.accuracy(logits, classes),
        }

    def adapt_tasks(self, support: Support) -> Fitted:
        features, norms = self.embedder.adapt(support.images)
        means = layers.class_means(features, support.labels, support.ways)
        (weights,) = layers.descend(
            lambda weights: layers.support_loss(self._classify(features, weights), support.labels),
            [F.normalize(means, dim=-1)],
            [self.settings.fit_rate],
            self.settings.fit_steps,
        )
        return Fitted(norms, weights)

    def predict_tasks(self, state: Fitted, queries: Tensor) -> Tensor:
        return self._classify(self.embedder(queries, state.norms), state.weights)

    def _classify(self, features: Tensor, weights: Tensor) -> Tensor:
        return self.temperature(layers.cosines(features, weights))
