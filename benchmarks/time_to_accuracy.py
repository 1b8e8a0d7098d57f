"""Core-seconds of training until 0.80 on training domains: Baseline LEO beside easyfsl.

Each has its usual recipe: the `cpu` profile's for LEO; for easyfsl, Conv-4-64 and Adam on 20-way,
15-query tasks. Both are checked on the same validation episodes, and checking is not timed.
Run it in a study after `dvc repro data`.
"""

import argparse
import json
import time
from collections.abc import Callable
from itertools import count
from statistics import fmean

import torch
from rivals import THESIS_TASK, Easyfsl, leo, machine, training_source
from torch import Tensor

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, TaskShape, validation_episodes
from shiftshot.nn.embedder import Trunk
from shiftshot.nn.layers import accuracy
from shiftshot.pipeline.stage import read_params
from shiftshot.training.hardware import Hardware
from shiftshot.training.loop import Step, prepare, seeded, take_step
from shiftshot.training.meta import MetaBudget, task_losses
from shiftshot.training.optimiser import MuonAdamW, Rates

TARGET = 0.80
Logits = Callable[[Tensor, Tensor, Tensor], Tensor]


def race(
    model: torch.nn.Module,
    step: Callable[[int], object],
    logits: Logits,
    benchmark: Benchmark,
    cap: float,
    every: float,
) -> dict[str, object]:
    draws = validation_episodes(benchmark, TaskShape(way=20, shot=1, queries=5), 4)
    episodes = [draw.load(ImageStore(benchmark)) for draw in draws]
    spent, best, steps = 0.0, 0.0, count()
    while spent < cap and best < TARGET:
        model.train()
        started = time.process_time()
        while time.process_time() - started < every:
            step(next(steps))
        spent += time.process_time() - started
        model.eval()
        with torch.no_grad():
            tasks = (
                task
                for e in episodes
                for task in zip(
                    e.support.images, e.support.labels, e.queries, e.query_labels, strict=True
                )
            )
            best = max(
                best, fmean(accuracy(logits(*task), answers).item() for *task, answers in tasks)
            )
    return {
        "reached": best >= TARGET,
        "core_seconds": round(spent),
        "best_accuracy": round(best, 3),
    }


def main(cap: float) -> dict[str, object]:
    hardware, params = Hardware(device="cpu"), read_params()
    hardware.claim()  # One thread, and the tuned allocator, for both.
    benchmark, profile = Benchmark.open("data/benchmark"), params["profiles"]["cpu"]
    budget, device = MetaBudget(**profile["meta"]), hardware.torch_device()
    with seeded(0):
        ours = leo(Trunk(**profile["trunk"]))
        theirs = Easyfsl(training_source(benchmark, THESIS_TASK, 1, device))

    prepare(ours, hardware)
    source = training_source(benchmark, budget, budget.tasks, device)
    losses = task_losses(ours, source.sampler, source.store, budget.tasks)
    optimiser = MuonAdamW(ours, Rates(**params["optimiser"]), hardware.training_dtype())
    steps = budget.total_images / ours.images_per_step(budget, budget.tasks)

    def step(index: int) -> None:
        take_step(
            ours, losses, optimiser, Step(index, min(1, (index + 0.5) / steps), source.generator)
        )

    return {
        "shiftshot": race(
            ours, step, lambda s, y, q: ours.predict(ours.adapt(s, y), q), benchmark, cap, 10
        ),
        "easyfsl": race(theirs.model, lambda _: theirs.step(), theirs.logits, benchmark, cap, 60),
        "machine": machine(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=180, help="core-seconds for each")
    print(json.dumps(main(parser.parse_args().cap), indent=2))
