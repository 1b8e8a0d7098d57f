"""Ridge regression to class labels."""

import torch
from torch import Tensor
from torch.nn import functional as F


def centred_targets(labels: Tensor) -> Tensor:
    """One-hot labels, less their mean: [examples, ways]."""
    ones = F.one_hot(labels).double()
    return ones - 1 / ones.shape[1]


def solve_ridge(points: Tensor, targets: Tensor, ridges: Tensor) -> tuple[Tensor, Tensor]:
    """Ridge regression, with a penalty for each example that is inverse to its weight.

    It gives the weights [width, ways], and each example's part in them [examples, ways].
    """
    if len(points) <= points.shape[1]:  # Whichever of the two equal forms has the smaller system.
        duals = torch.linalg.solve((points @ points.T).double() + ridges.diag(), targets).float()
        return points.T @ duals, duals
    weighted = points / ridges[:, None].float()
    system = (weighted.T @ points).double() + torch.eye(points.shape[1])
    weights = torch.linalg.solve(system, (weighted.T @ targets.float()).double()).float()
    return weights, ((targets - points @ weights) / ridges[:, None]).float()
