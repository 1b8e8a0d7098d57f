"""Refine a DIVA against MINE's critics, and measure it with new ones (section 5.2.5)."""

import torch

from shiftshot.common.seeds import derive_seed
from shiftshot.data.batches import LabelledImages
from shiftshot.pipeline.pretraining import Pretraining
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva
from shiftshot.pretraining.mine import (
    MineBudget,
    MineRun,
    MineSettings,
    Refinement,
    fresh_bounds,
    sample_latents,
)
from shiftshot.training.loop import seeded


def main(stage: Stage, name: str) -> None:
    entry, budget = stage.param(f"runs.mine.{name}", MineRun), stage.profile("mine", MineBudget)
    settings = MineSettings(**stage.param("pretraining.mine", dict) | entry.settings)
    trained = Diva.load(stage.input(f"models/{entry.refines}.safetensors"))
    run = Pretraining(stage, name, Diva, trained.spec.settings)
    run.model.load_state_dict(trained.state_dict())
    run.budget = run.budget.model_copy(update={"total_images": budget.total_images})
    run.rates = run.rates.scaled(settings.rate_factor)
    with seeded(run.seed, "critics"):
        refinement = Refinement(run.model, settings, run.store.device)
    run.train(lambda batch, step: refinement.losses(batch, step.generator), {"mine": refinement})

    generator = torch.Generator(run.store.device).manual_seed(derive_seed(run.seed, "bounds"))
    images = LabelledImages(run.benchmark, run.store, run.domains, held_out=False)
    latents = sample_latents(run.model, images.batch(0, budget.samples, run.seed).images, generator)
    bounds = {}
    for bound in ("sigmoid", "none"):
        with seeded(run.seed, "fresh critics"):
            judge = settings.model_copy(update={"bound": bound})
            bounds[bound] = fresh_bounds(latents, judge, budget.fresh_steps, generator)
    run.write(
        weight=settings.weight, sigmoid_bounds=bounds["sigmoid"], unbounded_bounds=bounds["none"]
    )
