"""The convolutional embedder that every model shares."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from shiftshot.common.errors import InputError
from shiftshot.nn.convolution import Layer, Pooling, convolve
from shiftshot.nn.norms import Norm, NormFactory, NormState, widened
from shiftshot.nn.precision import MixedPrecision
from shiftshot.nn.trunk import Through, Trunk, named_network

# Queries pass in chunks whose largest activation has this many values: on a CPU to stay in cache,
# and on a GPU to bound memory.
CHUNK_VALUES = 1 << 21
GPU_CHUNK_VALUES = 1 << 28

EmbedderState = list[NormState]


class Embedded(Tensor):
    """Features that stand in for their images. An embedder hands them back as they are."""

    # What is computed from them is an ordinary tensor.
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]


class Embedder(MixedPrecision):
    """A trunk, with the norms' state kept apart from it: `adapt` makes it, and `forward` uses it.

    With `latent`, a linear layer follows: the mean of a variational encoder (section 5.3.1).
    For images of `size` pixels, `map_shapes` has each block's rows, columns and channels, and
    `map_shape` the last one's. `map_width` is their product, and `width` is that of the features.
    `depth` is how many of those describe one cell: the channels, or the whole of a latent.

    >>> from shiftshot.nn.norms import TaskSpecificNorm
    >>> embedder = Embedder(1, Trunk(widths=(8, 16, 32, 64), tail="flat"), TaskSpecificNorm)
    >>> embedder.map_shape, embedder.width
    ((3, 3, 64), 576)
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
        self.flat = trunk.tail == "flat"
        self.network = named_network(trunk.name, channels, norm) if trunk.name else None
        last_pooling = last_pooling or ("none" if self.flat else "all")
        self.blocks = nn.ModuleList(_blocks(channels, trunk, norm, last_pooling))
        self.map_shapes, sizes = self._trace(channels, size)
        self.map_shape = self.map_shapes[-1]
        self.map_width = math.prod(self.map_shape)
        self.latent = nn.Linear(self.map_width, latent) if latent else None
        if self.latent:
            nn.init.orthogonal_(self.latent.weight)
        self.width = latent or self.map_width
        self.depth = latent or self.map_shape[2]
        self.values_per_image = sum(sizes)  # That its convolutions put out.
        self._most_values_per_pixel = max(sizes) / size**2

    def adapt(self, support: Tensor, context: Tensor | None = None) -> tuple[Tensor, EmbedderState]:
        """Embed support images [tasks, images, channels, size, size], and fix the norms on them."""
        if isinstance(support, Embedded):
            return support.as_subclass(Tensor), []
        maps, state = self.maps(support, None, context)
        return self.features(maps[-1]), state

    def forward(self, images: Tensor, state: EmbedderState) -> Tensor:
        """Embed any images of the adapted tasks, each on its own: [tasks, images, width]."""
        if isinstance(images, Embedded):
            return images.as_subclass(Tensor)
        return torch.cat(
            [self.features(self.maps(x, state)[0][-1]) for x in self.chunks(images)], 1
        )

    def maps(
        self, images: Tensor, state: EmbedderState | None, context: Tensor | None = None
    ) -> tuple[list[Tensor], EmbedderState]:
        """Each block's output [tasks, images, rows, columns, channels], and the norms' state."""
        used: EmbedderState = []

        def through(layer: nn.Module, x: Tensor) -> Tensor:
            norm_state = state[len(used)] if state else None
            if isinstance(layer, Norm):
                norm_state = norm_state or layer.adapt(x, context)
                x = layer(x, norm_state)
            else:
                x, norm_state = layer(x, norm_state, context)
            used.append(norm_state)
            return x

        x = self.narrowed(images).permute(0, 1, 3, 4, 2)
        # Not `contiguous`: it leaves one channel's strides alone, and torch then guesses wrong.
        return self._run(x.clone(memory_format=torch.contiguous_format), through), used

    def features(self, last_map: Tensor) -> Tensor:
        features = widened(last_map).flatten(2)
        if not self.latent:
            return features
        # Written out, so that each task may bring its own weights.
        return features @ self.latent.weight.mT + self.latent.bias.unsqueeze(-2)

    def chunks(self, images: Tensor) -> tuple[Tensor, ...]:
        limit = CHUNK_VALUES if images.device.type == "cpu" else GPU_CHUNK_VALUES
        values = images[:, :, 0].numel() * self._most_values_per_pixel
        return images.chunk(max(1, math.ceil(values / limit)), 1)

    def embed_batch(self, images: Tensor) -> Tensor:
        """Embed a plain batch [images, channels, size, size] as one task, as pre-training does."""
        return self.adapt(images[None])[0][0]

    def _run(self, x: Tensor, through: Through) -> list[Tensor]:
        if self.network is not None:
            return self.network(x, through)
        maps = []
        for index, block in enumerate(self.blocks):
            first, *residual = block.children()
            x = through(first, x)
            x = x.relu() if self.flat or index < len(self.blocks) - 1 else x
            for inner, outer in zip(residual[::2], residual[1::2], strict=True):
                x = (x + through(outer, through(inner, x).relu())).relu()
            maps.append(x)
        return maps

    @torch.no_grad()
    def _trace(self, channels: int, size: int) -> tuple[list[tuple[int, int, int]], list[int]]:
        """Pass one blank image without the norms: the blocks' shapes, and the layers' sizes."""
        sizes = [channels * size * size]

        def through(layer: nn.Module, x: Tensor) -> Tensor:
            if not isinstance(layer, Layer):
                sizes.append(x.numel())
                return x
            x = convolve(x, layer.weight)
            sizes.append(x.numel())
            return layer.pool(x)

        try:
            maps = self._run(torch.zeros(1, 1, size, size, channels), through)
        except RuntimeError as error:
            raise InputError(f"the trunk cannot take images of {size} pixels: {error}") from error
        return [(x.shape[2], x.shape[3], x.shape[4]) for x in maps], sizes


def _blocks(
    channels: int, trunk: Trunk, norm: NormFactory, last_pooling: Pooling
) -> Iterator[nn.ModuleList]:
    """The blocks of a trunk that is given by its widths. All but the last halve the image."""
    early, last = trunk.moments == "before_pooling", len(trunk.widths) - 1
    for block, width in enumerate(trunk.widths):
        layers = [Layer(channels, width, norm, last_pooling if block == last else "halve", early)]
        for _ in range(2 * trunk.residual_after.count(block)):
            layers.append(Layer(width, width, norm, "none", early))
        yield nn.ModuleList(layers)
        channels = width
