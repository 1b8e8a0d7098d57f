"""Pre-train a Classifier, and keep an early checkpoint of it too (sections 5.2.3 and 5.3.3)."""

import copy
from pathlib import Path

from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.data.batches import Batch
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.classifier import Classifier
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.studies.thesis.entries import PretrainingRun
from shiftshot.studies.thesis.pretraining import HeldOutPlan, Pretraining, PretrainingPlan
from shiftshot.studies.training import Record, train_seeds
from shiftshot.training.loop import Curve, Step


def plan_fit(params: ParamReader, name: str) -> PretrainingPlan:
    run = params.param(f"runs.classifier.{name}", PretrainingRun)
    return pretraining.plan_pretraining(params, Classifier, run)


def fit(stage: Stage, plan: PretrainingPlan, name: str) -> None:
    def train(seed: int, file: Path) -> tuple[Record, Curve]:
        run = Pretraining(stage, plan, Classifier, seed)
        model, early = run.model, copy.deepcopy(run.model.embedder)
        early_step = int(model.settings.early_share * plan.budget.steps)

        def losses(batch: Batch, step: Step) -> dict[str, Tensor]:
            if step.index == early_step:
                early.load_state_dict(model.embedder.state_dict())
            return model.losses(batch, step.generator, step.progress)

        record, curve = run.fit(name, file, losses, {"early": early})
        if seed == plan.seeds[0]:
            Embedding.of(model.embedder, plan.trunk, oracle=record["oracle"]).write(name)
            Embedding.of(early, plan.trunk, oracle=record["oracle"]).write(f"{name}_early")
        return record, curve

    train_seeds(name, plan.seeds, train)


def plan_score(params: ParamReader, name: str) -> HeldOutPlan:
    return HeldOutPlan(**pretraining.held_out_settings(params))


def score(stage: Stage, plan: HeldOutPlan, name: str) -> None:
    result = pretraining.score_held_out(stage, plan, name, Classifier)
    write_json(f"metrics/runs/{name}.json", result)
