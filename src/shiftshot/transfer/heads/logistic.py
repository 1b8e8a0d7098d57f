"""Logistic regression on unit features (Tian et al., 2020, "Rethinking few-shot classification").

Departures: the examples are not augmented, every class weighs the same, and the penalty is a tenth
of theirs.
"""

import torch
from pydantic import PositiveFloat
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from shiftshot.transfer.base import Head


class Logistic(Head):
    class Settings(Head.Settings):
        penalty: PositiveFloat = 0.1

    sharpness = 2.5

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        # The weights lie in the span of the examples, which is far smaller than the features'.
        self.basis, _ = torch.linalg.qr(self.embed(examples).T)
        self.model = LogisticRegression(C=1 / self.settings.penalty, class_weight="balanced")
        self.model.fit(self._coordinates(examples), labels.numpy())

    def scores(self, queries: Tensor) -> Tensor:
        return torch.from_numpy(self.model.predict_log_proba(self._coordinates(queries))).float()

    def _coordinates(self, features: Tensor) -> object:
        return (self.embed(features) @ self.basis).double().numpy()
