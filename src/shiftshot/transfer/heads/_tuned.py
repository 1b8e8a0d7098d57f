"""What the heads that back-propagate share: the nearest class mean, and descent on its loss."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.limits import Steps
from shiftshot.transfer.base import Encoder, Head, class_means
from shiftshot.transfer.encoders.tail import Tail

LOGIT_SCALE = 10
MOST_WAYS = 25  # In a step.


class Tuned(Head):
    class Settings(Head.Settings):
        blocks: PositiveInt = 1
        steps: Steps = 10
        batch: PositiveInt = 15  # Examples in a step, but at least two of each class.
        rate: PositiveFloat = 3e-4

    reads = "network"
    sharpness = 15.0
    encoder: Tail

    @classmethod
    def encoder_for(cls, encoder: Encoder, settings: Any) -> Encoder:
        return Tail(encoder, settings.blocks)

    def tune(
        self,
        weights: Iterable[Tensor],
        examples: Tensor,
        labels: Tensor,
        perturbed: Callable[[Tensor], Tensor] = Tensor.detach,
    ) -> None:
        """Train the `weights` that `embed` uses, with Prototypical Networks' loss."""
        optimiser = torch.optim.Adam(weights, self.settings.rate, fused=True)
        for chosen in self._batches(labels):
            classes = labels[chosen].unique(return_inverse=True)[1]
            with torch.enable_grad():
                features = self.embed(perturbed(examples[chosen]))
                means = F.normalize(class_means(features, classes), dim=1)
                optimiser.zero_grad()
                F.cross_entropy(LOGIT_SCALE * features @ means.T, classes).backward()
            optimiser.step()
        self.means = F.normalize(class_means(self.embed(examples), labels), dim=1)

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.means.T

    def _batches(self, labels: Tensor) -> Iterator[Tensor]:
        generator = torch.Generator().manual_seed(0)
        members = [torch.where(labels == label)[0] for label in labels.unique()]
        each = max(2, self.settings.batch // len(members))
        for _ in range(self.settings.steps):
            ways = torch.randperm(len(members), generator=generator)[:MOST_WAYS].tolist()
            orders = (torch.randperm(len(members[way]), generator=generator) for way in ways)
            yield torch.cat([members[w][o[:each]] for w, o in zip(ways, orders, strict=True)])
