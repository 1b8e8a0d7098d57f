"""The patches of normal pictures, and how far another picture's patches lie from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

MOST_PATCHES = 8192  # Of each layer. Matching them takes about a third of the backbone's own work.
WORST_SHARE = 0.003  # Of a picture's patches, whose mean distance is its score.
AT_ONCE = 256


class Held(NamedTuple):
    """One layer's patches."""

    patches: Tensor
    novelty: Tensor  # How far each lay from all before it.
    groups: Tensor  # Of the picture that it is from.


@dataclass
class Bank:
    """Past `most` patches, those go that an earlier one is near enough to stand in for."""

    layers: list[Held] = field(default_factory=list)
    most: int = MOST_PATCHES

    def add(self, layers: Sequence[Tensor], group: int) -> None:
        earlier: Sequence[Held | None] = self.layers or [None] * len(layers)
        self.layers = [
            self._with(held, layer.flatten(0, 1), group)
            for held, layer in zip(earlier, layers, strict=True)
        ]

    def distances(self, layers: Sequence[Tensor], without: int | None = None) -> Tensor:
        """A map [rows, columns]: the geometric mean over the layers of 1 less the best cosine."""
        maps = []
        for held, layer in zip(self.layers, layers, strict=True):
            patches = held.patches if without is None else held.patches[held.groups != without]
            found = nearest_distances(layer.flatten(0, 1), patches)
            maps.append(found.view(1, 1, *layer.shape[:2]).clamp(min=1e-4).log())
        finest = max(part.shape[2:] for part in maps)
        return (
            torch.cat([F.interpolate(m, finest, mode="bilinear") for m in maps])
            .mean((0, 1))
            .exp()
            .cpu()
        )

    def _with(self, held: Held | None, patches: Tensor, group: int) -> Held:
        novelty = _novelty_among(patches)
        groups = torch.full((len(patches),), group, device=patches.device)
        new = Held(patches, novelty, groups)
        if held:
            new = new._replace(novelty=novelty.minimum(nearest_distances(patches, held.patches)))
            new = Held(*map(torch.cat, zip(held, new, strict=True)))
        kept = new.novelty.argsort(descending=True, stable=True)[: self.most]
        return Held(*(part[kept] for part in new))


def score_of(distances: Tensor) -> float:
    worst = distances.flatten().topk(max(1, round(WORST_SHARE * distances.numel())))
    return float(worst.values.mean())


def nearest_distances(queries: Tensor, patches: Tensor) -> Tensor:
    """The search may be in bfloat16, which is too coarse near a cosine of 1 for the distance."""
    if not len(patches):
        return torch.ones(len(queries), device=queries.device)
    nearest = torch.cat([(part @ patches.T).max(1).indices for part in queries.split(AT_ONCE)])
    return (queries.float() - patches[nearest].float()).square().sum(1) / 2


def _novelty_among(patches: Tensor) -> Tensor:
    """Each patch's distance from the nearest of those before it."""
    found = []
    for start in range(0, len(patches), AT_ONCE):
        cosines = (patches[start : start + AT_ONCE] @ patches[: start + AT_ONCE].T).float()
        found.append(1 - (cosines + 2).tril(start - 1).amax(1) + 2)
    return torch.cat(found)
