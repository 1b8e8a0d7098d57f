"""Meta-training: any few-shot method, on the one loop."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from shiftshot.common.errors import InputError
from shiftshot.common.limits import MOST_IMAGES_AT_ONCE, Count, Images
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import (
    Draw,
    ImageStore,
    Sampler,
    ScoredShape,
    TaskShape,
    TaskSource,
    validation_episodes,
)
from shiftshot.methods.base import FewShotModel
from shiftshot.nn.precision import products_in
from shiftshot.training.evaluation import score
from shiftshot.training.features import FeatureStore
from shiftshot.training.loop import Curve, Job, Losses, train
from shiftshot.training.optimiser import MuonAdamW, Rates

MOST_CACHED_VALUES = 1 << 28


class MetaBudget(ScoredShape):
    tasks: Count  # In one step.
    total_images: Images
    turned: bool = False  # Give each training task one of the eight turns and mirrorings.
    both_ways: bool = False  # Play each task twice: its queries then classify its support set too.
    filter_factor: PositiveFloat = 1.0  # On the optimiser's `filter_rate`.

    @model_validator(mode="after")
    def _a_step_fits_in_memory(self) -> Self:
        if (images := self.tasks * self.images) > MOST_IMAGES_AT_ONCE:
            raise ValueError(f"a step of {images} images; the limit is {MOST_IMAGES_AT_ONCE}")
        return self


def store_for(model: FewShotModel[Any], images: ImageStore) -> ImageStore:
    """The images, or their features if nothing can ever change those and they are worth keeping."""
    frozen = not any(p.requires_grad for p in model.embedder.parameters())
    fixed = frozen and model.spec.bn == "pretraining" and model.reads_features_only
    small = len(images.pixels) * model.embedder.width <= MOST_CACHED_VALUES
    cached = fixed and small and not model.spec.turned
    return FeatureStore(images, model.embedder) if cached else images


def task_losses(
    model: FewShotModel[Any],
    sampler: Sampler,
    store: ImageStore,
    tasks: int,
    both_ways: bool = False,
) -> Losses:
    return lambda step: model.losses(
        TaskSource(sampler, store, tasks, step.generator, step.progress, both_ways)
    )


def mean_accuracy(model: FewShotModel[Any], store: ImageStore, episodes: list[Draw]) -> float:
    return float(np.mean([score(model, store, draw).accuracies for draw in episodes]))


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
    if budget.turned and model.names_classes and not model.spec.turned:
        raise InputError(f"{model.spec.method} needs Spec(turned=True) to train on turned classes")
    classes = benchmark.classes("train")
    sampler = Sampler(benchmark, classes, domains, budget, store.device, budget.turned)
    episodes = validation_episodes(benchmark, validation_shape, job.validation.episodes)
    rates = rates.model_copy(update={"filter_rate": budget.filter_factor * rates.filter_rate})
    losses = task_losses(model, sampler, store, budget.tasks, budget.both_ways)
    steps = max(1, round(budget.total_images / model.images_per_step(budget, budget.tasks)))
    validate = partial(mean_accuracy, model, store, episodes)
    with products_in(dtype := job.hardware.training_dtype()):
        return train(model, losses, MuonAdamW(model, rates, dtype), steps, job, validate)
