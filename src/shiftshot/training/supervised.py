"""Pre-training on single images, on the one loop, and its accuracy on held-out drawings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.statistics import estimate
from shiftshot.data.batches import Batch, LabelledImages
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Draw, ImageStore, TaskShape, validation_episodes
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import accuracy, class_means, cosines
from shiftshot.nn.precision import products_in, true_float32
from shiftshot.pretraining.base import PretrainingModel
from shiftshot.training.loop import Curve, Job, Step, train
from shiftshot.training.optimiser import MuonAdamW, Rates


class BatchBudget(Config):
    batch: int = Field(gt=0, le=65_536)
    total_images: int = Field(gt=0, le=10**10)
    turned: bool = False  # Add each training class's turns and mirrorings as further classes.
    # The part of training, as shares of the whole, in which it does so. Eight times the classes are
    # slow to learn from random filters, and the upright ones are those that are scored.
    turned_phase: tuple[float, float] = (0.2, 0.7)

    @property
    def steps(self) -> int:
        return max(1, round(self.total_images / self.batch))


def pretrain(
    model: PretrainingModel,
    benchmark: Benchmark,
    store: ImageStore,
    domains: Sequence[int],
    budget: BatchBudget,
    rates: Rates,
    validation_shape: TaskShape,
    job: Job,
    losses: Callable[[Batch, Step], dict[str, Tensor]] | None = None,
    extra_state: Mapping[str, Any] | None = None,
) -> Curve:
    """Train on the training classes of `domains`, by default with the model's own losses."""
    if budget.turned and not model.spec.turned:
        raise InputError("training on turned classes needs a model whose spec has turned=True")
    images = LabelledImages(benchmark, store, domains, held_out=False)

    def step_losses(step: Step) -> dict[str, Tensor]:
        batch = images.batch(step.index, budget.batch, job.seed)
        if budget.turned and budget.turned_phase[0] <= step.progress < budget.turned_phase[1]:
            batch = batch.turned()
        return losses(batch, step) if losses else model.losses(batch, step.generator, step.progress)

    # The held-out drawings are the test, so validation is few-shot, on validation classes if any.
    def validate() -> float:
        episodes = validation_episodes(benchmark, validation_shape, job.validation.episodes)
        return float(np.mean([nearest_mean(model.class_embedder(), store, e) for e in episodes]))

    optimiser = MuonAdamW(model, rates, dtype := job.hardware.training_dtype())
    check = validate if benchmark.classes("val") else None
    with products_in(dtype):
        curve = train(model, step_losses, optimiser, budget.steps, job, check, extra_state)
    model.round_as_stored()
    return curve


@true_float32()
def nearest_mean(embedder: Embedder, store: ImageStore, episodes: Draw) -> float:
    tasks = episodes.load(store)
    features, norms = embedder.adapt(tasks.support.images)
    means = class_means(features, tasks.support.labels, tasks.support.ways)
    return accuracy(cosines(embedder(tasks.queries, norms), means), tasks.query_labels).item()


@torch.no_grad()
def evaluate_held_out(
    model: PretrainingModel,
    benchmark: Benchmark,
    store: ImageStore,
    classify: Callable[[Tensor], Tensor] | None = None,
) -> dict[str, Any]:
    """Accuracy on the held-out drawings of the training classes, in every domain.

    A drawing recurs in each domain, so intervals treat a class, not an image, as the sample.
    """
    benchmark = benchmark.with_training_classes(1, 1)
    domains = benchmark.domains("train", "test")
    images = LabelledImages(benchmark, store, domains, held_out=True)
    correct, total = np.zeros((2, len(domains), model.spec.classes), int)
    for part in images.in_order():
        batch = images[part]
        cells = batch.domains.cpu().numpy(), batch.classes.cpu().numpy()
        guesses = (classify or model.classify)(batch.images).argmax(1)
        np.add.at(correct, cells, (guesses == batch.classes).cpu().numpy())
        np.add.at(total, cells, 1)

    def by_class(chosen: Sequence[int]) -> dict[str, float]:
        right, out_of = correct[chosen].sum(0), total[chosen].sum(0)
        return estimate([right[out_of > 0] / out_of[out_of > 0]])

    names, splits = benchmark.domain_names, benchmark.index.domains
    groups = {
        f"{s}_domains": [domains.index(d) for d in benchmark.domains(s)]
        for s in ("train", "test")
        if benchmark.domains(s)
    }
    return {
        **{group: by_class(chosen) for group, chosen in groups.items()},
        "per_domain": [
            {"domain": names[d], "split": splits[names[d]], **by_class([i])}
            for i, d in enumerate(domains)
        ],
        "classes": {
            group: {
                "correct": correct[chosen].sum(0).tolist(),
                "out_of": total[chosen].sum(0).tolist(),
            }
            for group, chosen in groups.items()
        },
    }
