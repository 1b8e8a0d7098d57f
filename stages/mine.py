"""Refine a DIVA against MINE's critics, and measure it with new ones (section 5.2.5)."""

from pathlib import Path

import torch

from shiftshot.common.config import parse
from shiftshot.common.seeds import derive_seed
from shiftshot.data.batches import LabelledImages
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva
from shiftshot.pretraining.mine import (
    MineBudget,
    MineSettings,
    Refinement,
    fresh_bounds,
    sample_latents,
)
from shiftshot.report.cells import Result
from shiftshot.studies.scoring import score_seeds
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.analysis.fidelity import decibels_by_fold, held_out_sample
from shiftshot.studies.thesis.entries import PretrainingRun, RefinementRun
from shiftshot.studies.thesis.pretraining import HeldOutPlan, Pretraining, PretrainingPlan
from shiftshot.studies.thesis.repeats import write_results
from shiftshot.studies.training import Record, model_file, open_data, train_seeds, write_run_receipt
from shiftshot.training.loop import Curve, seeded
from shiftshot.training.supervised import evaluate_held_out


class RefinementPlan(PretrainingPlan):
    refines: str
    mine: MineSettings


class BoundsPlan(HeldOutPlan):
    mine: MineSettings
    samples: int
    fresh_steps: int
    seed: int


def plan_fit(params: ParamReader, name: str) -> RefinementPlan:
    entry = params.param(f"runs.mine.{name}", RefinementRun)
    mine = parse(MineSettings, params.param("pretraining.mine", dict) | entry.settings)
    images = params.profile("mine", MineBudget).total_images
    base = pretraining.plan_run_of(params, "diva", PretrainingRun(seeds=entry.seeds), images)
    # DIVA's own settings come with the model that is refined.
    base = base.model_copy(update={"settings": {}, "rates": base.rates.scaled(mine.rate_factor)})
    return RefinementPlan(**dict(base), refines=entry.refines, mine=mine)


def fit(stage: Stage, plan: RefinementPlan, name: str) -> None:
    trained = Diva.load(stage.input(model_file(plan.refines)))
    plan = plan.model_copy(update={"settings": trained.spec.settings})

    def train(seed: int, file: Path) -> tuple[Record, Curve]:
        run = Pretraining(stage, plan, seed)
        assert isinstance(run.model, Diva)
        run.model.load_state_dict(trained.state_dict())
        with seeded(seed, "critics"):
            refinement = Refinement(run.model, plan.mine, run.store.device)
        return run.fit(
            name,
            file,
            lambda batch, step: refinement.losses(batch, step.generator),
            {"mine": refinement},
        )

    train_seeds(name, plan.seeds, train)
    write_run_receipt(name)


def plan_score(params: ParamReader, name: str) -> BoundsPlan:
    budget, trained = params.profile("mine", MineBudget), plan_fit(params, name)
    return BoundsPlan(
        **pretraining.held_out_settings(params, trained),
        mine=trained.mine,
        samples=budget.samples,
        fresh_steps=budget.fresh_steps,
        seed=params.param("seed", int),
    )


def score(stage: Stage, plan: BoundsPlan, name: str) -> None:
    benchmark, store = open_data(stage, plan.hardware, plan.data)
    images = LabelledImages(benchmark, store, benchmark.domains("train"), held_out=False)
    sampled = images.batch(0, plan.samples, plan.seed).images
    unseen = held_out_sample(benchmark, store, plan.samples // 5)

    def measure(file: Path) -> Result:
        model = Diva.load(file).to(store.device)
        generator = torch.Generator(store.device).manual_seed(derive_seed(plan.seed, "bounds"))
        latents, bounds = sample_latents(model, sampled, generator), {}
        for bound, label in (("sigmoid", "sigmoid_bounds"), ("none", "unbounded_bounds")):
            with seeded(plan.seed, "fresh critics"):
                judge = plan.mine.model_copy(update={"bound": bound})
                bounds[label] = fresh_bounds(latents, judge, plan.fresh_steps, generator)
        found = bounds | {"decibels_by_fold": decibels_by_fold(model, unseen, "dxy")}
        return {"weight": plan.mine.weight} | found | evaluate_held_out(model, benchmark, store)

    write_results(stage, name, score_seeds(stage, plan, name, measure))
