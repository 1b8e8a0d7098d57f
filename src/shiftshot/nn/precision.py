"""Mixed precision, by layer: convolutions may run in bfloat16 while losses do not."""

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
    """Keep float32 operands whole. By default, cuDNN rounds them to TF32's 10 bits."""
    backends: Any = torch.backends
    with _operands("ieee", backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul):
        yield


@contextmanager
def products_in(dtype: torch.dtype) -> Iterator[None]:
    """Round the operands of a CPU's float32 matrix products to `dtype`. Sums stay in float32."""
    backends: Any = torch.backends
    with _operands("bf16" if dtype == torch.bfloat16 else "ieee", backends.mkldnn.matmul):
        yield


@contextmanager
def _operands(precision: str, *backends: Any) -> Iterator[None]:
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = precision
        yield
    finally:
        for backend, earlier in zip(backends, before, strict=True):
            backend.fp32_precision = earlier
