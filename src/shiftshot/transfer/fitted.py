"""A recogniser that has seen its examples, and its answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.copies import representatives
from shiftshot.transfer.encoders.base import FINAL, Task
from shiftshot.transfer.head import Head, class_means
from shiftshot.transfer.together import scored_together

if TYPE_CHECKING:
    from shiftshot.transfer.calibration import Calibration
    from shiftshot.transfer.recogniser import Recogniser

AT_ONCE = 256


class Answers(NamedTuple):
    probabilities: Tensor  # [queries, classes]
    familiarity: Tensor  # [queries], from 0 for a stranger to 1. A blank drawing has exactly 0.


@dataclass(frozen=True)
class FittedTask:
    """Examples and queries are what the recogniser's `inputs` gives: a row for each image."""

    recogniser: "Recogniser"
    inputs: Tensor  # Of the examples.
    labels: Tensor
    groups: Tensor  # Of examples that count as one, from 0. Each lies within a class.
    calibration: "Calibration | None" = None  # Only `answers` needs one.

    @torch.no_grad()
    def scores(self, queries: Tensor, together: bool = False) -> Tensor:
        """[queries, classes]"""
        if together or self.recogniser.together:
            return scored_together(self._head, *self._taught, self._features(queries))
        return self._head.scores(self._features(queries))

    @torch.no_grad()
    def embed(self, inputs: Tensor) -> Tensor:
        """[inputs, width], in the space where the classes are compared."""
        return self._head.embed(self._features(inputs))

    def answers(self, queries: Tensor, together: bool = False) -> Answers:
        assert self.calibration
        familiarity, encoder = torch.ones(len(queries)), self.recogniser.encoder
        softening = torch.ones(len(queries))
        if self.calibration.familiar_above is not None:
            nearest = self.nearest_cosines(queries)
            familiarity = self.calibration.familiarity(nearest).clamp(min=1e-6)
            softening = self.calibration.softening(nearest)
        if encoder.framing.content == "drawings":
            familiarity = familiarity * queries.flatten(1).any(1)
        scores = self.scores(queries, together) * softening[:, None]
        return Answers(self.calibration.probabilities(scores, familiarity), familiarity)

    @torch.no_grad()
    def where(self, queries: Tensor) -> tuple[Tensor, float] | None:
        """As a head's."""
        return self._head.where(self._features(queries)) if isinstance(self._head, Head) else None

    def nearest_cosines(self, queries: Tensor) -> Tensor:
        """How like each query the likest example is, in no task in particular."""
        points = map(self.recogniser.encoder.likeness_points, queries.split(AT_ONCE))
        return torch.cat([(part @ self._likeness_points.T).amax(1) for part in points])

    def points(self, inputs: Tensor) -> Tensor:
        """As `embed`, in unit vectors."""
        return torch.cat([F.normalize(self.embed(part), dim=1) for part in inputs.split(AT_ONCE)])

    def narrow_points(self, inputs: Tensor) -> Tensor:
        """As `points`, but narrow enough to keep for a whole collection."""
        return F.normalize(self.points(inputs)[:, self.recogniser.encoder.parts[FINAL]], dim=1)

    def nearest_examples(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """For each input, the position of the example of that label that is most like it."""
        likeness = self.points(inputs) @ self._points.T
        return likeness.masked_fill(labels[:, None] != self.labels, -2).argmax(1)

    def __getstate__(self) -> dict[str, Any]:
        """What a head has learned may hold closures, and is learned again."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    @cached_property
    def _features(self) -> Callable[[Tensor], Tensor]:
        recogniser, encoder = self.recogniser, self.recogniser.encoder
        if recogniser.uses_own_task:
            return Tensor.detach
        part = encoder.parts[FINAL] if recogniser.head.reads == "final" else slice(None)
        adapted = encoder.for_task(self.inputs, self.labels)
        return lambda rows: adapted(rows[:, part])

    @cached_property
    def _head(self) -> Task:
        recogniser = self.recogniser
        if recogniser.uses_own_task:
            return recogniser.encoder.own_task(self.inputs, self.labels)
        head = recogniser.head(recogniser.settings, recogniser.encoder, recogniser.prior)
        first = representatives(self.groups)
        differs = (self.inputs != self.inputs[first[self.groups]]).flatten(1).any(1)
        head.in_bursts = len(self.groups[differs].unique()) / len(first)
        head.fit(*self._taught)
        return head

    @property
    def _taught(self) -> tuple[Tensor, Tensor]:
        """Features and labels, with each group's mean in its place. A network's maps have none."""
        features, first = self._features(self.inputs), representatives(self.groups)
        if features.ndim > 2 or len(first) == len(features):
            return features, self.labels
        return class_means(features, self.groups), self.labels[first]

    @cached_property
    def _points(self) -> Tensor:
        return self.points(self.inputs)

    @cached_property
    def _likeness_points(self) -> Tensor:
        return self.recogniser.encoder.likeness_points(self.inputs)
