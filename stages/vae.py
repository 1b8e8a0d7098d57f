"""Pre-train the VAE (section 5.2.3)."""

from shiftshot.pipeline.embeddings import Embedding
from shiftshot.pipeline.pretraining import Pretraining
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.vae import Vae


def main(stage: Stage) -> None:
    run = Pretraining(stage, "vae", Vae, stage.param("pretraining.vae", dict))
    run.train()
    run.write(classifies=False)
    embedder, trunk = run.model.class_embedder(), run.model.spec.trunk
    Embedding.of(embedder, trunk, oracle=False).write("vae_features")
    Embedding.of(embedder, trunk, oracle=False, latents=True).write("vae_latents")
