"""Near copies, such as the frames of a burst. They form a group, which counts as one picture."""

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.encoders.base import FINAL, Encoder

NEAR = 0.45  # Of the median distance between two pictures of different classes.
# The limits of that reach, in a backbone's early layers and in any other encoder's features.
LAYER_LIMITS, FINAL_LIMITS = (0.035, 0.14), (0.02, 0.07)
# Unless this share of the pictures are copies at this share of that reach, there are no bursts, and
# pictures that are further apart only look alike.
BURSTS, CERTAIN = 0.15, 0.6
EARLY_PARTS = 6  # The means and spreads of the first three layers that a backbone describes.
MOST_PARTED = 2000
LINKS = 64  # From each picture. A longer burst is held together by chains of them.
SAMPLED, AT_ONCE = 400, 1024


def near_copies(encoder: Encoder, rows: Tensor, labels: Tensor) -> Tensor:
    """Each row's group, from 0 and in their order. A group lies within one class."""
    if rows.ndim > 2 and rows.is_floating_point():  # The maps of a backbone that is cut in two.
        rows = rows.flatten(1)[:, :: max(1, rows[0].numel() // 4096)]
    points, (least, most) = _points(encoder, rows)
    some = torch.linspace(0, len(rows) - 1, min(SAMPLED, len(rows))).long()
    others = labels[some, None] != labels[some]
    distances = torch.cdist(points[some], points[some])
    usual = distances[others].median() if others.any() else distances.median()
    reach, pairs, gaps = float((NEAR * usual).clamp(least, most)), [], []
    for members in labels.argsort(stable=True).split(labels.bincount().tolist()):
        own = points[members]
        found = [(part @ own.T).topk(min(LINKS, len(own))) for part in own.split(AT_ONCE)]
        cosines, nearest = map(torch.cat, zip(*found, strict=True))
        row, rank = torch.where(cosines > 1 - reach**2 / 2)
        pairs.append(torch.stack([members[row], members[nearest[row, rank]]]))
        gaps.append((2 - 2 * cosines[row, rank]).clamp(min=0).sqrt())
    links = torch.cat(pairs, 1)
    certain = _components(links[:, torch.cat(gaps) < max(least, CERTAIN * reach)], len(rows))
    has_bursts = len(certain.unique()) < (1 - BURSTS) * len(rows)
    if not has_bursts:
        return certain
    return _without_chains(_components(links, len(rows)), points, reach)


def joined(first: Tensor, second: Tensor) -> Tensor:
    """The groups in which two rows are together if either grouping has them so."""
    rows = torch.arange(len(first))
    links = [torch.stack([rows, representatives(groups)[groups]]) for groups in (first, second)]
    return _components(torch.cat(links, 1), len(rows))


def representatives(groups: Tensor) -> Tensor:
    """The first row of each group."""
    return torch.from_numpy(np.unique(groups.numpy(), return_index=True)[1])


def _points(encoder: Encoder, rows: Tensor) -> tuple[Tensor, tuple[float, float]]:
    """Unit vectors. Early layers see a picture's scene, and hardly what has moved in it."""
    early = [part for name, part in encoder.parts.items() if name.startswith("layer_")]
    parts = early[:EARLY_PARTS] or [encoder.parts[FINAL]]
    units = [F.normalize(rows[:, part].flatten(1).float(), dim=1) for part in parts]
    return torch.cat(units, 1) / len(units) ** 0.5, LAYER_LIMITS if early else FINAL_LIMITS


def _without_chains(groups: Tensor, points: Tensor, widest: float) -> Tensor:
    """In a large set, chains of look-alikes join separate bursts. Average linkage parts them."""
    parts = torch.zeros_like(groups)
    for members in groups.argsort(stable=True).split(groups.bincount().tolist()):
        if 2 < len(members) <= MOST_PARTED:
            tree = linkage(torch.pdist(points[members]).numpy(), "average")
            parts[members] = torch.from_numpy(fcluster(tree, widest, "distance")).long()
    numbers = torch.stack([groups, parts]).unique(dim=1, return_inverse=True)[1]
    return joined(numbers, numbers)


def _components(pairs: Tensor, count: int) -> Tensor:
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs.numpy())), (count, count))
    return torch.from_numpy(connected_components(graph, directed=False)[1]).long()
