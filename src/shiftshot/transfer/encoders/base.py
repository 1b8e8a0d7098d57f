"""What an encoder is."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.images.framing import Framing

FINAL = "final"


class Task(Protocol):
    """What was learned from one support set."""

    def scores(self, queries: Tensor) -> Tensor:
        """[queries, classes]"""

    def embed(self, inputs: Tensor) -> Tensor:
        """[inputs, width], in the space where the classes are compared."""


class Encoder:
    """Turns framed images into what heads learn from, each image on its own.

    Attributes:
        name: As the user would give it.
        framing: How a picture becomes its input.
        parts: Where each kind of feature lies in a row. `final` is the network's own output, and
            the others are statistics of its middle layers and of the image's colours.
        identity: All that its features depend on, if they are worth keeping in the cache.

    Example:
        >>> encoder = open_model()
        >>> encoder.framing.content
        'drawings'
    """

    name: str
    framing: Framing
    device: torch.device
    parts: dict[str, slice]
    identity: str | None = None
    # A query is a stranger below this cosine, plus this share of the examples' own to each other.
    strangers: tuple[float, float] | None = None
    own_sharpness: float = 0.0  # Of the scores of `own_task`. A backbone has none.

    @cached_property
    def weights_digest(self) -> str:
        """By which a head's prior knows the backbone that it was learned on. Others have none."""
        return ""

    def __call__(self, images: Tensor) -> Tensor:
        """uint8 [images, channels, size, size] -> one row for each image, on the CPU."""
        raise NotImplementedError

    def for_task(self, examples: Tensor, labels: Tensor) -> Callable[[Tensor], Tensor]:
        """What turns rows into features in one task. A few-shot model adapts its norms here."""
        return Tensor.float

    def likeness_points(self, rows: Tensor) -> Tensor:
        """Unit vectors whose cosines say how alike images are, in no task in particular."""
        return F.normalize(rows[:, self.parts[FINAL]].float(), dim=1)

    def own_task(self, examples: Tensor, labels: Tensor) -> Task:
        """A few-shot model's own way to classify."""
        raise NotImplementedError
