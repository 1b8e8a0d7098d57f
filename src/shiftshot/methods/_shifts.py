"""Random shifts: a new made-up domain for every training task.

A task draws which families apply and how strongly; each image then draws its own instance.
Images are [tasks, images, channels, size, size] in [0, 1].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from shiftshot.common.seeds import derive_seed
from shiftshot.data.episodes import Tasks

Family = Literal["clutter", "scribble", "warp", "thickness", "occlusion", "filter", "noise", "tone"]


@dataclass(frozen=True)
class Dice:
    x: Tensor
    generator: Generator

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        draw = torch.rand(shape, generator=self.generator, device=self.x.device, dtype=self.x.dtype)
        return low + (high - low) * draw

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(
            shape, generator=self.generator, device=self.x.device, dtype=self.x.dtype
        )

    def per_task(self, low: float = 0, high: float = 1) -> Tensor:
        return self.uniform(low, high, len(self.x), 1, 1, 1, 1)

    def field(self, knots: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit spread, different for every image."""
        tasks, images, _, size, _ = self.x.shape
        spread = F.interpolate(
            torch.eye(knots, device=self.x.device, dtype=self.x.dtype)[None],
            size,
            mode="linear",
            align_corners=True,
        )[0]
        return 1.4 * spread.T @ self.normal(tasks, images, channels, knots, knots) @ spread


def resample(x: Tensor, matrices: Tensor, displacement: Tensor | float = 0.0) -> Tensor:
    """Read images through affine maps [tasks, images, 2, 3], in coordinates from -1 to 1."""
    size = x.shape[-1]
    axis = torch.linspace(-1, 1, size, device=x.device, dtype=x.dtype)
    across, down = torch.meshgrid(axis, axis, indexing="xy")
    points = matrices @ torch.stack([across, down, torch.ones_like(across)]).flatten(1)
    grid = (points.unflatten(-1, (size, size)) + displacement).flatten(0, 1).permute(0, 2, 3, 1)
    moved = F.grid_sample(x.flatten(0, 1), grid, padding_mode="border", align_corners=True)
    return moved.reshape(x.shape)


def turning(angle: Tensor) -> Tensor:
    """Rotations as affine maps: [...] -> [..., 2, 3]."""
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    return torch.stack([cos, -sin, zero, sin, cos, zero], -1).unflatten(-1, (2, 3))


def clutter(x: Tensor, dice: Dice) -> Tensor:
    """Pieces of the task's other images, turned and moved."""
    matrices = turning(dice.uniform(-3.14, 3.14, *x.shape[:2]))
    others = resample(x.roll(1, 1), matrices + 0.25 * dice.normal(*matrices.shape))
    pieces = (dice.field(3) - dice.per_task(-0.5, 0.8)).mul(4).clamp(0, 1)
    return torch.maximum(x, others * pieces * dice.per_task(0.6, 1.3)).clamp(max=1)


def scribble(x: Tensor, dice: Dice) -> Tensor:
    """Stray curves: the contour lines of a smooth random field."""
    field = torch.lerp(dice.field(3), dice.field(6), dice.per_task(0, 0.7))
    down, across = torch.gradient(field, dim=(3, 4))
    pixels_off = (field - dice.per_task(0, 1.2)).abs() / (torch.hypot(down, across) + 1e-4)
    ink = (dice.per_task(0.8, 1.7) - pixels_off).clamp(0, 1)
    return torch.maximum(x, ink * dice.per_task(0.6, 1.3)).clamp(max=1)


def warp(x: Tensor, dice: Dice) -> Tensor:
    """An affine map and an elastic one."""
    shape = x.shape[:2]
    matrices = turning(dice.normal(*shape) * dice.uniform(0, 0.3, len(x), 1))
    matrices = matrices + dice.normal(*shape, 2, 3) * dice.per_task(0, 0.12)[..., 0]
    return resample(x, matrices, dice.field(4, 2) * dice.per_task(0, 0.08))


def thickness(x: Tensor, dice: Dice) -> Tensor:
    """A broader pen."""
    padded = F.pad(x, (1, 0, 1, 0))
    across = torch.maximum(padded[..., 1:], padded[..., :-1])
    return torch.lerp(x, torch.maximum(across[..., 1:, :], across[..., :-1, :]), dice.per_task())


