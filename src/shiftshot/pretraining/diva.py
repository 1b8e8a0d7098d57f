"""The Domain Invariant Variational Autoencoder (Ilse et al., 2020; thesis equations 52-60)."""

import math
from collections.abc import Collection
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from shiftshot.common.limits import Width
from shiftshot.data.batches import Batch
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import accuracy, entropy, gaussian_kl
from shiftshot.nn.trunk import Trunk
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec, Weight
from shiftshot.pretraining.decoding import DecoderSettings, Likelihood
from shiftshot.pretraining.heads import ClassHead, by_orientation
from shiftshot.pretraining.variational import ConvEncoder, Encoder, Gaussian

LATENTS = ("d", "x", "y")  # Domain, residual and class.


class ConditionalPrior(nn.Module):
    """p(z | label): a small network on the one-hot label."""

    def __init__(self, labels: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Parameter(0.1 * torch.randn(labels, 64).abs())
        self.output = nn.Linear(64, 2 * width)

    def forward(self, labels: Tensor | slice) -> Gaussian:
        mean, raw_spread = self.output(self.hidden[labels].relu()).chunk(2, -1)
        return Gaussian.from_raw(mean, raw_spread + 0.5)


def unlabelled_kl(posterior: Gaussian, priors: Gaussian, class_logits: Tensor) -> Tensor:
    """Equation 60 without a label: its mean over q(y | z_y), plus KL(q || uniform)."""
    # The KL to every class's prior is linear in these statistics, so their means are enough.
    shares, precision = class_logits.softmax(-1), priors.spread**-2
    quadratic = (
        (posterior.mean.square() + posterior.spread.square()) * (shares @ precision)
        - 2 * posterior.mean * (shares @ (priors.mean * precision))
        + shares @ (priors.mean.square() * precision)
    )
    kl = (quadratic - 1) / 2 + shares @ priors.spread.log() - posterior.spread.log()
    return kl.sum(1) + math.log(shares.shape[1]) - entropy(class_logits)


class Diva(PretrainingModel):
    class Settings(DecoderSettings):
        decoder: Literal["shallow", "deep"] = "deep"
        decoder_width: int = Field(default=24, gt=0, le=512)
        likelihood: Likelihood = "dispersed"
        stored_as: Literal["float32", "float16"] = "float16"
        latent_d: Width = 16
        latent_x: Width = 16
        latent_y: Width = 128
        convolutional: bool = False
        # Of the z_d and z_x encoders. With None, it is z_y's.
        side_trunk: Trunk | None = Trunk(widths=(8, 16, 32, 32), residual_after=(), tail="flat")
        class_head: Literal["rectified", "linear"] = "linear"
        alpha_d: Weight = 400.0
        alpha_y: Weight = 2000.0
        beta_d: Weight = 8.0
        beta_x: Weight = 12.0
        beta_y: Weight = 4.0
        free_nats_x: Weight = 8.0  # The KL that z_x may have, on average, before beta_x applies.
        # The part of training in which those nats rise from none. With None, they are always free.
        opening_x: tuple[float, float] | None = (0.4, 0.6)
        beta_warmup: float = Field(default=0.3, gt=0, le=1)
        unlabelled_share: float = Field(default=0.0, ge=0, lt=1)

    settings: Settings

    def __init__(self, spec: PretrainingSpec) -> None:
        super().__init__(spec)
        encoders: dict[str, Any] = {z: self._encoder(z) for z in LATENTS}
        self.encoders = nn.ModuleDict(encoders)
        self.widths: dict[str, int] = {z: encoder.width for z, encoder in encoders.items()}
        self.decoder = self.settings.build_decoder(sum(self.widths.values()), spec)
        self.domain_prior = ConditionalPrior(spec.domains, self.widths["d"])
        self.class_prior = ConditionalPrior(spec.orientations * spec.classes, self.widths["y"])
        self.domain_head = nn.Sequential(nn.ReLU(), nn.Linear(self.widths["d"], spec.domains))
        rectify = nn.ReLU() if self.settings.class_head == "rectified" else nn.Identity()
        self.class_head = nn.Sequential(
            rectify, ClassHead(self.widths["y"], spec.classes, spec.orientations)
        )

    def encode(self, images: Tensor) -> dict[str, Gaussian]:
        """Equation 53."""
        return {z: self.encoders[z](images) for z in LATENTS}

    def divergences(
        self, posteriors: dict[str, Gaussian], domains: Tensor, classes: Tensor
    ) -> dict[str, Tensor]:
        """Equations 58 to 60: the nats in each latent, beyond what its label says: [images]."""
        return {
            "d": gaussian_kl(*posteriors["d"], *self.domain_prior(domains)).sum(1),
            "x": gaussian_kl(*posteriors["x"]).sum(1),
            "y": gaussian_kl(*posteriors["y"], *self.class_prior(classes)).sum(1),
        }

    def class_embedder(self) -> Embedder:
        return self.embedder_of("y")

    def domain_embedder(self) -> Embedder:
        return self.embedder_of("d")

    def domain_trunk(self) -> Trunk | None:
        return self.settings.side_trunk

    def embedder_of(self, latent: str) -> Embedder:
        embedder = self.encoders[latent].embedder
        assert isinstance(embedder, Embedder)
        return embedder

    def classify(self, images: Tensor) -> Tensor:
        return self.class_head(self.encoders["y"](images).mean)

    def reconstruct(self, images: Tensor, kept: Collection[str]) -> Tensor:
        """Decode the posterior means of the `kept` latents, with the others at the origin."""
        means = [posterior.mean * (z in kept) for z, posterior in self.encode(images).items()]
        return self.settings.mean_pixels(self.decoder(torch.cat(means, 1)))

    def losses(self, batch: Batch, generator: Generator, progress: float) -> dict[str, Tensor]:
        return self.losses_and_samples(batch, generator, progress)[0]

    def losses_and_samples(
        self, batch: Batch, generator: Generator, progress: float
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Minus equations 54-60, from one sample of each latent."""
        settings, q = self.settings, self.encode(batch.images)
        z = {name: posterior.sample(generator) for name, posterior in q.items()}
        pixels = self.decoder(torch.cat(list(z.values()), 1))
        error = settings.reconstruction_loss(pixels, batch.images)
        rectify, head = self.class_head
        class_logits = head(rectify(z["y"]), batch.orientations)
        domain_logits = self.domain_head(z["d"])
        class_loss = F.cross_entropy(class_logits, batch.classes, reduction="none")
        domain_loss = F.cross_entropy(domain_logits, batch.domains, reduction="none")
        kl = self.divergences(q, batch.domains, batch.labels(self.spec.classes))

        if settings.unlabelled_share:
            # Golden-ratio steps spread evenly, and always hide the labels of the same images.
            hidden = batch.rows * 618_033 % 1_000_000 < settings.unlabelled_share * 1_000_000
            unlabelled = self._unlabelled_kl(q["y"], class_logits, batch.orientations)
            kl["y"] = torch.where(hidden, unlabelled, kl["y"])
            class_loss = class_loss * ~hidden

        charged_x = (kl["x"].mean() - self._free_nats_x(progress)).relu()
        penalty = (
            settings.beta_d * kl["d"] + settings.beta_x * charged_x + settings.beta_y * kl["y"]
        )
        auxiliary = settings.alpha_d * domain_loss + settings.alpha_y * class_loss
        scalars = {
            "loss": error + min(1.0, progress / settings.beta_warmup) * penalty + auxiliary,
            "reconstruction": error,
            "kl": penalty,
            **{f"nats_{name}": nats for name, nats in kl.items()},
            "accuracy": accuracy(class_logits, batch.classes),
            "domain_accuracy": accuracy(domain_logits, batch.domains),
        }
        return {name: values.mean() for name, values in scalars.items()}, z

    def _free_nats_x(self, progress: float) -> float:
        if not (opening := self.settings.opening_x):
            return self.settings.free_nats_x
        return float(np.interp(progress, opening, (0, self.settings.free_nats_x)))

    def _unlabelled_kl(self, posterior: Gaussian, logits: Tensor, orientations: int) -> Tensor:
        def among_own_classes(turn: int, images: slice) -> Tensor:
            first = turn * self.spec.classes
            priors = self.class_prior(slice(first, first + self.spec.classes))
            own = Gaussian(posterior.mean[images], posterior.spread[images])
            return unlabelled_kl(own, priors, logits[images])

        return by_orientation(among_own_classes, len(logits), orientations)

    def _encoder(self, latent: str) -> Encoder | ConvEncoder:
        spec, width = self.spec, getattr(self.settings, f"latent_{latent}")
        trunk = spec.trunk if latent == "y" else self.settings.side_trunk or spec.trunk
        if self.settings.convolutional:
            return ConvEncoder(spec.channels, spec.size, trunk, width)
        return Encoder(spec.channels, trunk, width, spec.size)
