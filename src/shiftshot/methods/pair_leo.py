"""Domain-match pairs (thesis section 6.2.4): a reversed discriminator of "same domain or not"."""

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.episodes import TaskSource
from shiftshot.methods.gr_leo import GrLeo, task_embedding
from shiftshot.nn import layers


class PairLeo(GrLeo):
    def discriminator_shape(self) -> tuple[int, int]:
        return 2 * self.embedder.width, 2

    def solve_and_embed(self, source: TaskSource) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        # Each domain comes twice, or few batches would hold a matching pair.
        domains = source.sampler.random_domains(-(-source.tasks // 2), source.generator)
        tasks = source.class_tasks(domains.repeat(2)[: source.tasks])
        losses, features = self.solve(tasks)
        return losses, task_embedding(features), tasks.domains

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
