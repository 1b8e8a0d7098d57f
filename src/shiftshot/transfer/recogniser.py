"""An encoder with a head: all that is needed to learn a task from examples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.images.framing import Framing
from shiftshot.transfer.copies import joined, near_copies
from shiftshot.transfer.encoders.base import Encoder
from shiftshot.transfer.fitted import FittedTask
from shiftshot.transfer.head import Head, head_class

AUTO = "auto"


@dataclass(frozen=True)
class Recogniser:
    """An encoder with a head. Make one with `of`.

    Example:
        >>> import torch
        >>> recogniser = Recogniser.of(open_model(), "ridge", {"ridge": 0.3})
        >>> size = recogniser.framing.size
        >>> rows = recogniser.inputs(torch.randint(256, (5, 1, size, size), dtype=torch.uint8))
        >>> recogniser.learn(rows[:2], torch.tensor([0, 1])).scores(rows[2:]).shape
        torch.Size([3, 2])
    """

    encoder: Encoder
    head_name: str
    head: type[Head]
    settings: Config
    together: bool = False
    prior: Tensor | None = None

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        head: str = AUTO,
        settings: Mapping[str, Any] | None = None,
        *,
        together: bool = False,
        prior: Tensor | None = None,
    ) -> "Recogniser":
        """With the head of that name. With `together`, the queries inform each other."""
        kind = head_class(head)
        parsed = parse(kind.Settings, dict(settings or {}))
        alone = cls(kind.encoder_for(encoder, parsed), head, kind, parsed, prior=prior)
        return alone.joined() if together else alone

    def joined(self) -> "Recogniser":
        """The same, with queries that inform each other."""
        if self.head.reads == "network":
            raise InputError(f"together: needs a head on frozen features, not {self.head_name}")
        return replace(self, together=True)

    @property
    def framing(self) -> Framing:
        return self.encoder.framing

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    @property
    def sharpness(self) -> float:
        """The factor that usually turns its scores into logits."""
        return self.encoder.own_sharpness if self.uses_own_task else self.head.sharpness

    def inputs(self, framed: Tensor) -> Tensor:
        """All the work on uint8 images that does not depend on the task."""
        return self.encoder(framed)

    def learn(self, inputs: Tensor, labels: Tensor, groups: Tensor | None = None) -> FittedTask:
        """Learn one task. The result gives `scores` and `embed`s, both of such inputs.

        Near copies count as one example, and so do those of a class with one number in `groups`.
        """
        found = near_copies(self.encoder, inputs, labels)
        if groups is not None:
            within = torch.stack([labels, groups]).unique(dim=1, return_inverse=True)[1]
            found = joined(found, within)
        return FittedTask(self, inputs, labels, found)

    @property
    def uses_own_task(self) -> bool:
        """Whether the encoder is a few-shot model that classifies in its own way, with no head."""
        return self.head_name == AUTO and bool(self.encoder.own_sharpness)
