"""What every stage that trains has in common: its hardware, its job, and its outputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from shiftshot.common.config import parse
from shiftshot.common.files import write_json, write_text
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pipeline.stage import Stage
from shiftshot.training.hardware import Hardware
from shiftshot.training.loop import Curve, Job, Validation

Domains = Literal["train", "first", "all"]  # `all` makes an oracle.


def claim_hardware(stage: Stage) -> Hardware:
    hardware = parse(Hardware, {key: stage.param(key, object) for key in Hardware.model_fields})
    hardware.claim()
    return hardware


def open_benchmark(stage: Stage, name: str = "benchmark") -> tuple[Benchmark, ImageStore]:
    benchmark = Benchmark.open(stage.input(f"data/{name}"))
    return benchmark, ImageStore(benchmark, claim_hardware(stage).torch_device())


def make_job(stage: Stage, run: str, seed: int) -> Job:
    """Call this after reading all that the training depends on, which keys its checkpoint."""
    hardware, validation = claim_hardware(stage), stage.profile("validation", Validation)
    return Job(run, seed, hardware, validation, stage.checkpoint(run))


def choose_domains(benchmark: Benchmark, domains: Domains) -> list[int]:
    if domains == "all":
        return benchmark.domains("train", "test")
    return benchmark.domains("train")[: 1 if domains == "first" else None]


def provenance(
    stage: Stage, benchmark: Benchmark, seed: int, domains: Sequence[int]
) -> dict[str, Any]:
    hardware = claim_hardware(stage)
    return {
        "profile": stage.param("profile", str),
        "seed": seed,
        "data": benchmark.index.source.model_dump(),
        "device": hardware.torch_device().type,
        "precision": str(hardware.training_dtype()).removeprefix("torch."),
        "oracle": not set(domains).isdisjoint(benchmark.domains("test")),
        "trained_on": " ".join(benchmark.domain_names[d] for d in domains),
    }


def write_run(run: str, result: dict[str, Any], curve: Curve, folder: str = "") -> None:
    write_json(Path("metrics", folder or "runs", f"{run}.json"), result)
    columns = list(curve[-1])
    rows = [[f"{row[name]:.6g}" if name in row else "" for name in columns] for row in curve]
    lines = (",".join(row) + "\n" for row in [columns, *rows])
    write_text(Path("plots", "curves", folder, f"{run}.csv"), "".join(lines))
