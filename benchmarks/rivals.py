"""The same work for shiftshot and for easyfsl, each through its own training code."""

from collections.abc import Callable
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from shiftshot.common.hardware import Hardware
from shiftshot.common.processor import processor_name
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.episodes import ImageStore, Sampler, TaskShape, TaskSource
from shiftshot.methods.base import FewShotModel, Spec, build
from shiftshot.nn.precision import products_in
from shiftshot.nn.trunk import Trunk
from shiftshot.training.loop import Step, prepare, take_step
from shiftshot.training.meta import task_losses
from shiftshot.training.optimiser import MuonAdamW, Rates

THESIS_TASK = TaskShape(way=20, shot=1, queries=15)
# With moments taken before pooling, this computes what the usual conv-norm-ReLU-pool blocks do.
# It ends in the thesis's flat tail, which gives LEO's head nine times the features.
CONV4 = Trunk(widths=(64, 64, 64, 64), moments="before_pooling", tail="flat")


def random_benchmark(classes: int = 100, domains: int = 10) -> Benchmark:
    """Noise in place of drawings: a step's time does not depend on the pixels."""
    index = Index(
        source=Source(name="noise", split="none", synthetic=True, digest=""),
        domains={f"domain{d}": "train" for d in range(domains)},
        classes={f"class{c}": "train" for c in range(classes)},
        counts=[[20] * classes] * domains,
    )
    shape = (domains * classes * 20, 1, 28, 28)
    return Benchmark(index, np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def training_source(
    benchmark: Benchmark, shape: TaskShape, tasks: int, device: torch.device
) -> TaskSource:
    sampler = Sampler(
        benchmark, benchmark.classes("train"), benchmark.domains("train"), shape, device
    )
    return TaskSource(
        sampler, ImageStore(benchmark, device), tasks, torch.Generator(device).manual_seed(0)
    )


def shiftshot_step(
    model: FewShotModel[object], source: TaskSource, hardware: Hardware
) -> Callable[[], object]:
    """One step of the real loop: sampling, both passes and the optimiser."""
    prepare(model.to(source.store.device), hardware)
    losses = task_losses(model, source.sampler, source.store, source.tasks)
    optimiser, steps = MuonAdamW(model, Rates(), hardware.training_dtype()), count()

    @products_in(hardware.training_dtype())
    def step() -> object:
        return take_step(model, losses, optimiser, Step(next(steps), 0.5, source.generator))

    return step


def leo(trunk: Trunk = CONV4) -> FewShotModel[object]:
    return build(Spec(method="leo", trunk=trunk))


class Easyfsl:
    """Prototypical Networks on the stock Conv-4-64 with Adam, fed by shiftshot's sampler."""

    def __init__(self, source: TaskSource) -> None:
        from easyfsl.methods import PrototypicalNetworks

        blocks = [
            layer
            for inputs in (1, 64, 64, 64)
            for layer in (
                nn.Conv2d(inputs, 64, 3, padding=1),
                nn.BatchNorm2d(64),
                nn.ReLU(),
                nn.MaxPool2d(2),
            )
        ]
        self.source = source
        self.model = PrototypicalNetworks(nn.Sequential(*blocks, nn.Flatten())).to(
            source.store.device
        )
        self.optimiser = torch.optim.Adam(self.model.parameters(), 1e-3)

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        self.model.process_support_set(support, labels)
        return self.model(queries)

    def step(self) -> None:
        tasks = self.source.class_tasks()
        self.optimiser.zero_grad()
        parts = tasks.support.images, tasks.support.labels, tasks.queries, tasks.query_labels
        for *task, answers in zip(*parts, strict=True):
            nn.functional.cross_entropy(self.logits(*task), answers).backward()
        self.optimiser.step()


def machine() -> str:
    return f"{processor_name()}, torch {torch.__version__}"
