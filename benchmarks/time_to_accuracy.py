"""Core-seconds of training until 0.85 on validation classes, in training domains.

A schedule that ends at the target gets there much sooner than a long one passes it. So each recipe
is trained anew with longer or shorter schedules, and the shortest that reaches the target counts.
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
from shiftshot.nn.precision import products_in
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import read_params
from shiftshot.training.loop import Step, prepare, seeded, take_step
from shiftshot.training.meta import MetaBudget, task_losses
from shiftshot.training.optimiser import MuonAdamW, Rates

TARGET = 0.85
GROWTH = 1.15
CPU = Hardware(device="cpu")
FORTY_WAYS: dict[str, Any] = {  # One way only, with the depth at low resolution.
    "trunk": {"widths": [16, 48, 96, 128], "residual_after": [1, 2], "tail": "flat"},
    "meta": {"way": 40, "shot": 1, "queries": 1, "tasks": 4, "total_images": 1, "turned": True},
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
        draws = validation_episodes(benchmark, TaskShape(way=20, shot=1, queries=10), 10)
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
    losses = task_losses(model, sampler, ImageStore(benchmark), budget.tasks, budget.both_ways)
    rates = Rates(filter_rate=budget.filter_factor * Rates().filter_rate)
    optimiser = MuonAdamW(model, rates, CPU.training_dtype())

    def step(progress: float) -> None:
        with products_in(CPU.training_dtype()):
            take_step(model, losses, optimiser, Step(0, progress, generator))

    return Learner(
        model,
        budget.tasks * budget.images,
        step,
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=300, help="core-seconds for one try")
    parser.add_argument("--images", type=int, default=120_000, help="in the first try")
    parser.add_argument("recipes", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    CPU.claim()  # One thread, and the tuned allocator, for all.
    data = Benchmark.open("data/benchmark")
    recipes = {
        "cpu_profile": partial(baseline_leo, read_params()["profiles"]["cpu"], data),
        "forty_ways": partial(baseline_leo, FORTY_WAYS, data),
        "easyfsl": partial(easyfsl, data),
    }
    print(machine())
    for name, recipe in recipes.items():
        if name not in (arguments.recipes or recipes):
            continue
        print(name, json.dumps(sized(recipe, data, arguments.images, arguments.cap)), flush=True)
