"""The plain variational autoencoder (thesis section 5.2.3), which sees no labels."""

from pydantic import Field
from torch import Generator, Tensor

from shiftshot.common.limits import Width
from shiftshot.data.batches import Batch
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import gaussian_kl
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec, Weight
from shiftshot.pretraining.decoding import DecoderSettings
from shiftshot.pretraining.variational import Encoder


class Vae(PretrainingModel):
    class Settings(DecoderSettings):
        latent: Width = 64
        beta: Weight = 0.25
        beta_warmup: float = Field(default=1.0, gt=0, le=1)

    settings: Settings

    def __init__(self, spec: PretrainingSpec) -> None:
        super().__init__(spec)
        latent = self.settings.latent
        self.encoder = Encoder(spec.channels, spec.trunk, latent, spec.size)
        self.decoder = self.settings.build_decoder(latent, spec)

    def class_embedder(self) -> Embedder:
        return self.encoder.embedder

    def losses(self, batch: Batch, generator: Generator, progress: float) -> dict[str, Tensor]:
        posterior = self.encoder(batch.images)
        logits = self.decoder(posterior.sample(generator))
        error = self.settings.reconstruction_loss(logits, batch.images).mean()
        kl = gaussian_kl(*posterior).sum(1).mean()
        beta = self.settings.beta * min(1.0, progress / self.settings.beta_warmup)
        return {"loss": error + beta * kl, "reconstruction": error, "kl": kl}
