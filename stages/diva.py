"""Pre-train DIVA or Oracle DIVA (sections 5.2.1 and 5.4.1)."""

from shiftshot.pipeline.embeddings import Embedding
from shiftshot.pipeline.pretraining import Pretraining, PretrainingRun
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva


def main(stage: Stage, name: str) -> None:
    domains = stage.param(f"runs.diva.{name}", PretrainingRun).domains
    run = Pretraining(stage, name, Diva, stage.param("pretraining.diva", dict), domains)
    run.train()
    run.write()
    for part in ("features", "latents"):
        Embedding.of(
            run.model.embedder_of("y"),
            run.model.spec.trunk,
            oracle=run.oracle,
            latents=part == "latents",
            domain_embedder=run.model.embedder_of("d"),
        ).write(f"{name}_{part}")
