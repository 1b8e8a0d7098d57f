"""The convolutional embedder that every model shares."""

from collections.abc import Callable
from typing import Literal, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.common.config import Config
from shiftshot.nn.norms import Norm, NormState, widened
from shiftshot.nn.pooling import max_pool
from shiftshot.nn.precision import MixedPrecision

# On a CPU, queries pass in chunks whose largest activation has this many values, to stay in cache.
CHUNK_VALUES = 1 << 21

NormFactory = Callable[[int], Norm]
Pooling = Literal["none", "halve", "all"]
EmbedderState = list[NormState]


class Trunk(Config):
    widths: tuple[PositiveInt, ...] = Field(min_length=2, max_length=5)
    residual_after: tuple[NonNegativeInt, ...] = ()
    moments: Literal["before_pooling", "after_pooling"] = "after_pooling"
    # pooled: the last block pools over what is left of the image, and has no ReLU.
    # flat: it is not pooled, and ends as the thesis's does, in norm, ReLU and flatten.
    tail: Literal["pooled", "flat"] = "pooled"

    @model_validator(mode="after")
    def _residuals_follow_inner_blocks(self) -> Self:
        if any(block >= len(self.widths) - 1 for block in self.residual_after):
            raise ValueError(f"residual_after takes blocks from 0 to {len(self.widths) - 2}")
        return self


class Layer(nn.Module):
    """Convolution, max-pooling and norm.

    Norms have positive gains, so pooling first gives the same result on a quarter of the values.
    """

    def __init__(
        self, inputs: int, outputs: int, norm: NormFactory, pooling: Pooling, early_moments: bool
    ) -> None:
        super().__init__()
        weight = torch.randn(outputs, inputs, 3, 3) / (9 * inputs) ** 0.5
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last))
        self.norm = norm(outputs)
        self.pooling, self.early_moments = pooling, early_moments

    def forward(
        self, x: Tensor, state: NormState | None, context: Tensor | None
    ) -> tuple[Tensor, NormState]:
        """Without a `state`, `x` is the support set and the norm adapts to it."""
        planes = x.flatten(0, 1).permute(0, 3, 1, 2)
        full = F.conv2d(planes, self.weight.to(x.dtype), padding=1).permute(0, 2, 3, 1)
        window = (2, 2) if self.pooling == "halve" else (full.shape[1], full.shape[2])
        pooled = full if self.pooling == "none" else max_pool(full, window)
        if state is None:
            measured = full if self.early_moments else pooled
            state = self.norm.adapt(measured.unflatten(0, x.shape[:2]), context)
        return self.norm(pooled.unflatten(0, x.shape[:2]), state), state


class Embedder(MixedPrecision):
    """Blocks that each halve the image, but for the last, which the trunk's `tail` describes.

    With `latent`, a linear layer follows: the mean of a variational encoder (section 5.3.1).
    For images of `size` pixels, `map_shape` is the last map's rows, columns and channels,
    `map_width` is their product, and `width` is that of the features.
    """

    def __init__(
        self,
        channels: int,
        trunk: Trunk,
        norm: NormFactory,
        *,
        latent: int | None = None,
        last_pooling: Pooling | None = None,
        size: int = 28,
    ) -> None:
        super().__init__()
        early, last = trunk.moments == "before_pooling", len(trunk.widths) - 1
        self.flat = trunk.tail == "flat"
        last_pooling = last_pooling or ("none" if self.flat else "all")
        self.blocks = nn.ModuleList()
        for block, width in enumerate(trunk.widths):
            layers = [
                Layer(channels, width, norm, last_pooling if block == last else "halve", early)
            ]
            for _ in range(2 * trunk.residual_after.count(block)):
                layers.append(Layer(width, width, norm, "none", early))
            self.blocks.append(nn.ModuleList(layers))
            channels = width
        side = {"none": size >> last, "halve": size >> (last + 1), "all": 1}[last_pooling]
        self.map_shape = (side, side, channels)
        self.map_width = side * side * channels
        self.latent = nn.Linear(self.map_width, latent) if latent else None
        if self.latent:
            nn.init.orthogonal_(self.latent.weight)
        self.width = latent or self.map_width
        self._first_width = trunk.widths[0]

    def adapt(self, support: Tensor, context: Tensor | None = None) -> tuple[Tensor, EmbedderState]:
        """Embed support images [tasks, images, channels, size, size], and fix the norms on them."""
        if self._is_embedded(support):
            return support, []
        maps, state = self.maps(support, None, context)
        return self.features(maps[-1]), state

    def forward(self, images: Tensor, state: EmbedderState) -> Tensor:
        """Embed any images of the adapted tasks, each on its own: [tasks, images, width]."""
        if self._is_embedded(images):
            return images
        return torch.cat(
            [self.features(self.maps(x, state)[0][-1]) for x in self.chunks(images)], 1
        )

    def maps(
        self, images: Tensor, state: EmbedderState | None, context: Tensor | None = None
    ) -> tuple[list[Tensor], EmbedderState]:
        """Each block's output [tasks, images, rows, columns, channels], and the norms' state."""
        used: EmbedderState = []

        def through(layer: nn.Module, x: Tensor) -> Tensor:
            x, norm_state = layer(x, state[len(used)] if state else None, context)
            used.append(norm_state)
            return x

        x = self.narrowed(images).permute(0, 1, 3, 4, 2)
        # Not `contiguous`: it leaves one channel's strides alone, and torch then guesses wrong.
        x = x.clone(memory_format=torch.contiguous_format)
        maps = []
        for index, block in enumerate(self.blocks):
            first, *residual = block.children()
            x = through(first, x)
            x = x.relu() if self.flat or index < len(self.blocks) - 1 else x
            for inner, outer in zip(residual[::2], residual[1::2], strict=True):
                x = (x + through(outer, through(inner, x).relu())).relu()
            maps.append(x)
        return maps, used

    def features(self, last_map: Tensor) -> Tensor:
        features = widened(last_map).flatten(2)
        return self.latent(features) if self.latent else features

    def chunks(self, images: Tensor) -> tuple[Tensor, ...]:
        if images.device.type != "cpu":
            return (images,)
        values = images[:, :, 0].numel() * self._first_width
        return images.chunk(max(1, -(-values // CHUNK_VALUES)), 1)

    def embed_batch(self, images: Tensor) -> Tensor:
        """Embed a plain batch [images, channels, size, size] as one task, as pre-training does."""
        return self.adapt(images[None])[0][0]

    @staticmethod
    def _is_embedded(x: Tensor) -> bool:
        # A frozen embedder with fixed moments gets its own features back from a FeatureStore.
        return x.ndim == 3
