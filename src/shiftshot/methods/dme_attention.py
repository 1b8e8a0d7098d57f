"""The Disentangling Meta-Encoder with an attention filter (thesis section 6.1).

A task asks about one factor, class or domain, and holds the other fixed. The asked factor's codes
become the classifier's columns; the other's become a filter on the features.
"""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from shiftshot.common.limits import Steps, Width
from shiftshot.data.episodes import Support, Tasks, TaskShape, TaskSource
from shiftshot.methods.base import FewShotModel, Spec, mean_losses, query_losses
from shiftshot.nn import layers
from shiftshot.nn.embedder import Embedded, EmbedderState

Factor = Literal["classes", "domains"]
OTHER: dict[Factor, Factor] = {"classes": "domains", "domains": "classes"}


@dataclass(frozen=True)
class Disentangled:
    norms: EmbedderState
    asked: Factor
    label_codes: Tensor  # [tasks, ways, code]
    task_code: Tensor  # [tasks, 1, code], of the other factor


class DmeAttention(FewShotModel[Disentangled]):
    class Settings(FewShotModel.Settings):
        class_code: Width = 128
        domain_code: Width = 32
        inner_steps: Steps = 1
        inner_rate: PositiveFloat = 1.0
        domain_task_weight: NonNegativeFloat = 0.3

    settings: Settings

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        width = self.embedder.width
        codes = {"classes": self.settings.class_code, "domains": self.settings.domain_code}
        class_encoder = nn.Linear(width, codes["classes"], bias=False)
        # Not linear: under task-specific norms, every task's mean feature is the same.
        domain_encoder = layers.mlp(width, self.embedder.depth, codes["domains"])
        self.encoders = nn.ModuleDict({"classes": class_encoder, "domains": domain_encoder})
        # The four decoders of equation 86 and its dual, keyed by the code that they read.
        columns = {factor: nn.Linear(code, width, bias=False) for factor, code in codes.items()}
        filters = {f: nn.Linear(code, self.filter_size(width)) for f, code in codes.items()}
        self.column_decoders, self.filter_decoders = nn.ModuleDict(columns), nn.ModuleDict(filters)
        with torch.no_grad():  # Start as Baseline LEO does, with filters that change nothing.
            columns["classes"].weight.copy_(nn.init.orthogonal_(class_encoder.weight).T)
            for parameter in self.filter_decoders.parameters():
                parameter.zero_()
        rates = {
            f: torch.full((code,), self.settings.inner_rate).log() for f, code in codes.items()
        }
        self.log_inner_rates = nn.ParameterDict(rates)
        self.temperatures = nn.ModuleDict({factor: layers.Temperature() for factor in codes})

    def filter_size(self, width: int) -> int:
        return width

    def apply_filter(self, features: Tensor, parameters: Tensor) -> Tensor:
        """Features [tasks, images, width] through each task's filter [tasks, 1, filter size]."""
        return features * parameters.sigmoid()

    def adapt_tasks(self, support: Support, asked: Factor = "classes") -> Disentangled:
        features, norms = self.embedder.adapt(support.images)
        # Equation 85.
        by_label = layers.class_means(self.encoders[asked](features), support.labels, support.ways)
        overall = self.encoders[OTHER[asked]](features).mean(1, keepdim=True)

        def loss(*codes: Tensor) -> Tensor:
            logits = self._discriminate(Disentangled(norms, asked, *codes), features)
            return layers.support_loss(logits, support.labels)

        rates = [self.log_inner_rates[factor].exp() for factor in (asked, OTHER[asked])]
        codes = layers.descend(loss, [by_label, overall], rates, self.settings.inner_steps)
        return Disentangled(norms, asked, *codes)

    def predict_tasks(self, state: Disentangled, queries: Tensor) -> Tensor:
        return self._discriminate(state, self.embedder(queries, state.norms))

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        """As many domain tasks as class tasks (section 6.1.3)."""
        classes = self._solve(source.class_tasks(), "classes")
        domains = self._solve(source.domain_tasks(), "domains")
        return {
            "loss": classes["loss"] + self.settings.domain_task_weight * domains["loss"],
            "accuracy": classes["accuracy"],
            "domain_task_accuracy": domains["accuracy"],
        }

    def images_per_step(self, shape: TaskShape, tasks: int) -> int:
        ways = shape.way + min(shape.way, self.spec.domains)
        return tasks * ways * (shape.shot + shape.queries)

    def _solve(self, tasks: Tasks, asked: Factor) -> dict[str, Tensor]:
        features, norms = self.embedder.adapt(tasks.support.images)
        # On features, the second direction costs no convolution.
        support = replace(tasks.support, images=features.as_subclass(Embedded))
        queries = self.embedder(tasks.queries, norms).as_subclass(Embedded)
        return mean_losses(
            query_losses(self.predict_tasks(self.adapt_tasks(t.support, asked), t.queries), t)
            for t in replace(tasks, support=support, queries=queries).directions()
        )

    def _discriminate(self, state: Disentangled, features: Tensor) -> Tensor:
        columns = self.column_decoders[state.asked](state.label_codes)
        filtered = self.apply_filter(
            features, self.filter_decoders[OTHER[state.asked]](state.task_code)
        )
        return self.temperatures[state.asked](layers.cosines(filtered, columns))
