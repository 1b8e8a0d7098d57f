"""The encoders of the variational models, and their shallow decoder."""

from typing import NamedTuple

from torch import Generator, Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.convolution import Layer
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import normal_like
from shiftshot.nn.norms import NaiveNorm, widened
from shiftshot.nn.precision import MixedPrecision
from shiftshot.nn.trunk import Trunk
from shiftshot.pretraining.heads import damping

INITIAL_RAW_SPREAD = -2.0


class Gaussian(NamedTuple):
    mean: Tensor  # [images, width]
    spread: Tensor

    @classmethod
    def from_raw(cls, mean: Tensor, raw_spread: Tensor) -> "Gaussian":
        return cls(mean, F.softplus(raw_spread) + 1e-4)

    def sample(self, generator: Generator) -> Tensor:
        return self.mean + self.spread * normal_like(self.mean, generator)


class Encoder(nn.Module):
    """A fully connected layer on the shared trunk (thesis section 5.2.3)."""

    def __init__(self, channels: int, trunk: Trunk, width: int, size: int = 28) -> None:
        super().__init__()
        self.width = width
        self.embedder = Embedder(channels, trunk, NaiveNorm, latent=width, size=size)
        self.spread = nn.Linear(self.embedder.map_width, width)
        self.damping = damping(trunk, self.embedder.map_width)

    def forward(self, images: Tensor) -> Gaussian:
        last = self.embedder.maps(images[None], None)[0][-1]
        mean = self.damping * self.embedder.features(last)[0]
        raw_spread = self.damping * self.spread(widened(last).flatten(2))[0]
        return Gaussian.from_raw(mean, raw_spread + INITIAL_RAW_SPREAD)


class ConvEncoder(nn.Module):
    """DIVA Conv's encoder: a convolution on the unpooled last map, so the latent is a map too."""

    def __init__(self, channels: int, size: int, trunk: Trunk, width: int) -> None:
        super().__init__()
        self.embedder = Embedder(channels, trunk, NaiveNorm, last_pooling="none", size=size)
        rows, columns, depth = self.embedder.map_shape
        cells = rows * columns
        planes = max(1, round(width / cells))
        self.width = planes * cells  # As near to `width` as whole planes allow.
        self.head = nn.Conv2d(depth, 2 * planes, 3, padding=1)
        self.damping = damping(trunk, 9 * depth)

    def forward(self, images: Tensor) -> Gaussian:
        last = widened(self.embedder.maps(images[None], None)[0][-1][0])
        planes = self.damping * self.head(last.permute(0, 3, 1, 2))
        mean, raw_spread = planes.flatten(1).chunk(2, 1)
        return Gaussian.from_raw(mean, raw_spread + INITIAL_RAW_SPREAD)


class Decoder(MixedPrecision):
    """Latents [images, width] -> the logits of Bernoulli pixels [images, channels, size, size]."""

    def __init__(self, latent: int, width: int, channels: int, size: int) -> None:
        super().__init__()
        self.size, self.side = size, -(-size // 4)
        self.expand = nn.Linear(latent, self.side**2 * width)
        # Both convolutions run at a quarter of the size, and the last one's channels become pixels.
        self.refine = Layer(width, 2 * width, NaiveNorm, "none", early_moments=False)
        self.paint = nn.Conv2d(2 * width, 16 * channels, 3, padding=1)

    def forward(self, latents: Tensor) -> Tensor:
        x = self.narrowed(self.expand(latents)).relu()
        x = x.view(1, len(latents), self.side, self.side, -1)
        x = self.refine(x, None, None)[0][0].relu().permute(0, 3, 1, 2)
        patches = F.conv2d(x, self.paint.weight.to(x.dtype), padding=1)
        assert self.paint.bias is not None
        pixels = F.pixel_shuffle(widened(patches) + self.paint.bias[:, None, None], 4)
        return pixels[..., : self.size, : self.size]


def reconstruction_loss(logits: Tensor, images: Tensor) -> Tensor:
    """Minus the log-likelihood of each image."""
    return F.binary_cross_entropy_with_logits(logits, images, reduction="none").sum((1, 2, 3))
