"""What all stages that train have in common: their settings, their jobs and their outputs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt

from shiftshot.common.config import parse
from shiftshot.common.files import write_json, write_text
from shiftshot.common.hardware import Hardware
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, TaskShape
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.receipts import write_receipt
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.training.loop import Curve, Job, Validation
from shiftshot.training.optimiser import Rates

Domains = Literal["train", "first", "all"]  # `all` makes an oracle.
Record = dict[str, Any]  # How one model was trained. Its result repeats this.


class ValidationTasks(Validation):
    """Validation's own task shape, so that a new evaluation retrains nothing."""

    way: int = Field(default=20, ge=2)
    shot: PositiveInt = 1
    queries: PositiveInt = 15

    def shape_for(self, benchmark: Benchmark) -> TaskShape:
        """The shape, with fewer ways or queries if the validation classes cannot fill it."""
        counts = benchmark.counts[np.ix_(benchmark.domains("train"), benchmark.classes("val"))]
        if not counts.any():
            return TaskShape(way=self.way, shot=self.shot, queries=self.queries)
        way, spare = np.count_nonzero(counts, 1).min(), counts[counts > 0].min() - self.shot
        return TaskShape(
            way=max(2, min(self.way, way)), shot=self.shot, queries=max(1, min(self.queries, spare))
        )


class TrainingPlan(Plan):
    seeds: tuple[int, ...]
    hardware: Hardware
    validation: ValidationTasks
    rates: Rates
    domains: Domains = "train"
    data: str = "benchmark"  # A folder of data/.

    def job(self, stage: Stage, run: str, seed: int) -> Job:
        """Call this after declaring the stage's inputs, which key its checkpoint."""
        return Job(run, seed, self.hardware, self.validation, stage.checkpoint(f"{run}-{seed}"))

    def training_domains(self, benchmark: Benchmark) -> list[int]:
        if self.domains == "all":
            return benchmark.domains("train", "test")
        return benchmark.domains("train")[: 1 if self.domains == "first" else None]

    def spec_for(self, benchmark: Benchmark) -> dict[str, Any]:
        """The fields of a model's spec that its data decides."""
        _, channels, size, _ = benchmark.images.shape
        classes, domains = len(benchmark.classes("train")), len(self.training_domains(benchmark))
        return {"channels": channels, "size": size, "classes": classes, "domains": domains}

    def provenance(self, benchmark: Benchmark, seed: int) -> Record:
        return {
            "seed": seed,
            "data": benchmark.index.source.model_dump(),
            "device": self.hardware.torch_device().type,
            "precision": str(self.hardware.training_dtype()).removeprefix("torch."),
            "oracle": self.domains == "all",
            "trained_on": " ".join(
                benchmark.domain_names[d] for d in self.training_domains(benchmark)
            ),
        }


def read_hardware(params: ParamReader) -> Hardware:
    return parse(Hardware, {key: params.param(key, object) for key in Hardware.model_fields})


def read_seeds(params: ParamReader, count: int) -> tuple[int, ...]:
    first = params.param("seed", int)
    return tuple(range(first, first + count))


def common_settings(params: ParamReader, seeds: tuple[int, ...]) -> dict[str, Any]:
    """The fields of a TrainingPlan that every run takes from the same keys."""
    return {
        "seeds": seeds,
        "hardware": read_hardware(params),
        "validation": params.profile("validation", ValidationTasks),
        "rates": params.param("optimiser", Rates),
    }


def trunk_imports(trunk: Trunk) -> tuple[str, ...]:
    return (trunk.module,) if trunk.module else ()


def open_data(stage: Stage, hardware: Hardware, name: str) -> tuple[Benchmark, ImageStore]:
    hardware.claim()
    benchmark = Benchmark.open(stage.input(f"data/{name}"))
    return benchmark, ImageStore(benchmark, hardware.torch_device())


def open_benchmark(stage: Stage, name: str = "benchmark") -> Benchmark:
    """For a stage that only looks at a trained model, on one thread of the CPU."""
    torch.set_num_threads(1)
    return Benchmark.open(stage.input(f"data/{name}"))


def model_file(run: str, repeat: int = 0) -> Path:
    """The model of a run's first seed, or of a further one."""
    if repeat:
        return Path("models", "runs", run, f"repeat_{repeat}.safetensors")
    return Path("models", f"{run}.safetensors")


def records_file(run: str) -> Path:
    return Path("models", "runs", run, "training.json")


def train_seeds(
    run: str, seeds: Sequence[int], train: Callable[[int, Path], tuple[Record, Curve]]
) -> None:
    """Call `train(seed, model file)` for each seed. Keep all records, and the first curve."""
    trained = [train(seed, model_file(run, repeat)) for repeat, seed in enumerate(seeds)]
    write_json(records_file(run), [record for record, _ in trained])
    write_curve(run, trained[0][1])


def write_curve(run: str, curve: Curve) -> None:
    columns = list(curve[-1])
    rows = [[f"{row[name]:.6g}" if name in row else "" for name in columns] for row in curve]
    lines = (",".join(row) + "\n" for row in [columns, *rows])
    write_text(Path("plots", "curves", f"{run}.csv"), "".join(lines))


def write_run_receipt(run: str) -> None:
    write_receipt(f"runs/{run}", model_file(run), records_file(run).parent)
