"""The optimiser of every model in the thesis's study: Muon on filters, AdamW on the rest."""

from typing import Any, Protocol

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from shiftshot.common.config import Config
from shiftshot.nn.convolution import Layer


class Optimiser(Protocol):
    def step(self, progress: float) -> None:
        """Apply the gradients, at the learning rate for this share of training done."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> Any: ...


class Rates(Config):
    filter_rate: PositiveFloat = 0.04
    momentum: float = Field(default=0.8, ge=0, lt=1)
    rate: PositiveFloat = 0.003
    weight_decay: NonNegativeFloat = 0.01
    warmup: float = Field(default=0.02, gt=0, lt=1)

    def scaled(self, factor: float) -> "Rates":
        rates = {"filter_rate": factor * self.filter_rate, "rate": factor * self.rate}
        return self.model_copy(update=rates)

    def factor(self, progress: float) -> float:
        """Rates rise linearly over the warm-up, then fall linearly to zero."""
        return min(progress / self.warmup, (1 - progress) / (1 - self.warmup))


def orthogonalise(matrix: Tensor, steps: int = 3) -> Tensor:
    """Push all singular values towards 1 by the Newton-Schulz iteration (Jordan et al.)."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, steps).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(steps):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class MuonAdamW:
    """Unlike `torch.optim.Muon`, this takes 4-d filters and holds their norm fixed.

    A norm layer follows every filter, so its length does nothing but set its learning rate.
    """

    def __init__(self, model: nn.Module, rates: Rates, dtype: torch.dtype = torch.float32) -> None:
        self.rates, self.dtype = rates, dtype
        self.filters = [
            m.weight for m in model.modules() if isinstance(m, Layer) and m.weight.requires_grad
        ]
        self.momenta = [torch.zeros_like(weight) for weight in self.filters]
        taken = set(map(id, self.filters))
        rest = [p for p in model.parameters() if p.requires_grad and id(p) not in taken]
        self.rest = torch.optim.AdamW(
            [{"params": rest}], betas=(0.9, 0.99), weight_decay=rates.weight_decay, fused=True
        )

    @torch.no_grad()
    def step(self, progress: float) -> None:
        factor = self.rates.factor(progress)
        self.rest.param_groups[0]["lr"] = self.rates.rate * factor
        self.rest.step()
        for weight, momentum in zip(self.filters, self.momenta, strict=True):
            if weight.grad is None:
                continue
            momentum.mul_(self.rates.momentum).add_(weight.grad)
            nesterov = weight.grad.add(momentum, alpha=self.rates.momentum).permute(0, 2, 3, 1)
            update = orthogonalise(nesterov.flatten(1).to(self.dtype)).reshape(nesterov.shape)
            weight.mul_(len(weight) ** 0.5 / weight.norm())
            weight.sub_(update.permute(0, 3, 1, 2), alpha=self.rates.filter_rate * factor)

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self.momenta, "rest": self.rest.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.momenta = state["momenta"]
        self.rest.load_state_dict(state["rest"])