def occlusion(x: Tensor, dice: Dice) -> Tensor:
    """Blobs of one shade, coarse or fine."""
    field = torch.where(dice.per_task() < 0.5, dice.field(6), dice.field(14))
    cover = (field - dice.per_task(0.9, 1.8)).mul(4).clamp(0, 1)
    return torch.lerp(x, dice.per_task(-0.5, 1.2).clamp(0, 1), cover)


def random_filter(x: Tensor, dice: Dice) -> Tensor:
    """A random 5x5 filter for the task, varied a little for each image, and sometimes rectified."""
    tasks, images, channels, size, _ = x.shape
    taps = torch.arange(-2, 3, device=x.device).square()
    window = torch.exp(-(taps[:, None] + taps) / (2 * dice.per_task(0.6, 2.0).square()))
    shared = dice.normal(tasks, 1, 1, 5, 5) + dice.per_task(-1.0, 2.0).clamp(min=0)
    kernels = (shared + dice.per_task(0, 0.7) * dice.normal(tasks, images, 1, 5, 5)) * window
    # Centring a filter makes it respond to change and not to ink.
    centred = kernels - window * kernels.sum((3, 4), keepdim=True) / window.sum(
        (3, 4), keepdim=True
    )
    kernels = torch.where(dice.per_task() < 0.35, centred, kernels)
    planes = F.pad(x.flatten(0, 1).transpose(0, 1), (2, 2, 2, 2), mode="replicate")
    filtered = F.conv2d(planes, kernels.flatten(0, 1), groups=tasks * images)
    filtered = filtered.transpose(0, 1).reshape(tasks, images, channels, size, size)
    return _full_range(torch.where(dice.per_task() < 0.6, filtered.abs(), filtered))


def noise(x: Tensor, dice: Dice) -> Tensor:
    """Additive noise, from Gaussian to heavy-tailed."""
    gaussian = dice.normal(*x.shape)
    mixed = torch.lerp(gaussian, gaussian * gaussian * gaussian / 3, dice.per_task())
    return (x + mixed * dice.per_task(0.05, 0.35)).clamp(0, 1)


def tone(x: Tensor, dice: Dice) -> Tensor:
    """A steeper or shifted response curve, uneven light, and sometimes the negative."""
    curved = _full_range(torch.sigmoid((x - dice.per_task(0.1, 0.6)) * dice.per_task(2, 16)))
    lit = _full_range(curved + dice.field(3) * dice.per_task(-0.2, 0.2).clamp(min=0))
    return torch.where(dice.per_task() < 0.15, 1 - lit, lit)


# In the order in which they apply.
FAMILIES: dict[str, Callable[[Tensor, Dice], Tensor]] = {
    "clutter": clutter,
    "scribble": scribble,
    "warp": warp,
    "thickness": thickness,
    "occlusion": occlusion,
    "filter": random_filter,
    "tone": tone,
    "noise": noise,
}


def shifted(tasks: Tasks, families: Sequence[Family], chance: float, generator: Generator) -> Tasks:
    """Apply each of `families` to each task with probability `chance`."""
    images = list(torch.cat([tasks.support.images, tasks.queries], 1))
    # Drawn on the host, so that a GPU is not waited for to learn which shifts to compute.
    host = np.random.default_rng(derive_seed(generator.initial_seed(), "shifts"))
    for name, shift in FAMILIES.items():
        drawn = np.flatnonzero(host.random(len(images)) < chance).tolist()
        if name in families and drawn:
            x = torch.stack([images[task] for task in drawn])
            for task, result in zip(drawn, shift(x, Dice(x, generator)), strict=True):
                images[task] = result
    support, queries = torch.stack(images).tensor_split([tasks.support.images.shape[1]], 1)
    return replace(tasks, support=replace(tasks.support, images=support), queries=queries)


def _full_range(x: Tensor) -> Tensor:
    low, high = x.amin((1, 2, 3, 4), keepdim=True), x.amax((1, 2, 3, 4), keepdim=True)
    return (x - low) / (high - low + 1e-6)
