"""Token merging (Bolya et al., 2023): a vision transformer, at about half the arithmetic.

After each of the early blocks, the patches that are most alike become one. Each image is merged on
its own, so the result does not depend on what else is in the batch.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

KEPT_SHARE = 0.75  # Of the patches, by each merge.
FEWEST_PATCHES = 60


def merged_features(dinov2: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """DINOv2's class token and mean patch: each [images, width]."""
    tokens = dinov2.embeddings(pixels)
    sizes = torch.ones_like(tokens[:, 1:, :1], dtype=torch.float32)
    for block in dinov2.encoder.layer:
        tokens = block(tokens)
        tokens = tokens[0] if isinstance(tokens, tuple) else tokens
        if (kept := round(KEPT_SHARE * sizes.shape[1])) >= FEWEST_PATCHES:
            patches, sizes = merge(tokens[:, 1:], sizes, sizes.shape[1] - kept)
            tokens = torch.cat([tokens[:, :1], patches.to(tokens.dtype)], 1)
    tokens = dinov2.layernorm(tokens).float()
    return tokens[:, 0], (tokens[:, 1:] * sizes).sum(1) / sizes.sum(1)


def merge(patches: Tensor, sizes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Join `count` of the even patches [images, patches, width] to the odd ones most like them.

    `sizes` [images, patches, 1] is how many original patches each stands for.
    """
    directions = F.normalize(patches - patches.mean(1, keepdim=True), dim=-1)
    likeness, partner = (directions[:, ::2] @ directions[:, 1::2].mT).max(-1)
    order = likeness.argsort(dim=-1, descending=True, stable=True)
    totals = torch.cat([patches * sizes, sizes], -1)
    even = totals[:, ::2].take_along_dim(order[..., None], 1)
    targets = partner.take_along_dim(order[:, :count], 1)[..., None].expand_as(even[:, :count])
    totals = torch.cat(
        [even[:, count:], totals[:, 1::2].scatter_add(1, targets, even[:, :count])], 1
    )
    return totals[..., :-1] / totals[..., -1:], totals[..., -1:]
