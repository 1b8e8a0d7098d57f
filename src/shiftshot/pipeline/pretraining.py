"""The steps of a pre-training stage."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from torch import Tensor

from shiftshot.common.config import Config
from shiftshot.data.batches import Batch
from shiftshot.data.episodes import TaskShape
from shiftshot.nn.embedder import Trunk
from shiftshot.pipeline import jobs
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec
from shiftshot.training.loop import Curve, Step, seeded
from shiftshot.training.optimiser import Rates
from shiftshot.training.supervised import BatchBudget, evaluate_held_out, pretrain

Model = TypeVar("Model", bound=PretrainingModel)


class PretrainingRun(Config):
    domains: jobs.Domains


class Pretraining(Generic[Model]):
    """Builds a model for the chosen domains; `train` and then `write` it."""

    def __init__(
        self,
        stage: Stage,
        name: str,
        kind: type[Model],
        settings: dict[str, Any],
        domains: jobs.Domains = "train",
        benchmark: str = "benchmark",
    ) -> None:
        self.stage, self.name, self.seed = stage, name, stage.param("seed", int)
        self.benchmark, self.store = jobs.open_benchmark(stage, benchmark)
        self.domains = jobs.choose_domains(self.benchmark, domains)
        self.oracle = domains == "all"
        self.budget = stage.profile("pretrain", BatchBudget)
        self.rates = stage.param("optimiser", Rates)
        self.curve: Curve = []
        _, channels, size, _ = self.benchmark.images.shape
        spec = PretrainingSpec(
            settings=settings,
            trunk=stage.profile("trunk", Trunk),
            channels=channels,
            size=size,
            classes=len(self.benchmark.classes("train")),
            domains=len(self.domains),
        )
        with seeded(self.seed, "weights"):
            self.model = kind(spec).to(self.store.device)

    def train(
        self,
        losses: Callable[[Batch, Step], dict[str, Tensor]] | None = None,
        extra_state: Mapping[str, Any] | None = None,
    ) -> None:
        way, shot, queries = (
            self.stage.profile(f"evaluation.{k}", int) for k in TaskShape.model_fields
        )
        self.curve = pretrain(
            self.model,
            self.benchmark,
            self.store,
            self.domains,
            self.budget,
            self.rates,
            TaskShape(way=way, shot=shot, queries=queries),
            jobs.make_job(self.stage, self.name, self.seed),
            losses,
            extra_state,
        )

    def write(self, *, classifies: bool = True, **more: Any) -> None:
        result = {
            **jobs.provenance(self.stage, self.benchmark, self.seed, self.domains),
            "training_images": self.budget.total_images,
            "final_training": self.curve[-1],
            **more,
            **(evaluate_held_out(self.model, self.benchmark, self.store) if classifies else {}),
        }
        self.model.save(f"models/{self.name}.safetensors")
        jobs.write_run(self.name, result, self.curve)
