"""Ridge regression to one-hot labels, as in R2-D2 (Bertinetto et al., 2019).

Departures: the features are unit vectors about the examples' centre, every class weighs the same,
and the penalty is fixed, where theirs is meta-learned.
"""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.base import Head, class_shares


class Ridge(Head):
    class Settings(Head.Settings):
        ridge: PositiveFloat = 0.1

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        shares, ridge = class_shares(labels), self.settings.ridge
        self.centre = shares @ examples
        weights = (len(labels) * shares).sqrt()[:, None].double()
        targets = F.one_hot(labels)
        x, y = weights * self.embed(examples), weights * (targets - 1 / targets.shape[1])
        if len(x) <= x.shape[1]:  # Whichever of the two equal forms has the smaller system.
            solved = x.T @ torch.linalg.solve(x @ x.T + ridge * torch.eye(len(x)), y)
        else:
            solved = torch.linalg.solve(x.T @ x + ridge * torch.eye(x.shape[1]), x.T @ y)
        self.weights = solved.float()

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.weights

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(features - self.centre, dim=1)
