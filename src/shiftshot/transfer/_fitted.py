"""A recogniser that has seen its examples, and its answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from shiftshot.transfer._calibration import Calibration
from shiftshot.transfer._encoder import Task


class Answers(NamedTuple):
    probabilities: Tensor  # [queries, classes]
    familiarity: Tensor  # [queries], from 0 for a stranger to 1. A blank drawing has exactly 0.


@dataclass(frozen=True)
class Answerer:
    recogniser: Any
    inputs: Tensor  # Of the examples.
    labels: Tensor
    calibration: Calibration

    @cached_property
    def task(self) -> Task:
        return self.recogniser.learn(self.inputs, self.labels)

    @cached_property
    def _points(self) -> Tensor:
        return self.recogniser.encoder.likeness_points(self.inputs)

    def answers(self, queries: Tensor) -> Answers:
        familiarity = torch.ones(len(queries))
        if self.calibration.familiar_above is not None:
            points = (self.recogniser.encoder.likeness_points(q) for q in queries.split(256))
            found = [self.calibration.familiarity(self._points, part) for part in points]
            familiarity = torch.cat(found).clamp(min=1e-6)
        if self.recogniser.framing.content == "drawings":
            familiarity = familiarity * queries.flatten(1).any(1)
        scores = self.task.scores(queries)
        return Answers(self.calibration.probabilities(scores, familiarity), familiarity)
