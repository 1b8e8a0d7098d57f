"""This project's own head: ridge regression on a mix of the backbone's layers, chosen by the task.

A backbone's last layer is made to ignore texture and colour, and in some tasks those are all there
is. So its features are joined by statistics of the middle layers, and by the image's colours. Their
shares are the posterior mean under a Gaussian process: the prior is by how alike the last layer
finds the classes, and the evidence is the marginal likelihood of the examples' labels.
docs/heads.md has the reasons.
"""

from itertools import product

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.base import Head, class_means, class_shares
from shiftshot.transfer.encoders.base import FINAL
from shiftshot.transfer.heads._regression import centred_targets, discriminant, solve_ridge

LAYER_SHARES, COLOUR_SHARES = (0.0, 0.125, 0.25, 0.5, 0.75), (0.0, 0.1, 0.2)
COLOURS = "colours"
DISTINCT = 0.3  # Classes whose final features have a lower cosine need no other layer.
COLOUR_PENALTY = 8.0  # In nats, for all of the share.
LAYER_TEMPERING = 0.5  # The evidence for one layer among the others is noisy, and counts half.
SPREAD_FLOOR = 0.3  # Added to each feature's variance, as a share of the mean one.
UNEQUAL = 1.3  # From this ratio of the classes' sizes, regression favours the largest.
LEEWAY = 4.0  # In examples, since a burst now and then falls into two groups.
SHRINKAGE = 0.4  # Of the discriminant's scatter, as a share of an example's whole variance.
MOST_WEIGHED = 200  # Examples that the evidence is computed from.


