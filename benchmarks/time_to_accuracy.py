"""Core-seconds of training until 0.80 on validation classes, in training domains.

A schedule that ends at the target gets there much sooner than a long one passes it. So each recipe
is trained anew with longer or shorter schedules, and the shortest that reaches the target counts.
`first_release_unsized` is instead the time at which that recipe's whole schedule passes it.
Validation is not timed. Run this in a study, after `dvc repro data`.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import torch
from rivals import THESIS_TASK, Easyfsl, leo, machine, training_source
from torch import Tensor

from shiftshot.common.hardware import Hardware
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, Sampler, TaskShape, validation_episodes
from shiftshot.nn.layers import accuracy
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import read_params
from shiftshot.training.loop import Step, prepare, seeded, take_step
from shiftshot.training.meta import MetaBudget, task_losses
from shiftshot.training.optimiser import MuonAdamW, Rates

TARGET = 0.80
GROWTH = 1.3
CPU = Hardware(device="cpu")
FIRST_RELEASE: dict[str, Any] = {
    "trunk": {"widths": [16, 32, 64, 128], "residual_after": [2]},
    "meta": {"way": 30, "shot": 1, "queries": 1, "tasks": 4, "total_images": 600_000},
}
Result = dict[str, object]


@dataclass(frozen=True)
class Learner:
    model: torch.nn.Module
    images_per_step: int
    step: Callable[[float], object]  # From the share of the schedule that is done.
    logits: Callable[[Tensor, Tensor, Tensor], Tensor]

    def train(self, steps: range, out_of: int) -> float:
        self.model.train()
        started = time.process_time()
        for index in steps:
            self.step((index + 0.5) / out_of)
        return time.process_time() - started

    @torch.no_grad()
    def validate(self, benchmark: Benchmark) -> float:
        self.model.eval()
        draws = validation_episodes(benchmark, TaskShape(way=20, shot=1, queries=5), 4)
        return fmean(
            accuracy(self.logits(*task), answers).item()
            for e in (draw.load(ImageStore(benchmark)) for draw in draws)
            for *task, answers in zip(
                e.support.images, e.support.labels, e.queries, e.query_labels, strict=True
            )
        )


def baseline_leo(profile: dict[str, Any], benchmark: Benchmark) -> Learner:
    budget, generator = MetaBudget(**profile["meta"]), torch.Generator().manual_seed(0)
    with seeded(0):
        model = leo(Trunk(**profile["trunk"]))
    prepare(model, CPU)
    split = benchmark.classes("train"), benchmark.domains("train")
    sampler = Sampler(benchmark, *split, budget, turned=budget.turned)
    losses = task_losses(model, sampler, ImageStore(benchmark), budget.tasks)
    optimiser = MuonAdamW(model, Rates(), CPU.training_dtype())
    return Learner(
        model,
        budget.tasks * budget.images,
        lambda progress: take_step(model, losses, optimiser, Step(0, progress, generator)),
        lambda support, labels, queries: model.predict(model.adapt(support, labels), queries),
    )


def easyfsl(benchmark: Benchmark) -> Learner:
    """Its usual recipe, with Adam's rate on the same falling schedule."""
    with seeded(0):
        rival = Easyfsl(training_source(benchmark, THESIS_TASK, 1, CPU.torch_device()))

    def step(progress: float) -> None:
        rival.optimiser.param_groups[0]["lr"] = 3e-3 * Rates().factor(progress)
        rival.step()

    return Learner(rival.model, THESIS_TASK.images, step, rival.logits)


def sized(make: Callable[[], Learner], benchmark: Benchmark, images: float, cap: float) -> Result:
    """Grow or shrink the schedule until the target lies between two tries, or one passes `cap`."""
    tries: list[dict[str, float]] = []
    while len({entry["accuracy"] >= TARGET for entry in tries}) < 2:
        learner = make()
        steps = max(1, round(images / learner.images_per_step))
        seconds, reached = learner.train(range(steps), steps), learner.validate(benchmark)
        tries.append(
            {"images": round(images), "core_seconds": round(seconds), "accuracy": round(reached, 3)}
        )
        if reached < TARGET and seconds * GROWTH > cap:
            break
        images *= GROWTH if reached < TARGET else 1 / GROWTH
    times = [entry["core_seconds"] for entry in tries if entry["accuracy"] >= TARGET]
    return {"core_seconds": min(times, default=None), "tries": tries}


def unsized(benchmark: Benchmark) -> Result:
    learner, seconds = baseline_leo(FIRST_RELEASE, benchmark), 0.0
    steps = FIRST_RELEASE["meta"]["total_images"] // learner.images_per_step
    for first in range(0, steps, 125):
        seconds += learner.train(range(first, first + 125), steps)
        if learner.validate(benchmark) >= TARGET:
            return {
                "core_seconds": round(seconds),
                "images": (first + 125) * learner.images_per_step,
            }
    return {"core_seconds": None}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=300, help="core-seconds for one try")
    parser.add_argument("--images", type=int, default=120_000, help="in the first try")
    arguments = parser.parse_args()
    CPU.claim()  # One thread, and the tuned allocator, for all.
    data = Benchmark.open("data/benchmark")
    recipes = {
        "cpu_profile": partial(baseline_leo, read_params()["profiles"]["cpu"], data),
        "first_release": partial(baseline_leo, FIRST_RELEASE, data),
        "easyfsl": partial(easyfsl, data),
    }
    print(machine())
    for name, recipe in recipes.items():
        print(name, json.dumps(sized(recipe, data, arguments.images, arguments.cap)), flush=True)
    print("first_release_unsized", json.dumps(unsized(data)))
