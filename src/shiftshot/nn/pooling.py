"""Max-pooling that keeps only its indices for the backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# Where the shortcut has been checked against torch's own pooling. It is wrong on Apple's GPUs,
# whose backward pass finds the maxima again from its input.
PROVEN_ON = ("cpu",)


class _MaxPool(torch.autograd.Function):
    # torch's own also keeps its input, the largest tensor of the network, and never reads it.
    @staticmethod
    def forward(ctx: Any, x: Tensor, window: tuple[int, int]) -> Tensor:
        pooled, indices = F.max_pool2d_with_indices(x, window)
        ctx.save_for_backward(indices)
        ctx.shape, ctx.window = x.shape, window
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        layout = torch.empty(
            ctx.shape,
            dtype=gradient.dtype,
            device=gradient.device,
            memory_format=torch.channels_last,
        )
        spread = torch.ops.aten.max_pool2d_with_indices_backward(
            gradient, layout, ctx.window, ctx.window, 0, 1, False, *ctx.saved_tensors
        )
        return spread, None


def max_pool(x: Tensor, window: tuple[int, int]) -> Tensor:
    """Pool [images, rows, columns, channels] over windows that do not overlap."""
    pool = _MaxPool.apply if x.device.type in PROVEN_ON else F.max_pool2d
    return pool(x.permute(0, 3, 1, 2), window).permute(0, 2, 3, 1)
