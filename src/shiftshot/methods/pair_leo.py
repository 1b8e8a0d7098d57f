"""Domain-match pairs (thesis section 6.2.4): a reversed discriminator of "same domain or not"."""

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.episodes import Tasks, TaskSource
from shiftshot.methods.gr_leo import GrLeo
from shiftshot.nn import layers


class PairLeo(GrLeo):
    def discriminator_shape(self) -> tuple[int, int]:
        return 2 * self.embedder.width, 2

    def draw_tasks(self, source: TaskSource) -> Tasks:
        # Each domain comes twice, or few batches would hold a matching pair.
        domains = source.sampler.random_domains(-(-source.tasks // 2), source.generator)
        return source.class_tasks(domains.repeat(2)[: source.tasks])

    def note_typical_prediction(self, support: Tensor) -> None:
        """This discriminator predicts nothing for one task alone."""

    def adversary(
        self, embeddings: Tensor, domains: Tensor, strength: float
    ) -> tuple[Tensor, Tensor]:
        """Both kinds of pair count equally, in the loss and in the accuracy: chance is 0.5."""
        first, second = torch.triu_indices(len(domains), len(domains), 1, device=domains.device)
        x = layers.reverse_gradient(embeddings, strength)
        logits = self.discriminator(
            torch.cat([(x[first] - x[second]).abs(), x[first] * x[second]], -1)
        )
        same = domains[first] == domains[second]
        weights = 1 / torch.where(same, same.sum(), (~same).sum())
        weights = weights / weights.sum()
        losses = F.cross_entropy(logits, same.long(), reduction="none")
        return (weights * losses).sum(), (weights * (logits.argmax(-1) == same)).sum()
