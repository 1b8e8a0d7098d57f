"""A domain for each image: its hand, pen, focus, resolution and contrast.

Images are [tasks, images, channels, size, size] in [0, 1], with bright ink. Lengths are shares of
the image's side, so that a domain is the same at any size.
"""

from functools import cache
from typing import get_args

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from shiftshot.data.augmentation.shifts import Dice, Family, resample, shifted, turning

SHIFTED_SIZE = 28  # The size that the shifts of `robust` were made for.
SHIFT_CHANCE = 0.12  # Of each family, in an image that gets any.
COARSEST = 0.25  # The lowest resolution, as a share of the image's own.


def in_own_domains(images: Tensor, shift_share: float, generator: Generator, use: str) -> Tensor:
    """Each task draws how harsh its images are: a user's examples are often all clean."""
    tasks, count = images.shape[:2]
    x = images.flatten(0, 1)[:, None]
    dice = Dice(x, generator)
    harshness = dice.uniform(0, 1.6, tasks).repeat_interleave(count).view(-1, 1, 1, 1, 1)

    def sometimes(chance: Tensor | float, amount: Tensor) -> Tensor:
        return amount * (dice.per_task() < chance)

    nib = sometimes(0.6, 0.01 + 0.03 * dice.per_task().square())
    blur = sometimes(0.35 * harshness, dice.per_task(0.01, 0.055))
    # A framed picture's box holds its pen and its blur too.
    x = _written(x, 1 + 1.8 * (nib + blur), dice)
    x = torch.where(nib > 0, _repenned(x, nib, dice), x)
    x = _blurred(x, blur * dice.per_task(0.6, 1.2), blur * dice.per_task(0.6, 1.2))
    x = x / _peak(x)
    x = x * (1 + dice.field(4) * sometimes(0.4, dice.per_task(0, 0.25))).clamp(min=0.3)
    grain = torch.lerp(dice.field(x.shape[-1] // 2), dice.normal(*x.shape), dice.per_task())
    x = x + grain * x.sqrt() * sometimes(0.3 * harshness, dice.per_task(0, 0.25))
    x = _coarsened(x, sometimes(0.45 * harshness, dice.per_task())).clamp(min=0)
    # Finding the ink drops what is faint.
    x = x * torch.sigmoid((x / _peak(x) - sometimes(0.5, dice.per_task(0.1, 0.35))) * 30)
    x = ((x / _peak(x)) ** dice.per_task(-0.4, 0.4).exp() * dice.per_task(0.9, 1.2)).clamp(0, 1)
    return _with_shifts(x, shift_share, generator, use).view(images.shape)


def resized(x: Tensor, size: int) -> Tensor:
    """Square images, of any leading shape."""
    matrix = _resizing(x.shape[-1], size).to(x)
    return x if size == x.shape[-1] else (matrix @ x @ matrix.T).clamp(0, 1)


def _written(x: Tensor, shrink: Tensor, dice: Dice) -> Tensor:
    """By another hand: slanted, stretched and bent."""
    count, looseness = len(x), dice.per_task(0.2, 1.3)
    spread = looseness.view(count, 1, 1, 1) * x.new_tensor([[0.12, 0.16, 0.05], [0.06, 0.08, 0.05]])
    matrices = turning(dice.normal(count, 1) * 0.13 * looseness.view(count, 1))
    matrices = (matrices + spread * dice.normal(count, 1, 2, 3)) * shrink.view(count, 1, 1, 1)
    bends = 0.05 * dice.field(4, 2) + 0.018 * dice.field(9, 2)
    return resample(x, matrices, bends * looseness)


def _repenned(x: Tensor, nib: Tensor, dice: Dice) -> Tensor:
    """Blurring spreads a stroke, and a threshold gives it an edge again, further in or out."""
    soft = _blurred(x, nib * dice.per_task(0.7, 1.3), nib * dice.per_task(0.7, 1.3))
    on_stroke = (soft * x).sum((3, 4), keepdim=True) / (x.sum((3, 4), keepdim=True) + 1e-6)
    pressure = dice.per_task(0.25, 0.8) * (1 + dice.field(5) * dice.per_task(0, 0.15))
    return ((soft / (on_stroke + 1e-6) - pressure.clamp(min=0.2)) / 0.35 + 0.5).clamp(0, 1)


def _blurred(x: Tensor, down: Tensor, across: Tensor) -> Tensor:
    positions = torch.linspace(0, 1, x.shape[-1], device=x.device, dtype=x.dtype)

    def gaussian(spread: Tensor) -> Tensor:
        apart = (positions[:, None] - positions) / (spread + 1e-4)
        return (-apart.square() / 2).clamp(min=-30).softmax(-1)

    return gaussian(down) @ x @ gaussian(across).mT


def _coarsened(x: Tensor, amount: Tensor) -> Tensor:
    """As if each had come with fewer pixels, down to the coarsest at an `amount` of 1."""
    trips = _round_trips(x.shape[-1]).to(x)
    matrices = trips[(amount[..., 0, 0] * (len(trips) - 1)).round().long()]
    return matrices @ x @ matrices.mT


def _with_shifts(x: Tensor, share: float, generator: Generator, use: str) -> Tensor:
    """A share of the images, in pairs, since `clutter` takes its pieces from a neighbour."""
    pairs = round(share * len(x) / 2)
    if not pairs:
        return x
    chosen = torch.randperm(len(x), generator=generator, device=x.device)[: 2 * pairs]
    small = resized(x[chosen, 0], SHIFTED_SIZE).unflatten(0, (pairs, 2))
    chances = dict.fromkeys(get_args(Family), SHIFT_CHANCE)
    small = shifted(small, chances, generator, use).images.flatten(0, 1)
    return x.index_copy(0, chosen, resized(small, x.shape[-1])[:, None])


def _peak(x: Tensor) -> Tensor:
    return x.amax((2, 3, 4), keepdim=True).clamp(min=1e-6)


@cache
def _round_trips(size: int) -> Tensor:
    sides = range(size, max(2, round(COARSEST * size)) - 1, -1)
    return torch.stack([_resizing(side, size) @ _resizing(size, side) for side in sides])


@cache
def _resizing(size: int, new: int) -> Tensor:
    """The matrix [new, size] that resizes a line."""
    identity = torch.eye(size)[None, None]
    return F.interpolate(identity, (new, size), mode="bicubic", antialias=True)[0, 0]
