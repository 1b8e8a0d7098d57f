"""Pseudo-unseen domains (thesis section 6.2.4): aligned by reversal, but never classified.

With `adversary_weight: 0` this is the control, which leaves those domains out and aligns nothing.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor

from shiftshot.data.episodes import TaskSource
from shiftshot.methods.gr_leo import GrLeo, task_embedding


class PseudoUnseenLeo(GrLeo):
    class Settings(GrLeo.Settings):
        unseen_domains: PositiveInt = 3  # The last of the training domains.
        unseen_tasks: PositiveInt = 2  # Unlabelled tasks from them, in each step.

    settings: Settings

    def seen_domains(self) -> int:
        return max(1, self.spec.domains - self.settings.unseen_domains)

    def solve_and_embed(self, source: TaskSource) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        seen, unseen = range(self.seen_domains()), range(self.seen_domains(), self.spec.domains)
        tasks = source.class_tasks(
            source.sampler.random_domains(source.tasks, source.generator, seen)
        )
        losses, features = self.solve(tasks)
        domains = tasks.domains
        if self.settings.adversary_weight and unseen:
            more = source.sampler.random_domains(
                self.settings.unseen_tasks, source.generator, unseen
            )
            unlabelled = source.class_tasks(more)
            _, norms = self.embedder.adapt(unlabelled.support.images)
            features = torch.cat([features, self.embedder(unlabelled.queries, norms)])
            domains = torch.cat([domains, more])
        return losses, task_embedding(features), domains

    def summary(self) -> dict[str, int]:
        return {"classified_domains": self.seen_domains()}
