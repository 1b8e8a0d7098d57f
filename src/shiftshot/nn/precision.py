"""Mixed precision, by layer: convolutions may run in bfloat16 while heads and losses do not."""

import torch
from torch import Tensor, nn


class MixedPrecision(nn.Module):
    """A module that the training loop may ask to compute in a narrower type."""

    training_dtype: torch.dtype | None = None

    def narrowed(self, x: Tensor) -> Tensor:
        return x.to(self.training_dtype) if self.training and self.training_dtype else x


def set_training_dtype(model: nn.Module, dtype: torch.dtype | None) -> None:
    for module in model.modules():
        if isinstance(module, MixedPrecision):
            module.training_dtype = dtype
