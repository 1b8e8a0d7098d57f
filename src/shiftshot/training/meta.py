"""Meta-training: any few-shot method, on the one loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, Sampler, TaskShape, TaskSource, validation_episodes
from shiftshot.methods.base import FewShotModel
from shiftshot.training.evaluation import score
from shiftshot.training.features import FeatureStore
from shiftshot.training.loop import Curve, Job, Losses, train
from shiftshot.training.optimiser import MuonAdamW, Rates


class MetaBudget(TaskShape):
    tasks: PositiveInt  # In one step.
    total_images: PositiveInt
    turned: bool = False  # Give each training task one of the eight turns and mirrorings.


def store_for(model: FewShotModel[Any], images: ImageStore) -> ImageStore:
    """The images, or their features if nothing can ever change those."""
    frozen = not any(p.requires_grad for p in model.embedder.parameters())
    fixed = frozen and model.spec.bn == "pretraining" and model.reads_features_only
    return FeatureStore(images, model.embedder) if fixed else images


def task_losses(
    model: FewShotModel[Any], sampler: Sampler, store: ImageStore, tasks: int
) -> Losses:
    return lambda step: model.losses(
        TaskSource(sampler, store, tasks, step.generator, step.progress)
    )


def meta_train(
    model: FewShotModel[Any],
    benchmark: Benchmark,
    store: ImageStore,
    domains: Sequence[int],
    budget: MetaBudget,
    rates: Rates,
    validation_shape: TaskShape,
    job: Job,
) -> Curve:
    """Train on the training classes of `domains`."""
    classes = benchmark.classes("train")
    sampler = Sampler(benchmark, classes, domains, budget, store.device, budget.turned)
    episodes = validation_episodes(benchmark, validation_shape, job.validation.episodes)
    return train(
        model,
        task_losses(model, sampler, store, budget.tasks),
        MuonAdamW(model, rates, job.hardware.training_dtype()),
        max(1, round(budget.total_images / model.images_per_step(budget, budget.tasks))),
        job,
        lambda: float(np.mean([score(model, store, draw).accuracies for draw in episodes])),
    )
