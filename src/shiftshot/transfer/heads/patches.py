"""A head for small differences: `auto`'s features, and the patches that the other examples lack.

A crack is a few of a picture's patches, and is lost in their mean. Those few are the ones that lie
furthest from the other examples' patches, so they are pooled by themselves. The evidence then sets
their share, as it does the layers' in `auto`.
"""

import math
from typing import Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.errors import InputError
from shiftshot.transfer.base import Encoder
from shiftshot.transfer.encoders.backbone import BackboneEncoder
from shiftshot.transfer.heads import auto

PATCHES = "patches"
SHARES = (0.0, 0.15, 0.3, 0.5, 0.7)
PENALTY = 3.0  # In nats, for all of the share.
MOST_COMPARED = 25  # Examples whose patches a picture's are compared with.
MATCHED_WIDTH = 64  # Principal components.


class WithPatches(Encoder):
    """A backbone whose rows end with one layer's patches."""

    def __init__(self, backbone: Encoder, depth: float) -> None:
        if type(backbone) is not BackboneEncoder:
            raise InputError("the head `patches` reads a backbone's patches, so it is for photos")
        self.backbone, self.depth, self.name = backbone, depth, backbone.name
        self.framing, self.device = backbone.framing, backbone.device
        self.strangers, self.identity = backbone.strangers, f"{backbone.identity} patches {depth}"
        blank = torch.zeros(1, 3, backbone.size, backbone.size, dtype=torch.uint8)
        self.shape = backbone.cells(blank, [depth])[0].shape[1:]
        start = max(part.stop for part in backbone.parts.values())
        self.parts = backbone.parts | {PATCHES: slice(start, start + math.prod(self.shape))}

    def __reduce__(self) -> tuple[Any, ...]:
        return WithPatches, (self.backbone, self.depth)

    def __call__(self, images: Tensor) -> Tensor:
        parts, (cells,) = self.backbone.described_with_cells(images, [self.depth])
        return torch.cat([*parts.values(), cells.flatten(1)], 1).cpu()


class Patches(auto.Auto):
    class Settings(auto.Auto.Settings):
        depth: float = Field(default=1.0, gt=0, le=1)  # Of the layer, as a share of the network.
        pooled: float = Field(default=0.01, gt=0, le=1)  # The share of a picture's patches.

    needs_backbone = True
    encoder: WithPatches

    @classmethod
    def encoder_for(cls, encoder: Encoder, settings: Any) -> Encoder:
        return WithPatches(encoder, settings.depth)

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        by_class = labels.argsort(stable=True)
        compared = by_class[
            torch.linspace(0, len(labels) - 1, min(MOST_COMPARED, len(labels))).long()
        ]
        patches = self._patches(examples[compared])
        every = patches.flatten(0, 1)
        self.axes = torch.linalg.eigh(every.T.cov())[1][:, -MATCHED_WIDTH:]
        self.others = patches @ self.axes
        is_own = torch.arange(len(labels))[:, None] == compared
        super().fit(self._with_pooled(examples, is_own), labels)

    def scores(self, queries: Tensor) -> Tensor:
        return super().scores(self._with_pooled(queries))

    def embed(self, features: Tensor) -> Tensor:
        return super().embed(self._with_pooled(features))

    def where(self, queries: Tensor) -> tuple[Tensor, float]:
        maps = torch.stack([self._oddness(patches) for patches in self._patches(queries)])
        return maps.view(-1, *self.encoder.shape[:2]), float(self.shares[-1])

    def _parts(self) -> dict[str, slice]:
        start = self.encoder.parts[PATCHES].start
        return self.encoder.parts | {PATCHES: slice(start, start + self.encoder.shape[2])}

    def _patches(self, rows: Tensor) -> Tensor:
        return rows[:, self.encoder.parts[PATCHES]].unflatten(1, (-1, self.encoder.shape[2]))

    def _oddness(self, patches: Tensor, is_own: Tensor | None = None) -> Tensor:
        """Each patch's mean distance from the nearest in each of the other examples."""
        others, own = self.others if is_own is None else self.others[~is_own], patches @ self.axes
        nearness = torch.baddbmm(
            -others.square().sum(2, keepdim=True) / 2, others, own.T.expand(len(others), -1, -1)
        )
        return (own.square().sum(1) - 2 * nearness.amax(1)).mean(0)

    def _with_pooled(self, rows: Tensor, is_own: Tensor | None = None) -> Tensor:
        pooled = []
        for place, patches in enumerate(self._patches(rows)):
            oddness = self._oddness(patches, None if is_own is None else is_own[place])
            oddest = oddness.topk(math.ceil(self.settings.pooled * len(patches))).indices
            pooled.append(patches[oddest].mean(0))
        return torch.cat([rows[:, : self.encoder.parts[PATCHES].start], torch.stack(pooled)], 1)

    def _choose_shares(self, examples: Tensor, labels: Tensor) -> Tensor:
        start = self.parts[PATCHES].start
        plain = auto.Auto(self.settings, self.encoder.backbone)
        plain.in_bursts = self.in_bursts
        plain.fit(examples[:, :start], labels)
        share = torch.zeros(1)
        if labels.bincount().max() > 1:  # With one example a class, the labels say nothing.
            chosen = auto.some_of_each(labels)
            whole = plain.embed(examples[chosen, :start])
            odd = F.normalize(((examples[chosen] - self.centre) * self.scale)[:, start:], dim=1)
            shares = torch.tensor(SHARES)
            kernels = torch.lerp(whole @ whole.T, odd @ odd.T, shares[:, None, None])
            evidence = auto.log_evidence(kernels, labels[chosen], self.settings.ridge)
            share = ((evidence - PENALTY * shares).softmax(0).float() @ shares)[None]
        return torch.cat([(1 - share) * plain.shares, share])
