"""Pre-train the VAE (section 5.2.3). It has no classifier to score."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.vae import Vae
from shiftshot.studies.scoring import ScoringPlan, score_seeds
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.studies.thesis.entries import PretrainingRun
from shiftshot.studies.thesis.pretraining import PretrainingPlan
from shiftshot.studies.training import model_file

NAME = "vae"


def plan_fit(params: ParamReader, name: str) -> PretrainingPlan:
    return pretraining.plan_pretraining(
        params, Vae, params.param(f"runs.{name}", PretrainingRun, {})
    )


def fit(stage: Stage, plan: PretrainingPlan, name: str) -> None:
    pretraining.fit_model(stage, plan, name, Vae)


def plan_describe(params: ParamReader) -> ScoringPlan:
    return ScoringPlan(**pretraining.held_out_settings(params))


def describe(stage: Stage, plan: ScoringPlan) -> None:
    write_json(f"metrics/runs/{NAME}.json", score_seeds(stage, plan, NAME, lambda file: {}))
    model = Vae.load(model_file(NAME))
    embedder, trunk = model.class_embedder(), model.spec.trunk
    Embedding.of(embedder, trunk, oracle=False).write("vae_features")
    Embedding.of(embedder, trunk, oracle=False, latents=True).write("vae_latents")
