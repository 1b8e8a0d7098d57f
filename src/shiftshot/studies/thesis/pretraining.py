"""Planning, training and scoring a pre-training run."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from shiftshot.common.config import parse
from shiftshot.common.plugins import Plugins
from shiftshot.data.batches import Batch
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import MissingRunError, as_json
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec
from shiftshot.studies import training
from shiftshot.studies.scoring import ScoringPlan, scoring_settings
from shiftshot.studies.thesis.entries import DivaRun, PretrainingRun, Shares
from shiftshot.studies.thesis.repeats import original, seeds_of
from shiftshot.studies.training import Record, TrainingPlan
from shiftshot.training.loop import Curve, Step, seeded
from shiftshot.training.supervised import BatchBudget, pretrain

MODELS = Plugins("model", "shiftshot.pretraining", PretrainingModel)
# The model of each group under `runs`, and of the runs that are one entry each.
GROUPS = {"classifier": "classifier", "diva": "diva", "conv": "diva"}
SINGLE = {"vae": "vae", "diva_conv": "diva", "colour_diva": "diva"}


class PretrainingPlan(TrainingPlan):
    model: str  # A file in pretraining/.
    settings: dict[str, Any]
    trunk: Trunk
    budget: BatchBudget


class HeldOutPlan(ScoringPlan):
    model: str
    data: str


def plan_named(params: ParamReader, name: str) -> PretrainingPlan:
    """The plan of any pre-training run, or of its repeats."""
    key = original(name)
    group = next((g for g in GROUPS if key in params.param(f"runs.{g}", dict, {})), "")
    if not (model := SINGLE.get(key) or GROUPS.get(group)):
        raise MissingRunError(f"runs: this stage needs a run named {key}")
    run = params.param(f"runs.{key}" if key in SINGLE else f"runs.{group}.{key}", DivaRun, {})
    paper = params.param("pretraining.original_diva", dict) if run.original else {}
    shape = {"convolutional": True} if key == "diva_conv" or group == "conv" else {}
    run = run.model_copy(update={"settings": paper | run.settings | shape})
    images = params.profile("colour.total_images", int) if key == "colour_diva" else None
    plan = plan_run_of(params, model, run, images)
    if key == "colour_diva":
        upright = plan.budget.model_copy(update={"turned": False})  # A mirrored horse is a horse.
        plan = plan.model_copy(update={"data": "colour", "budget": upright})
    return plan.model_copy(update={"seeds": seeds_of(params, name, run.seeds)})


def plan_run_of(
    params: ParamReader, model: str, run: PretrainingRun, total_images: int | None = None
) -> PretrainingPlan:
    kind, key, trunk = MODELS.find(model), f"pretraining.{model}", params.profile("trunk", Trunk)
    settings = parse(kind.Settings, params.param(key, dict) | run.settings, key)
    whole = params.profile("pretrain", BatchBudget)
    images = params.profile("shares", Shares, {}).of(run.budget, total_images or whole.total_images)
    return PretrainingPlan(
        **training.common_settings(params, training.read_seeds(params, run.seeds)),
        imports=(kind.__module__, *training.trunk_imports(trunk)),
        domains=run.domains,
        model=model,
        settings=as_json(settings),
        trunk=trunk,
        budget=whole.model_copy(update={"total_images": images}),
    )


def held_out_settings(params: ParamReader, trained: PretrainingPlan) -> dict[str, Any]:
    """The fields of a HeldOutPlan."""
    return scoring_settings(params) | trained.model_dump(include={"imports", "model", "data"})


def pretrained_imports(params: ParamReader) -> tuple[str, ...]:
    """What opening a pre-trained model imports by name."""
    return training.trunk_imports(params.profile("trunk", Trunk))


class Pretraining:
    """The model of one plan and seed, with its data, ready to `fit`."""

    def __init__(self, stage: Stage, plan: PretrainingPlan, seed: int) -> None:
        self.stage, self.plan, self.seed = stage, plan, seed
        self.benchmark, self.store = training.open_data(stage, plan.hardware, plan.data)
        self.domains = plan.training_domains(self.benchmark)
        shape = plan.spec_for(self.benchmark) | {"turned": plan.budget.turned}
        spec = PretrainingSpec(settings=plan.settings, trunk=plan.trunk, **shape)
        with seeded(seed, "weights"):
            self.model = MODELS.find(plan.model)(spec).to(self.store.device)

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


def early_file(model: Path, run: str) -> Path:
    """Where the early checkpoint of one of a run's models is."""
    return training.records_file(run).with_name(f"early_{model.name}")


def fit_run(stage: Stage, plan: PretrainingPlan, name: str) -> None:
    def train(seed: int, file: Path) -> tuple[Record, Curve]:
        run = Pretraining(stage, plan, seed)
        if "early_share" not in plan.settings:
            return run.fit(name, file)
        early = copy.deepcopy(run.model)  # Section 5.3.3 also starts from an early checkpoint.
        early_step = int(plan.settings["early_share"] * plan.budget.steps)

        def losses(batch: Batch, step: Step) -> dict[str, Tensor]:
            if step.index <= early_step:
                early.load_state_dict(run.model.state_dict())
            return run.model.losses(batch, step.generator, step.progress)

        trained = run.fit(name, file, losses, {"early": early})
        early.save(early_file(file, name))
        return trained

    training.train_seeds(name, plan.seeds, train)
    training.write_run_receipt(name)
