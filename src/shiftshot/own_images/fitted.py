"""A recogniser that has seen its examples, and its answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.framing import Framing
from shiftshot.own_images.recognisers import Head, Recogniser

PIXELS_AT_ONCE = 8 * 224**2  # Larger batches fall out of a processor's cache.
THUMBNAIL = 48

Item = TypeVar("Item")


@dataclass(frozen=True)
class Fitted:
    recogniser: Recogniser
    framing: Framing
    inputs: Tensor  # Of the examples.
    labels: Tensor
    thumbnails: Tensor
    sharpness: float

    @cached_property
    def head(self) -> Head:
        return self.recogniser.learn(self.inputs, self.labels)

    def probabilities(self, inputs: Tensor) -> Tensor:
        return (self.sharpness * self.head.scores(inputs).double()).softmax(1)

    def nearest_examples(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """For each input, the position of the example of that label that is most like it."""
        queries, examples = (F.normalize(self.head.embed(x), dim=1) for x in (inputs, self.inputs))
        return (queries @ examples.T).masked_fill(labels[:, None] != self.labels, -2).argmax(1)


def in_batches(items: Iterable[Item], recogniser: Recogniser) -> Iterator[list[Item]]:
    at_once = (
        PIXELS_AT_ONCE // recogniser.framing.size**2 * (1 if recogniser.device.type == "cpu" else 8)
    )
    rest = iter(items)
    while batch := list(islice(rest, max(1, min(64, at_once)))):
        yield batch


def thumbnails(framed: Tensor) -> Tensor:
    if framed.shape[-1] <= THUMBNAIL:
        return framed
    return F.adaptive_avg_pool2d(framed.float(), THUMBNAIL).round().to(torch.uint8)
