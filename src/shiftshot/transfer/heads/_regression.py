"""Linear classifiers in closed form: ridge regression to labels, and Fisher's discriminant."""

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.head import class_means

MOST_LEFT_OUT = 200
LEAST_REAL = 0.3  # The share of a lone example's squared distance from a class that is not noise.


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


def discriminant(points: Tensor, labels: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Fisher's discriminant, fair to classes of any sizes: weights [width, ways], and biases.

    The mean of a few examples holds their noise, so it lies further from every query than its class
    does. The bias takes that noise away. Its size is measured by leaving each example out, since
    the scatter explains an example that it was made from far better than it does a new one.
    """
    counts, means = labels.bincount(), class_means(points, labels)
    apart = (points - means[labels])[shared := counts[labels] > 1]
    penalty = shrinkage * apart.square().sum() / (len(labels) - len(counts)) + 1e-8
    some, sizes = slice(None, None, -(-len(apart) // MOST_LEFT_OUT)), counts[labels][shared]
    weights, leverages = _solve_scatter(apart, float(penalty), means, some)
    leverages = (leverages * (sizes / (sizes - 1))[some]).clamp(max=0.999)
    products = means @ weights
    noises = _noise_of_means((leverages / (1 - leverages)).mean(), counts, products)
    biases = (noises - products.diagonal()) / 2
    # So that, as in a regression to labels, a class's own mean leads the others by about 1.
    lead = (products.diagonal().mean() - products.mean()) * len(counts) / (len(counts) - 1)
    return weights / (lead + 1e-12), biases / (lead + 1e-12)


def _noise_of_means(noise: Tensor, counts: Tensor, products: Tensor) -> Tensor:
    """Each mean's noise, lowered until it fits in the distance to every other mean.

    Examples that were labelled for being hard overstate the noise. A class of one example would
    then be credited with more than its whole distance from the others, and take their pictures.
    """
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    noises = noise / counts
    room = (distances / (noises[:, None] + noises + 1e-12)).fill_diagonal_(torch.inf).amin(1)
    return noises * ((1 - LEAST_REAL / counts**2) * room).clamp(0, 1)


def _solve_scatter(
    rows: Tensor, penalty: float, vectors: Tensor, some: slice
) -> tuple[Tensor, Tensor]:
    """With S = rows^T rows + penalty: S^-1 vectors^T, and x^T S^-1 x for `some` rows x.

    It takes whichever of two equal forms has the smaller system.
    """
    if len(rows) > rows.shape[1]:
        system = (rows.T @ rows).double() + penalty * torch.eye(rows.shape[1])
        solved = torch.linalg.solve(system, torch.cat([vectors, rows[some]]).T.double()).float()
        return solved[:, : len(vectors)], (rows[some].T * solved[:, len(vectors) :]).sum(0)
    inverse = torch.linalg.inv((rows @ rows.T).double() + penalty * torch.eye(len(rows)))
    duals = (inverse @ (rows @ vectors.T).double()).float()
    return (vectors.T - rows.T @ duals) / penalty, (1 - penalty * inverse.diagonal()[some]).float()
