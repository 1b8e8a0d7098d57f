"""Pseudo-unseen domains (thesis section 6.2.4): aligned by reversal, but never classified.

With `adversary_weight: 0` this is the control, which leaves those domains out and aligns nothing.
"""

import torch
from torch import Tensor

from shiftshot.common.limits import Count
from shiftshot.data.episodes import Tasks, TaskSource
from shiftshot.methods.gr_leo import GrLeo, task_embedding


class PseudoUnseenLeo(GrLeo):
    class Settings(GrLeo.Settings):
        unseen_domains: Count = 3  # The last of the training domains.
        unseen_tasks: Count = 2  # Unlabelled tasks from them, in each step.

    settings: Settings

    def seen_domains(self) -> int:
        return max(1, self.spec.domains - self.settings.unseen_domains)

    def draw_tasks(self, source: TaskSource) -> Tasks:
        seen = range(self.seen_domains())
        domains = source.sampler.random_domains(source.tasks, source.generator, seen)
        return source.class_tasks(domains)

    def solve_and_embed(self, source: TaskSource) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        losses, embeddings, domains = super().solve_and_embed(source)
        unseen = range(self.seen_domains(), self.spec.domains)
        if not (self.settings.adversary_weight and unseen):
            return losses, embeddings, domains
        more = source.sampler.random_domains(self.settings.unseen_tasks, source.generator, unseen)
        unlabelled = source.class_tasks(more)
        _, norms = self.embedder.adapt(unlabelled.support.images)
        further = task_embedding(self.embedder(unlabelled.queries, norms))
        return losses, torch.cat([embeddings, further]), torch.cat([domains, more])

    def summary(self) -> dict[str, int]:
        return {"classified_domains": self.seen_domains()}
