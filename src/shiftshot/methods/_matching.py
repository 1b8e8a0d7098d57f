"""Local matching: compare two images cell by cell, and let each cell move a little."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.convolution import Layer
from shiftshot.nn.embedder import NormFactory
from shiftshot.nn.norms import NormState, widened
from shiftshot.nn.pooling import max_pool

GRID = 7  # Finer maps are averaged down to this, since matching costs the square of the cells.


class Cells(NamedTuple):
    directions: Tensor  # [tasks, images, cells, width], unit vectors
    importance: Tensor  # [tasks, images, cells], summing to 1 in each image


class Matcher(nn.Module):
    def __init__(self, channels: int, width: int, norm: NormFactory) -> None:
        super().__init__()
        self.project = Layer(channels, 1 + width, norm, "none", early_moments=False)
        self.log_stiffness = nn.Parameter(torch.tensor(0.15).log())

    def describe(self, feature_map: Tensor, state: NormState | None) -> tuple[Cells, NormState]:
        """Without a `state`, the map is the support set's and the norm adapts to it."""
        described, state = self.project(feature_map, state, None)
        described = _on_grid(widened(described))
        return Cells(F.normalize(described[..., 1:], dim=-1), described[..., 0].softmax(-1)), state

    def forward(self, seekers: Cells, targets: Cells, dtype: torch.dtype) -> Tensor:
        """How well each seeker is found in each target: [tasks, targets, seekers].

        That is the importance-weighted mean, over the seeker's cells, of the best cosine to any of
        the target's cells, less a learned penalty on their squared distance.
        """
        axis = torch.linspace(
            -1, 1, GRID, device=self.log_stiffness.device, dtype=self.log_stiffness.dtype
        )
        position = torch.cartesian_prod(axis, axis) * (self.log_stiffness / 2).exp()
        length, one = position.square().sum(1, keepdim=True), torch.ones_like(position[:, :1])

        # -|p - q|^2 is itself a dot product, so one matrix product gives the penalised cosines.
        def extended(cells: Cells, *extra: Tensor) -> Tensor:
            place = torch.cat(extra, 1).expand(*cells.importance.shape, -1)
            return torch.cat([cells.directions, place], -1).flatten(1, 2).to(dtype)

        pairs = (
            extended(targets, position, length, one)
            @ extended(seekers, 2 * position, -one, -length).mT
        )
        pairs = pairs.view(-1, GRID, GRID, pairs.shape[-1])
        best = max_pool(pairs, (GRID, GRID))
        best = widened(best).view(len(seekers.importance), -1, *seekers.importance.shape[1:])
        return (best * seekers.importance[:, None]).sum(-1)


def _on_grid(x: Tensor) -> Tensor:
    """[tasks, images, rows, columns, width] -> [tasks, images, GRID * GRID, width]."""
    side = x.shape[2]
    if side == GRID:
        return x.flatten(2, 3)
    mode = "area" if side > GRID else "linear"
    identity = torch.eye(side, device=x.device, dtype=x.dtype)
    resize = F.interpolate(identity[None], GRID, mode=mode)[0].T.contiguous()
    return torch.kron(resize, resize) @ x.flatten(2, 3)
