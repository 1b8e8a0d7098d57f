"""Ridge regression to one-hot labels, as in R2-D2 (Bertinetto et al., 2019).

Departures: the features are unit vectors about the examples' centre, every class weighs the same,
and the penalty is fixed, where theirs is meta-learned.
"""

from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.base import Head, class_shares
from shiftshot.transfer.heads._regression import centred_targets, solve_ridge


class Ridge(Head):
    class Settings(Head.Settings):
        ridge: PositiveFloat = 0.1

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        shares = class_shares(labels)
        self.centre = shares @ examples
        ridges = (self.settings.ridge / (len(labels) * shares)).double()
        self.weights, _ = solve_ridge(self.embed(examples), centred_targets(labels), ridges)

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.weights

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(features - self.centre, dim=1)
