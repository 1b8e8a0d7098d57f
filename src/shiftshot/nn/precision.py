"""Mixed precision, by layer: convolutions may run in bfloat16 while heads and losses do not."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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


@contextmanager
def true_float32() -> Iterator[None]:
    """Keep a GPU from rounding float32 operands to TF32's 10 bits, as cuDNN does by default."""
    cudnn: Any = torch.backends.cudnn
    backends = (cudnn.conv, torch.backends.cuda.matmul)
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision
