"""2L-Meta's subspace (Qin, Song and Jiang, 2023), on frozen features.

`pretrain` learns the common subspace W_C by the paper's bi-level rule. A task starts from it,
adapts it on its examples, and takes the nearest class mean by cosine.

Departures: the paper trains the backbone too. Its supplement, which is all that is at hand, does
not say how a task is adapted to, so that is this project's reading, as in the second pipeline.
"""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from shiftshot.bilevel.models import domain_loss, domain_objective
from shiftshot.common.limits import Steps
from shiftshot.common.shortening import steps_to_take
from shiftshot.transfer.base import Head, class_means

BATCH = 32  # From each set.


class Subspace(Head):
    class Settings(Head.Settings):
        rank: float = Field(default=0.75, gt=0, le=1)  # As a share of the features' width.
        lower_steps: PositiveInt = 2
        penalty: NonNegativeFloat = 0.3
        upper_steps: Steps = 60
        rate: PositiveFloat = 0.3
        adaptation_steps: Steps = 10
        adaptation_rate: PositiveFloat = 1.0

    sharpness = 20.0

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        # Every gradient of W lies in the span of the examples, so W = W_C + X^T A, and descent on
        # W is descent on the far smaller A.
        self.examples = F.normalize(examples, dim=1)
        start, gram = self._projected(self.examples), self.examples @ self.examples.T
        self.change = torch.zeros_like(start)
        for _ in range(self.settings.adaptation_steps):
            with torch.enable_grad():
                features = (start + gram @ self.change).requires_grad_()
                loss = domain_loss(features, class_means(features, labels), labels)
                (slope,) = torch.autograd.grad(loss, features)
            self.change -= self.settings.adaptation_rate * slope
        self.means = F.normalize(class_means(start + gram @ self.change, labels), dim=1)

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.means.T

    def embed(self, features: Tensor) -> Tensor:
        x = F.normalize(features, dim=1)
        return F.normalize(self._projected(x) + x @ self.examples.T @ self.change, dim=1)

    def _projected(self, x: Tensor) -> Tensor:
        return x if self.prior is None else x @ self.prior

    @classmethod
    @torch.enable_grad()
    def pretrain(cls, settings: Any, sets: Sequence[tuple[Tensor, Tensor]]) -> Tensor | None:
        if not sets:
            return None
        generator = torch.Generator().manual_seed(0)
        sets = [(F.normalize(features, dim=1), labels) for features, labels in sets]
        pooled = torch.cat([features for features, _ in sets])
        rank = max(1, round(settings.rank * pooled.shape[1]))
        # From the leading principal axes: a random start would lose a quarter of every feature.
        common = torch.linalg.eigh(pooled.T @ pooled).eigenvectors[:, -rank:].contiguous()
        bases = [common.clone().requires_grad_() for _ in sets]
        heads = [class_means(x @ common, y).requires_grad_() for x, y in sets]
        lower = torch.optim.SGD([*bases, *heads], settings.rate)
        for _ in steps_to_take(range(settings.upper_steps), rehearsed=1):
            rows = [torch.randint(len(y), (BATCH,), generator=generator) for _, y in sets]
            for _ in range(settings.lower_steps):
                lower.zero_grad()
                for (x, y), chosen, basis, head in zip(sets, rows, bases, heads, strict=True):
                    arguments = x[chosen], y[chosen], basis, head, common, settings.penalty
                    domain_objective(*arguments).backward()
                lower.step()
            with torch.no_grad():  # By Lemma 1, W_C's gradient is the penalty's alone.
                apart = torch.stack([common @ common.T - w @ w.T for w in bases]).mean(0)
                common -= settings.rate * 2 * settings.penalty * apart @ common
        return common
