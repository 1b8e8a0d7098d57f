"""Fine-tuning on the examples, as in PMF (Hu et al., 2022), with Prototypical Networks' loss.

Departures, all to fit a processor: only the last block is tuned, for 10 steps where PMF takes 50,
and at one rate where it searches for each domain's. Its pseudo-queries are augmented images; here
they are the same examples, with dropout on what enters that block.
"""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from shiftshot.transfer.heads._tuned import Tuned


class FineTune(Tuned):
    class Settings(Tuned.Settings):
        dropout: float = Field(default=0.1, ge=0, lt=1)

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        dropout, generator = self.settings.dropout, torch.Generator().manual_seed(0)

        def dropped(rows: Tensor) -> Tensor:
            return rows * (torch.rand(rows.shape, generator=generator) >= dropout) / (1 - dropout)

        self.weights = self.encoder.weights()
        self.tune(self.weights.values(), examples, labels, dropped)

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(self.encoder.features(features, self.weights), dim=1)
