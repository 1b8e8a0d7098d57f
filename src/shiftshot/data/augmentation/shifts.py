"""Random shifts: a new made-up domain for every training task.

A task draws which families apply and how strongly; each image then draws its own instance.
Images are [tasks, images, channels, size, size] in [0, 1].
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from shiftshot.common.seeds import derive_seed

Family = Literal[
    "warp",
    "clutter",
    "scribble",
    "strays",
    "thickness",
    "gaps",
    "occlusion",
    "jitter",
    "filter",
    "backdrop",
    "tone",
    "noise",
    "threshold",
]
CURVE_POINTS, CURVE_WAVES = 96, 12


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
    """Curves that run off the image, or close on themselves."""
    return torch.maximum(x, _contours(dice) * dice.per_task(0.6, 1.3)).clamp(max=1)


def strays(x: Tensor, dice: Dice) -> Tensor:
    """A stroke of another pen: part of a random Fourier curve, from smooth to wobbly."""
    tasks, images, _, size, _ = x.shape
    rank = torch.arange(1, CURVE_WAVES + 1, device=x.device, dtype=x.dtype)[:, None]
    turns = (rank / 2).ceil() * (2 * (rank % 2) - 1)  # 1, -1, 2, -2 and so on.
    along = torch.linspace(0, 2 * torch.pi, CURVE_POINTS, device=x.device, dtype=x.dtype)
    phases = turns * along * dice.per_task(0.1, 1.5).clamp(max=1)
    phases = phases + dice.uniform(0, 2 * torch.pi, tasks, images, 1, CURVE_WAVES, 1)
    sizes = dice.uniform(0.4, 1, *phases.shape[:-1], 1) * rank ** -dice.per_task(0.8, 3.5)
    points = (sizes * torch.cat([phases.cos(), phases.sin()], 2)).sum(3)
    points = (points - points.mean(3, keepdim=True)) * dice.per_task(0.25, 0.55)[..., 0]
    points = (points + dice.uniform(0.25, 0.75, tasks, images, 2, 1)) * size
    # A Gaussian nib is separable, so drawing the whole curve is one matrix product.
    nib, pixels = dice.per_task(0.4, 0.9), torch.arange(size, device=x.device)
    down, across = torch.exp(-((pixels - points[..., None]) / nib).square() / 2).unbind(2)
    length = torch.gradient(points, dim=3)[0].norm(dim=2)[..., None]
    ink = ((down * length).mT @ across)[:, :, None] / (nib * (2 * torch.pi) ** 0.5)
    return torch.maximum(x, ink * dice.per_task(0.6, 1.8)).clamp(max=1)


def gaps(x: Tensor, dice: Dice) -> Tensor:
    """Broken strokes: an eraser has followed some curves."""
    return x * (1 - torch.maximum(_contours(dice), _contours(dice)))


def jitter(x: Tensor, dice: Dice) -> Tensor:
    """Every pixel is read from a little way off."""
    offsets = torch.lerp(dice.field(10, 2), dice.field(x.shape[-1], 2), dice.per_task())
    still = turning(x.new_zeros(x.shape[:2]))
    return resample(x, still, offsets * dice.uniform(0, 0.08, len(x), 1, 2, 1, 1))


def backdrop(x: Tensor, dice: Dice) -> Tensor:
    """Textured paper: noise whose spectrum has a bump of the task's choosing."""
    down = torch.fft.fftfreq(x.shape[-1], device=x.device, dtype=x.dtype)[:, None]
    across = torch.fft.rfftfreq(x.shape[-1], device=x.device, dtype=x.dtype)
    off = (down - dice.per_task(-0.3, 0.3)).square() + (across - dice.per_task(0, 0.3)).square()
    bump = torch.exp(-off / dice.per_task(0.04, 0.2).square())
    texture = torch.fft.irfft2(torch.fft.rfft2(dice.normal(*x.shape)) * bump, x.shape[-2:])
    texture = texture / texture.std((1, 2, 3, 4), keepdim=True)
    paper = (dice.per_task(-0.2, 0.5) + texture * dice.per_task(0.05, 0.25)).clamp(0, 1)
    return torch.lerp(paper, torch.ones_like(x), x * dice.per_task(0.6, 1.2).clamp(max=1))


def threshold(x: Tensor, dice: Dice) -> Tensor:
    """Two shades are left, or nearly."""
    level = torch.lerp(x.mean((1, 2, 3, 4), keepdim=True), x.new_ones(()), dice.per_task(0.1, 0.5))
    return torch.sigmoid((x - level) * dice.per_task(10, 60))


def warp(x: Tensor, dice: Dice) -> Tensor:
    """An affine map and an elastic one."""
    shape = x.shape[:2]
    matrices = turning(dice.normal(*shape) * dice.uniform(0, 0.4, len(x), 1))
    matrices = matrices + dice.normal(*shape, 2, 3) * dice.per_task(0, 0.12)[..., 0]
    return resample(x, matrices, dice.field(4, 2) * dice.per_task(0, 0.11))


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
    kernels = torch.where(dice.per_task() < 0.5, centred, kernels)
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
FAMILIES: dict[Family, Callable[[Tensor, Dice], Tensor]] = {
    "warp": warp,
    "clutter": clutter,
    "scribble": scribble,
    "strays": strays,
    "thickness": thickness,
    "gaps": gaps,
    "occlusion": occlusion,
    "jitter": jitter,
    "filter": random_filter,
    "backdrop": backdrop,
    "tone": tone,
    "noise": noise,
    "threshold": threshold,
}


class Shifted(NamedTuple):
    images: Tensor
    drawings: Tensor  # What lies under the shifts: the images as `warp` alone left them.


def shifted(
    images: Tensor, chances: Mapping[Family, np.ndarray | float], generator: Generator, use: str
) -> Shifted:
    """Apply each family to each task with its chance, which may be a list of one for each task.

    Calls in one step draw different families if they name a different `use`.
    """
    tasks, drawings = list(images), images
    # Drawn on the host, so that a GPU is not waited for to learn which shifts to compute.
    host = np.random.default_rng(derive_seed(generator.initial_seed(), "shifts", use))
    for name, shift in FAMILIES.items():
        if drawn := np.flatnonzero(host.random(len(tasks)) < chances.get(name, 0)).tolist():
            x = torch.stack([tasks[task] for task in drawn])
            for task, result in zip(drawn, shift(x, Dice(x, generator)), strict=True):
                tasks[task] = result
            if name == "warp":
                drawings = torch.stack(tasks)
    return Shifted(torch.stack(tasks), drawings)


def _contours(dice: Dice) -> Tensor:
    """The lines on which a smooth random field has one value."""
    field = torch.lerp(dice.field(3), dice.field(6), dice.per_task(0, 0.7))
    down, across = torch.gradient(field, dim=(3, 4))
    pixels_off = (field - dice.per_task(0, 1.2)).abs() / (torch.hypot(down, across) + 1e-4)
    return (dice.per_task(0.8, 1.7) - pixels_off).clamp(0, 1)


def _full_range(x: Tensor) -> Tensor:
    low, high = x.amin((1, 2, 3, 4), keepdim=True), x.amax((1, 2, 3, 4), keepdim=True)
    return (x - low) / (high - low + 1e-6)
