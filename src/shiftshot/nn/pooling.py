"""Max-pooling that keeps only which value won, for the backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class _PairMax(torch.autograd.Function):
    """The larger of each two neighbours along an axis of even length. The first wins a tie."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, axis: int) -> Tensor:
        first, second = x.unflatten(axis, (-1, 2)).unbind(axis + 1)
        larger = torch.maximum(first, second)
        if ctx.needs_input_grad[0]:  # As numbers, since arithmetic on booleans is not vectorised.
            ctx.save_for_backward(torch.ge(first, second, out=torch.empty_like(larger)))
        ctx.axis = axis
        return larger

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        axis, (first_won,) = ctx.axis, ctx.saved_tensors
        if torch.is_grad_enabled():  # For a second derivative, which `out` does not allow.
            first = gradient * first_won
            return torch.stack([first, gradient - first], axis + 1).flatten(axis, axis + 1), None
        both = gradient.new_empty(*gradient.shape[: axis + 1], 2, *gradient.shape[axis + 1 :])
        first, second = both.unbind(axis + 1)
        torch.sub(gradient, torch.mul(gradient, first_won, out=first), out=second)
        return both.flatten(axis, axis + 1), None


def max_pool(x: Tensor, window: tuple[int, int]) -> Tensor:
    """Pool [images, rows, columns, channels] over windows that do not overlap."""
    if window != (2, 2) or x.device.type != "cpu" or min(x.shape[1:3]) < 2:
        return F.max_pool2d(x.permute(0, 3, 1, 2), window).permute(0, 2, 3, 1)
    # torch's own keeps its input, the network's largest tensor, and writes 64-bit indices.
    if x.shape[1] % 2 or x.shape[2] % 2:
        x = x[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2]
    return _PairMax.apply(_PairMax.apply(x, 2), 1)
