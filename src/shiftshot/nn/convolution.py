"""The layer that trunks are made of. Activations are [tasks, images, rows, columns, channels]."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.norms import NormFactory, NormState, widened
from shiftshot.nn.pooling import max_pool

Pooling = Literal["none", "halve", "all"]


class Layer(nn.Module):
    """Convolution, max-pooling and norm.

    Norms have positive gains, so pooling first gives the same result on a quarter of the values.
    With `early_moments`, the moments are still those of the values before pooling.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        norm: NormFactory,
        pooling: Pooling = "none",
        early_moments: bool = False,
        kernel: int = 3,
    ) -> None:
        super().__init__()
        weight = torch.randn(outputs, inputs, kernel, kernel) / (kernel**2 * inputs) ** 0.5
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last))
        self.norm = norm(outputs)
        self.pooling, self.early_moments = pooling, early_moments

    def forward(
        self, x: Tensor, state: NormState | None, context: Tensor | None
    ) -> tuple[Tensor, NormState]:
        """Without a `state`, `x` is the support set and the norm adapts to it."""
        full = convolve(x, self.weight.to(x.dtype))
        pooled = self.pool(full)
        if state is None:
            state = self.norm.adapt(full if self.early_moments else pooled, context)
        return self.norm(pooled, state), state

    def pool(self, x: Tensor) -> Tensor:
        if self.pooling == "all":
            return _pooled(x, (x.shape[2], x.shape[3]))
        return halved(x) if self.pooling == "halve" else x


def convolve(x: Tensor, weight: Tensor) -> Tensor:
    """Convolve with zero padding, so that the map keeps its size.

    `weight` is [outputs, inputs, k, k], or [tasks, outputs, inputs, k, k] if each task has its own.
    """
    padding = weight.shape[-1] // 2
    if weight.ndim == 5:
        return _convolve_by_task(x, weight, padding)
    planes = F.conv2d(x.flatten(0, 1).permute(0, 3, 1, 2), weight, padding=padding)
    return planes.permute(0, 2, 3, 1).unflatten(0, x.shape[:2])


def halved(x: Tensor) -> Tensor:
    """2x2 max-pooling."""
    return _pooled(x, (2, 2))


def on_planes(module: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Apply any of torch's own layers, which take [images, channels, rows, columns] in float32."""
    planes = module(widened(x).flatten(0, 1).permute(0, 3, 1, 2))
    return planes.permute(0, 2, 3, 1).unflatten(0, x.shape[:2]).to(x.dtype)


def _pooled(x: Tensor, window: tuple[int, int]) -> Tensor:
    return max_pool(x.flatten(0, 1), window).unflatten(0, x.shape[:2])


def _convolve_by_task(x: Tensor, weights: Tensor, padding: int) -> Tensor:
    """One grouped convolution, with a group for each task."""
    planes = x.permute(1, 2, 3, 0, 4).flatten(3).permute(0, 3, 1, 2)
    result = F.conv2d(planes, weights.flatten(0, 1), padding=padding, groups=len(x))
    return result.unflatten(1, (len(x), -1)).permute(1, 0, 3, 4, 2).contiguous()
