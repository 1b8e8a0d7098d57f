"""Groups of look-alikes, for a person to name."""

import numpy as np
import torch
from sklearn.cluster import AgglomerativeClustering
from torch import Tensor
from torch.nn import functional as F

CLUSTERED = 1200  # Pictures, at random.
MOST_GROUPS, SHOWN = 30, 8


def look_alikes(points: Tensor) -> list[list[int]]:
    """Places among unit vectors: each cluster from its middle outwards, and the tightest first.

    There are more groups than classes are likely to be. Two groups are soon given one name, but a
    mixed one has to be picked apart.
    """
    if len(points) < 2:
        return [[0]] * len(points)
    count = int(np.clip(round(1.3 * len(points) ** 0.5), 2, min(MOST_GROUPS, len(points))))
    centred = F.normalize(points - points.mean(0), dim=1)
    clusters = torch.from_numpy(AgglomerativeClustering(count).fit_predict(centred.numpy()))
    groups = []
    for cluster in range(count):
        members = torch.where(clusters == cluster)[0]
        nearest = (centred[members] @ centred[members].mean(0)).sort(descending=True)
        # A lone picture is as tight as can be, and says the least.
        worth = float(nearest.values[:SHOWN].mean()) * (min(SHOWN, len(members)) - 0.9) ** 0.5
        groups.append((worth, members[nearest.indices].tolist()))
    return [members for _, members in sorted(groups, reverse=True)]
