"""p(x | z) of the variational models: the decoder, and the likelihood of its pixels."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.convolution import Layer
from shiftshot.nn.norms import NaiveNorm, widened
from shiftshot.nn.precision import MixedPrecision
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec
from shiftshot.pretraining.variational import Decoder, reconstruction_loss

Likelihood = Literal["bernoulli", "dispersed", "categorical"]
LEVELS = 256  # Of a pixel under the categorical likelihood.


class DeepDecoder(MixedPrecision):
    """Latents [images, width] -> the logits of pixels [images, channels, size, size].

    It starts at an eighth of the size, and doubles it three times by turning channels into pixels.
    """

    def __init__(self, latent: int, width: int, channels: int, size: int) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int) -> Layer:
            return Layer(inputs, outputs, NaiveNorm, "none", early_moments=False)

        self.sides = [-(-size // shrink) for shrink in (8, 4, 2, 1)]
        half = -(-width // 2)
        self.expand = nn.Linear(latent, self.sides[0] ** 2 * 4 * width)
        self.coarse = layer(4 * width, 4 * width)
        self.middle = nn.ModuleList([layer(width, 2 * width), layer(2 * width, 4 * half)])
        self.fine = layer(half, width)
        # A corruption often scales the strokes, as fog does, and sums are slow to learn a product.
        self.gains = nn.Linear(latent, width)
        nn.init.zeros_(self.gains.weight)
        self.paint = nn.Conv2d(width, 4 * channels, 3, padding=1)

    def forward(self, latents: Tensor) -> Tensor:
        def through(layer: nn.Module, x: Tensor) -> Tensor:
            return layer(x[None], None, None)[0][0].relu()

        eighth, quarter, half, whole = self.sides
        x = self.narrowed(self.expand(latents)).relu().view(len(latents), eighth, eighth, -1)
        x = _doubled(through(self.coarse, x), quarter)
        for layer in self.middle:
            x = through(layer, x)
        x = through(self.fine, _doubled(x, half))
        x = x * self.narrowed(1 + self.gains(latents))[:, None, None]
        patches = F.conv2d(x.permute(0, 3, 1, 2), self.paint.weight.to(x.dtype), padding=1)
        assert self.paint.bias is not None
        patches = widened(patches).permute(0, 2, 3, 1) + self.paint.bias
        return _doubled(patches, whole).permute(0, 3, 1, 2)


def _doubled(x: Tensor, side: int) -> Tensor:
    """[images, n, n, 4 x channels] -> [images, 2n, 2n, channels], cropped to `side`."""
    images, n = x.shape[:2]
    spread = x.reshape(images, n, n, 2, -1).transpose(2, 3).reshape(images, 2 * n, 2 * n, -1)
    return spread[:, :side, :side].contiguous()


def dispersed_loss(logits: Tensor, images: Tensor, error_floor: float) -> Tensor:
    """Minus a quasi-likelihood of Bernoulli pixels whose dispersion is fitted to each image.

    With the best dispersion, half the number of pixels times the log of their mean error is left.
    An error thus counts relative to the image's other errors, so faint strokes matter as much as
    bright ones. A pixel's error is its cross-entropy less the least that it could be.
    """
    least = (torch.special.entr(images) + torch.special.entr(1 - images)).sum((1, 2, 3))
    pixels = images[0].numel()
    error = (reconstruction_loss(logits, images) - least) / pixels
    return pixels / 2 * (error / error_floor).log1p()


def categorical_loss(logits: Tensor, images: Tensor) -> Tensor:
    """The original DIVA's: `logits` has `LEVELS` planes for each of the images' channels."""
    levels = (images * (LEVELS - 1)).round().long().permute(0, 2, 3, 1)
    by_pixel = logits.permute(0, 2, 3, 1).reshape(-1, LEVELS)
    errors = F.cross_entropy(by_pixel, levels.flatten(), reduction="none")
    return errors.view(len(images), -1).sum(1)


class DecoderSettings(PretrainingModel.Settings):
    decoder: Literal["shallow", "deep"] = "shallow"
    decoder_width: int = Field(default=32, gt=0, le=512)
    likelihood: Likelihood = "bernoulli"
    # Of `dispersed`: the mean error of a pixel, in nats, below which little more is gained.
    error_floor: float = Field(default=0.001, ge=1e-4, le=1)

    def build_decoder(self, latent: int, spec: PretrainingSpec) -> nn.Module:
        kind = DeepDecoder if self.decoder == "deep" else Decoder
        planes = spec.channels * (LEVELS if self.likelihood == "categorical" else 1)
        return kind(latent, self.decoder_width, planes, spec.size)

    def mean_pixels(self, logits: Tensor) -> Tensor:
        """The images that the decoder's output describes."""
        if self.likelihood != "categorical":
            return logits.sigmoid()
        chances = logits.unflatten(1, (-1, LEVELS)).softmax(2)
        return chances.movedim(2, -1) @ torch.linspace(0, 1, LEVELS).to(chances)

    def reconstruction_loss(self, logits: Tensor, images: Tensor) -> Tensor:
        if self.likelihood == "dispersed":
            return dispersed_loss(logits, images, self.error_floor)
        if self.likelihood == "categorical":
            return categorical_loss(logits, images)
        return reconstruction_loss(logits, images)
