"""Planning, training and scoring a pre-training run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from torch import Tensor

from shiftshot.common.config import parse
from shiftshot.data.batches import Batch
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import as_json
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec
from shiftshot.studies import training
from shiftshot.studies.scoring import Result, ScoringPlan, score_seeds, scoring_settings
from shiftshot.studies.thesis.entries import PretrainingRun, Shares
from shiftshot.studies.training import Record, TrainingPlan
from shiftshot.training.loop import Curve, Step, seeded
from shiftshot.training.supervised import BatchBudget, evaluate_held_out, pretrain

Model = TypeVar("Model", bound=PretrainingModel)


class PretrainingPlan(TrainingPlan):
    settings: dict[str, Any]
    trunk: Trunk
    budget: BatchBudget


class HeldOutPlan(ScoringPlan):
    data: str = "benchmark"


def plan_pretraining(
    params: ParamReader,
    kind: type[PretrainingModel],
    run: PretrainingRun,
    total_images: int | None = None,
) -> PretrainingPlan:
    key, trunk = f"pretraining.{kind.__name__.lower()}", params.profile("trunk", Trunk)
    settings = parse(kind.Settings, params.param(key, dict) | run.settings, key)
    whole = params.profile("pretrain", BatchBudget)
    images = params.profile("shares", Shares, {}).of(run.budget, total_images or whole.total_images)
    return PretrainingPlan(
        **training.common_settings(params, run.seeds),
        imports=training.trunk_imports(trunk),
        domains=run.domains,
        settings=as_json(settings),
        trunk=trunk,
        budget=whole.model_copy(update={"total_images": images}),
    )


def pretrained_imports(params: ParamReader) -> tuple[str, ...]:
    """What opening a pre-trained model imports by name."""
    return training.trunk_imports(params.profile("trunk", Trunk))


def held_out_settings(params: ParamReader) -> dict[str, Any]:
    return scoring_settings(params) | {"imports": pretrained_imports(params)}


class Pretraining(Generic[Model]):
    """The model of one plan and seed, with its data, ready to `fit`."""

    def __init__(self, stage: Stage, plan: PretrainingPlan, kind: type[Model], seed: int) -> None:
        self.stage, self.plan, self.seed = stage, plan, seed
        self.benchmark, self.store = training.open_data(stage, plan.hardware, plan.data)
        self.domains = plan.training_domains(self.benchmark)
        _, channels, size, _ = self.benchmark.images.shape
        spec = PretrainingSpec(
            settings=plan.settings,
            trunk=plan.trunk,
            channels=channels,
            size=size,
            classes=len(self.benchmark.classes("train")),
            domains=len(self.domains),
            turned=plan.budget.turned,
        )
        with seeded(seed, "weights"):
            self.model = kind(spec).to(self.store.device)

    def fit(
        self,
        name: str,
        file: Path,
        losses: Callable[[Batch, Step], dict[str, Tensor]] | None = None,
        extra_state: Mapping[str, Any] | None = None,
    ) -> tuple[Record, Curve]:
        """Train the model, and save it as `file`."""
        plan = self.plan
        curve = pretrain(
            self.model,
            self.benchmark,
            self.store,
            self.domains,
            plan.budget,
            plan.rates,
            plan.validation.shape_for(self.benchmark),
            plan.job(self.stage, name, self.seed),
            losses,
            extra_state,
        )
        self.model.save(file)
        record = {"training_images": plan.budget.total_images, "final_training": curve[-1]}
        return plan.provenance(self.benchmark, self.seed) | record, curve


def fit_model(stage: Stage, plan: PretrainingPlan, name: str, kind: type[PretrainingModel]) -> None:
    training.train_seeds(
        name, plan.seeds, lambda seed, file: Pretraining(stage, plan, kind, seed).fit(name, file)
    )


def score_held_out(
    stage: Stage, plan: HeldOutPlan, name: str, kind: type[PretrainingModel]
) -> Result:
    benchmark, store = training.open_data(stage, plan.hardware, plan.data)
    return score_seeds(
        stage,
        plan,
        name,
        lambda file: evaluate_held_out(kind.load(file).to(store.device), benchmark, store),
    )
