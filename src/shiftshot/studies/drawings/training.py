"""Training `any_pen` on a corpus, and scoring it on another."""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Generator, Tensor

from shiftshot.common.config import Config
from shiftshot.data.augmentation.pens import in_own_domains, resized
from shiftshot.data.episodes import Support
from shiftshot.methods.any_pen import AnyPen
from shiftshot.nn.layers import accuracy
from shiftshot.studies.drawings.corpus import Corpus
from shiftshot.training.loop import Curve, Job, Step, train
from shiftshot.training.optimiser import MuonAdamW, Rates

VALIDATION_WAY = 20


class Schedule(Config):
    shares: dict[str, NonNegativeFloat]  # Of the tasks, by source.
    tasks: PositiveInt
    way: int = Field(ge=2)
    total_images: PositiveInt

    @property
    def steps(self) -> int:
        return max(1, self.total_images // (2 * self.tasks * self.way))


def train_on(
    model: AnyPen, corpus: Corpus, held_out: Corpus, schedule: Schedule, rates: Rates, job: Job
) -> Curve:
    shares = {name: share for name, share in schedule.shares.items() if name in corpus.sources}

    def losses(step: Step) -> dict[str, Tensor]:
        tasks = corpus.tasks(shares, schedule.tasks, schedule.way, model.spec.size, step.generator)
        return model.task_losses(tasks, step.generator)

    def validate() -> float:
        scores = episode_accuracies(model, held_out, job.validation.episodes)
        return float(torch.cat([*scores.values()]).mean())

    optimiser = MuonAdamW(model, rates, job.hardware.training_dtype())
    return train(model, losses, optimiser, schedule.steps, job, validate)


@torch.no_grad()
def episode_accuracies(model: AnyPen, corpus: Corpus, episodes: int) -> dict[str, Tensor]:
    """From one clean example a class, of each source: clean queries, and ones in own domains."""
    device, results = next(model.parameters()).device, dict[str, list[Tensor]]()
    for source, sizes in corpus.sizes().items():
        way = min(VALIDATION_WAY, sizes["classes"])
        for episode in range(episodes):
            generator = Generator(device).manual_seed(episode)
            tasks = corpus.tasks({source: 1.0}, 1, way, corpus.images.shape[-1], generator)
            shifted = in_own_domains(tasks.queries, model.settings.shift_share, generator, "")
            examples = resized(tasks.support.images, model.spec.size)
            state = model.adapt_tasks(Support(examples, tasks.support.labels, way))
            for name, queries in (("clean", tasks.queries), ("shifted", shifted)):
                logits = model.predict_tasks(state, resized(queries, model.spec.size))
                right = accuracy(logits, tasks.query_labels)
                results.setdefault(f"{source}_{name}", []).append(right)
    return {name: torch.stack(values).cpu() for name, values in results.items()}
