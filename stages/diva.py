"""Pre-train DIVA, Oracle DIVA, DIVA Conv or DIVA on colour images (sections 5.2 and 5.4.1)."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.studies.thesis.entries import PretrainingRun
from shiftshot.studies.thesis.pretraining import HeldOutPlan, PretrainingPlan
from shiftshot.studies.training import model_file

CONVOLUTIONAL, COLOUR = "diva_conv", "colour_diva"


class DivaScoring(HeldOutPlan):
    embeds: bool


def plan_fit(params: ParamReader, name: str) -> PretrainingPlan:
    if name not in (CONVOLUTIONAL, COLOUR):
        run = params.param(f"runs.diva.{name}", PretrainingRun)
        return pretraining.plan_pretraining(params, Diva, run)
    run = params.param(f"runs.{name}", PretrainingRun, {})
    if name == CONVOLUTIONAL:
        run = run.model_copy(update={"settings": run.settings | {"convolutional": True}})
        return pretraining.plan_pretraining(params, Diva, run)
    images = params.profile("colour.total_images", int)
    plan = pretraining.plan_pretraining(params, Diva, run, images)
    upright = plan.budget.model_copy(update={"turned": False})  # A mirrored horse is a horse.
    return plan.model_copy(update={"data": "colour", "budget": upright})


def fit(stage: Stage, plan: PretrainingPlan, name: str) -> None:
    pretraining.fit_model(stage, plan, name, Diva)


def plan_score(params: ParamReader, name: str) -> DivaScoring:
    return DivaScoring(
        **pretraining.held_out_settings(params),
        data="colour" if name == COLOUR else "benchmark",
        embeds=name not in (CONVOLUTIONAL, COLOUR),
    )


def score(stage: Stage, plan: DivaScoring, name: str) -> None:
    """The embeddings are cut out here, so that a shipped DIVA is one model file and not three."""
    result = pretraining.score_held_out(stage, plan, name, Diva)
    write_json(f"metrics/runs/{name}.json", result)
    model = Diva.load(model_file(name))
    for part in ("features", "latents") if plan.embeds else ():
        Embedding.of(
            model.embedder_of("y"),
            model.spec.trunk,
            oracle=result["oracle"],
            latents=part == "latents",
            domain_embedder=model.embedder_of("d"),
        ).write(f"{name}_{part}")