class Auto(Head):
    class Settings(Head.Settings):
        ridge: PositiveFloat = 0.1

    reads = "parts"

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        self.parts = self._parts()
        weights = class_shares(labels)
        self.centre, self.scale = weights @ examples, torch.ones(examples.shape[1])
        for name, part in self.parts.items():
            if name != FINAL:  # A few of a middle layer's channels would drown the others.
                variance = weights @ (examples[:, part] - self.centre[part]).square()
                self.scale[part] = (variance + SPREAD_FLOOR * variance.mean() + 1e-12).rsqrt()
        self.shares = self._choose_shares(examples, labels)

        points, lengths = self._points(examples)
        counts, self.usual_scale = labels.bincount(), None
        if counts.max() < UNEQUAL * counts.min() + LEEWAY * self.in_bursts:
            ridges = (self.settings.ridge / (len(labels) * weights)).double()
            self.weights, _ = solve_ridge(points, centred_targets(labels), ridges)
        else:
            # All rows are then scaled alike, and are unit vectors only on average.
            factors = self.shares.sqrt() / (weights @ lengths.square()).sqrt()
            widths = torch.tensor([0, *self._cuts(), len(self.scale)]).diff()
            self.usual_scale = self.scale * factors.repeat_interleave(widths)
            points = (examples - self.centre).mul_(self.usual_scale)
            self.weights, self.biases = discriminant(points, labels, SHRINKAGE)

    def scores(self, queries: Tensor) -> Tensor:
        if self.usual_scale is None:
            return self._points(queries)[0] @ self.weights
        points = (queries - self.centre).mul_(self.usual_scale)
        # An unusual picture is a long one, and should not be the surer for that.
        return (points @ self.weights + self.biases) / points.norm(dim=1, keepdim=True).clamp(min=1)

    def embed(self, features: Tensor) -> Tensor:
        return self._points(features)[0]

    def _points(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors in which each part has its share, and each part's length before."""
        parts = ((rows - self.centre) * self.scale).tensor_split(self._cuts(), 1)
        lengths = torch.stack([part.norm(dim=1) for part in parts], 1).clamp(min=1e-6)
        factors = (self.shares.sqrt() / lengths).split(1, 1)
        return torch.cat([part * f for part, f in zip(parts, factors, strict=True)], 1), lengths

    def _parts(self) -> dict[str, slice]:
        return self.encoder.parts

    def _cuts(self) -> list[int]:
        return [part.start for part in list(self.parts.values())[1:]]

    def _choose_shares(self, examples: Tensor, labels: Tensor) -> Tensor:
        kinds = torch.tensor([{FINAL: 0, COLOURS: 2}.get(name, 1) for name in self.parts])
        if len(kinds.unique()) < 3:
            return (kinds == 0).float()
        members = F.one_hot(kinds).T / kinds.bincount()[:, None]  # [3 kinds, parts]
        shots = len(labels) / len(labels.bincount())
        expected = _expected_share(examples[:, self.parts[FINAL]], labels, shots)
        # Middle layers hardly tell the frames of a burst apart, so they see the scene.
        expected *= 1 - self.in_bursts
        if shots == 1:  # The labels then say nothing: any features tell the examples apart.
            return torch.tensor([1 - expected, expected, 0]) @ members

        chosen = some_of_each(labels)
        parts = ((examples[chosen] - self.centre) * self.scale).tensor_split(self._cuts(), 1)
        kernels = torch.stack([(unit := F.normalize(part, dim=1)) @ unit.T for part in parts])
        members[1, kinds == 1] = self._weigh_layers(
            kernels[kinds == 0], kernels[kinds == 1], labels[chosen]
        )
        # Without hues, the quantiles are only of the lighting.
        has_hues = examples[:, self.parts[COLOURS]].unflatten(1, (3, -1))[:, 1:].abs().max() > 0.01
        options = list(product(LAYER_SHARES, COLOUR_SHARES if has_hues else (0.0,)))
        layers, colours = torch.tensor(options).T
        mixes = torch.stack([(1 - colours) * (1 - layers), (1 - colours) * layers, colours], 1)
        mixed = torch.tensordot(mixes @ members, kernels, 1)
        spread = min(0.2, 0.1 * (shots - 1) ** 0.5)
        prior = -((layers - expected) / spread).square() / 2 - COLOUR_PENALTY * colours
        evidence = log_evidence(mixed, labels[chosen], self.settings.ridge)
        return (prior + evidence).softmax(0).float() @ mixes @ members

    def _weigh_layers(self, final: Tensor, layers: Tensor, labels: Tensor) -> Tensor:
        """Each middle layer's part in their share, by its evidence as the last one's partner."""
        evidence = log_evidence((final + layers) / 2, labels, self.settings.ridge)
        return (LAYER_TEMPERING * evidence).softmax(0).float()


def log_evidence(kernels: Tensor, labels: Tensor, ridge: float) -> Tensor:
    """Of the labels under each kernel [kernels, n, n], at its best amplitude, less a constant."""
    targets = centred_targets(labels.unique(return_inverse=True)[1])
    roots = torch.linalg.cholesky(kernels.double() + max(ridge, 1e-4) * torch.eye(len(labels)))
    misfits = torch.linalg.solve_triangular(roots, targets, upper=False).square().sum((1, 2))
    volumes = 2 * roots.diagonal(dim1=1, dim2=2).log().sum(1)
    return -(targets.shape[1] - 1) / 2 * ((len(labels) - 1) * misfits.log() + volumes)


def _expected_share(final: Tensor, labels: Tensor, shots: float) -> float:
    """Of the middle layers: more where the last finds the classes alike, and with more examples."""
    means = class_means(F.normalize(final, dim=1), labels)
    ways = len(means)
    likeness = float(means.sum(0).square().sum() - means.square().sum()) / (ways * (ways - 1) or 1)
    return min(0.25, max(0.0, 0.8 * (likeness - DISTINCT))) * min(2.4, shots**0.3)


def some_of_each(labels: Tensor) -> Tensor:
    counts = labels.bincount()
    each = max(5, MOST_WEIGHED // len(counts))
    largest = counts.argsort(descending=True, stable=True)[: MOST_WEIGHED // each]
    return torch.cat([torch.where(labels == label)[0][:each] for label in largest])
