"""What a fitted classifier holds, and its answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.faults import Faults
from shiftshot.data.framing import Framing
from shiftshot.data.images import ImageLike
from shiftshot.transfer._calibration import Calibration
from shiftshot.transfer._embedding import (
    PIXELS_AT_ONCE,
    THUMBNAIL,
    Batch,
    batch_size,
    embed,
    thumbnails,
)
from shiftshot.transfer._encoder import FINAL, Task
from shiftshot.transfer._fitted import Answerer, Answers

__all__ = ["PIXELS_AT_ONCE", "THUMBNAIL", "Fitted", "in_batches", "thumbnails"]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Fitted:
    recogniser: Any  # Of `transfer`, or one that an earlier release's program made.
    framing: Framing
    inputs: Tensor  # Of the examples.
    labels: Tensor
    thumbnails: Tensor
    sharpness: float
    familiar_above: float | None = None

    @classmethod
    def calibrated(
        cls, recogniser: Any, framing: Framing, inputs: Tensor, labels: Tensor, pictures: Tensor
    ) -> "Fitted":
        found = Calibration.of(recogniser, inputs, labels)
        return cls(
            recogniser, framing, inputs, labels, pictures, found.sharpness, found.familiar_above
        )

    @cached_property
    def _answerer(self) -> Answerer:
        calibration = Calibration(self.sharpness, self.familiar_above)
        return Answerer(self.recogniser, self.inputs, self.labels, calibration)

    @cached_property
    def _example_points(self) -> Tensor:
        return self.points(self.inputs)

    def __getstate__(self) -> dict[str, Any]:
        """What a head has learned may hold closures, and is learned again."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    @property
    def head(self) -> Task:
        return self._answerer.task

    def read(
        self, images: Iterable[ImageLike], faults: Faults, decoded: bool = False
    ) -> Iterator[Batch]:
        """Other images, as the examples were read."""
        arguments = images, self.recogniser.encoder, self.framing, faults
        return embed(*arguments, decoded=decoded, pixels_at_once=PIXELS_AT_ONCE)

    def answers(self, inputs: Tensor, together: bool = False) -> Answers:
        if not together:
            return self._answerer.answers(inputs)
        return replace(self._answerer, recogniser=self.recogniser.joined()).answers(inputs)

    def probabilities(self, inputs: Tensor) -> Tensor:
        return self.answers(inputs).probabilities

    def points(self, inputs: Tensor) -> Tensor:
        """Unit vectors, in the space where the classes are compared."""
        return torch.cat([F.normalize(self.head.embed(part), dim=1) for part in inputs.split(256)])

    def likeness_points(self, inputs: Tensor) -> Tensor:
        """As `points`, but narrow enough to keep for a whole collection."""
        points = self.points(inputs)
        return F.normalize(points[:, self.recogniser.encoder.parts[FINAL]], dim=1)

    def nearest_examples(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """For each input, the position of the example of that label that is most like it."""
        likeness = self.points(inputs) @ self._example_points.T
        return likeness.masked_fill(labels[:, None] != self.labels, -2).argmax(1)


def in_batches(items: Iterable[Item], recogniser: Any) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, batch_size(recogniser.framing, recogniser.device))):
        yield batch
