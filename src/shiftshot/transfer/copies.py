"""Near copies, such as the frames of a burst. They form a group, which counts as one picture."""

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.encoders.base import FINAL, Encoder

NEAR = 0.45  # Of the median distance between two pictures of different classes.
# Whatever that is, the reach lies between these. By a backbone's early layers, and by anything
# else.
LAYER_LIMITS, FINAL_LIMITS = (0.035, 0.14), (0.02, 0.07)
CERTAIN = 0.6  # Of that reach. A class with no pair so near has no bursts, only look-alikes.
EARLY_PARTS = 6  # The means and spreads of the first three layers that a backbone describes.
LINKS = 64  # From each picture. A longer burst is held together by chains of them.
SAMPLED, AT_ONCE = 400, 1024


def near_copies(encoder: Encoder, rows: Tensor, labels: Tensor) -> Tensor:
    """Each row's group, from 0 and in their order. A chain of near copies in a class is a group."""
    if rows.ndim > 2 and rows.is_floating_point():  # The maps of a backbone that is cut in two.
        rows = rows.flatten(1)[:, :: max(1, rows[0].numel() // 4096)]
    points, (least, most) = _points(encoder, rows)
    some = torch.linspace(0, len(rows) - 1, min(SAMPLED, len(rows))).long()
    others = labels[some, None] != labels[some]
    distances = torch.cdist(points[some], points[some])
    usual = distances[others].median() if others.any() else distances.median()
    reach, pairs = float((NEAR * usual).clamp(least, most)), [torch.zeros(2, 0, dtype=torch.long)]
    for members in labels.argsort(stable=True).split(labels.bincount().tolist()):
        own = points[members]
        found = [(part @ own.T).topk(min(LINKS, len(own))) for part in own.split(AT_ONCE)]
        cosines, nearest = map(torch.cat, zip(*found, strict=True))
        if (cosines[:, 1:] > 1 - max(least, CERTAIN * reach) ** 2 / 2).any():
            row, rank = torch.where(cosines > 1 - reach**2 / 2)
            pairs.append(torch.stack([members[row], members[nearest[row, rank]]]))
    return _components(torch.cat(pairs, 1), len(rows))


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


def _components(pairs: Tensor, count: int) -> Tensor:
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs.numpy())), (count, count))
    return torch.from_numpy(connected_components(graph, directed=False)[1]).long()
