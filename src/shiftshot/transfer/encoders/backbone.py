"""A pretrained vision model as an encoder, with its own family's preprocessing and features."""

import hashlib
import inspect
import json
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.errors import InputError
from shiftshot.common.hardware import Hardware
from shiftshot.images.framing import Framing
from shiftshot.nn.precision import true_float32
from shiftshot.transfer.cache import Entry, FeatureCache
from shiftshot.transfer.encoders import hub
from shiftshot.transfer.encoders.base import FINAL, Encoder
from shiftshot.transfer.encoders.colours import colour_quantiles

Precision = Literal["auto", "float32", "bfloat16"]
# Families whose output is a class token, this many other tokens, and the patches, all normalised.
# The class token says what a picture is of, and the mean patch what it looks like.
CLASS_AND_PATCHES = {
    **dict.fromkeys(("dinov2", "dinov2_with_registers", "dinov3_vit", "vit", "vit_mae"), 0),
    **{"vit_msn": 0, "deit": 1},
}
DEPTHS = (0.25, 0.42, 0.58, 0.75, 1.0)  # Of the layers that are described.
FACTS = "facts"
UNSUITED = (ValueError, RuntimeError, TypeError, AttributeError, KeyError, AssertionError)


@contextmanager
def device_faults_named() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "device: the GPU is out of memory. Free some, or use a smaller --size or --device cpu"
        ) from error
    except RuntimeError as error:
        if not (cause := str(error).partition("\n")[0]).startswith(("CUDA", "cuDNN")):
            raise
        raise InputError(
            f"device: this torch cannot run on this GPU; use a newer one, or --device cpu ({cause})"
        ) from error


class BackboneEncoder(Encoder):
    strangers = 0.08, 0.27

    def __init__(
        self,
        name: str,
        device: str = "auto",
        size: int | None = None,
        precision: Precision = "auto",
    ) -> None:
        self._folder, self.revision = hub.locate(name)
        hardware = Hardware.model_validate({"device": device, "precision": precision})
        self.name, self.device, self.dtype = (
            name,
            hardware.torch_device(),
            hardware.training_dtype(),
        )
        self._asked_size, self._loading = size, threading.RLock()
        self._network: Any = None
        # With these in the cache, a run whose pictures are all there too never loads the network.
        origin = f"{type(self).__name__} {name} {self.revision} {self.dtype} {self.device.type}"
        cache = FeatureCache.of_user(f"{origin} {size}")
        facts = (cache and cache.get(FACTS)) or self._facts()
        if cache and self._network is not None:
            cache.put(FACTS, facts)
        self.size, widths = int(facts["size"][0]), json.loads(facts["widths"].tobytes())
        self.signature = torch.tensor(facts["signature"])
        ends = pairwise(accumulate(widths.values(), initial=0))
        self.parts = {part: slice(*end) for part, end in zip(widths, ends, strict=True)}
        self.framing = Framing(self.size, 3, "photos")
        self.identity = f"{origin} {self.size}"

    @property
    def network(self) -> Any:
        self._load()
        return self._network

    def _load(self) -> None:
        with self._loading:
            if self._network is not None:
                return
            whole, self._processor, self._can_pool = hub.load(self.name, self._folder)
            self._timm, self._family = getattr(whole, "timm_model", None), whole.config.model_type
            if (self.device.type, self.dtype) == ("cpu", torch.bfloat16) and not self._timm:
                whole.set_attn_implementation("eager")  # There the fused kernel is the slower one.
            self._network = getattr(whole, "vision_model", whole).eval().requires_grad_(False)
            self._options: dict[str, Any] = {}
            self.size = self._asked_size or self._own_size()
            self._prepare()
            with device_faults_named():
                self._network.to(self.device, self.dtype)

    def _facts(self) -> Entry:
        """Its size, its parts' widths, and a fixed picture's features, by which it is known."""
        try:  # Some networks take one size only, and some are not for images at all.
            self._load()
            ramp = torch.linspace(0, 1, self.size)
            waves = torch.stack([(ramp[:, None] * ramp * turns).sin() for turns in (5, 13, 29)])
            parts = self._described((127 * waves + 128).to(torch.uint8)[None])
        except InputError:
            raise
        except UNSUITED as error:
            sized = f"images of {self._asked_size} pixels" if self._asked_size else "images"
            fault = f"backbone: {self.name} gives no features for {sized} ({error})"
            raise InputError(fault) from error
        widths = json.dumps({name: part.shape[1] for name, part in parts.items()})
        return {
            "size": np.array([self.size]),
            "widths": np.frombuffer(widths.encode(), np.uint8),
            "signature": parts[FINAL].cpu().contiguous().numpy(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle only names the backbone, as a saved classifier does."""
        precision = str(self.dtype).removeprefix("torch.")
        return type(self), (self.name, self.device.type, self.size, precision)

    @cached_property
    def weights_digest(self) -> str:
        """The same for any copy of the network, whatever its name, its files or its precision."""
        rounded = (
            w.cpu().bfloat16().contiguous().view(torch.int16) for w in self.network.parameters()
        )
        digests = sorted(hashlib.sha256(weight.numpy().data).digest() for weight in rounded)
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16]

    def __call__(self, images: Tensor) -> Tensor:
        return torch.cat(list(self._described(images).values()), 1).cpu()

    def output(
        self, images: Tensor, weights: Mapping[str, Tensor] | None = None, **options: Any
    ) -> Any:
        """The network's own result for uint8 images, with any `weights` in place of its own."""
        self._load()
        pixels = self._preprocessed(images).to(self.device, self.dtype)
        options |= self._options | {"pixel_values": pixels}
        if weights is None:
            return self.network(**options)
        narrowed = {name: weight.to(self.dtype) for name, weight in weights.items()}
        return torch.func.functional_call(self.network, narrowed, (), options)

    def final(self, output: Any) -> Tensor:
        last, tokens = output.last_hidden_state.float(), self._leading_tokens()
        has_class_token = self._timm or self._family in CLASS_AND_PATCHES
        if has_class_token and tokens and last.ndim == 3 and self._is_normalised():
            return torch.cat([last[:, 0], last[:, tokens:].mean(1)], 1)
        if self._can_pool and (pooled := output.get("pooler_output")) is not None:
            return pooled.flatten(1).float()
        return self._cells(last).mean(1)

    def _described(self, images: Tensor) -> dict[str, Tensor]:
        return self.described_with_cells(images, ())[0]

    @torch.no_grad()
    @true_float32()
    @device_faults_named()
    def described_with_cells(
        self, images: Tensor, depths: Sequence[float]
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """A row's parts, and from the same pass what `cells` gives."""
        output, layers = self._layers(images)
        parts = {FINAL: self.final(output)}
        for place in sorted({round(depth * (len(layers) - 1)) for depth in DEPTHS if layers}):
            cells = self._cells(layers[place].float())
            cells = F.layer_norm(cells, cells.shape[-1:])
            mean = cells.mean(1)
            spread = (cells.square().mean(1) - mean.square()).clamp(min=0).sqrt()
            parts |= {f"layer_{place}_mean": mean, f"layer_{place}_spread": spread}
        parts["colours"] = colour_quantiles(images).to(self.device)
        return parts, self._unit_cells(output, layers, depths)

    @torch.no_grad()
    @true_float32()
    @device_faults_named()
    def cells(self, images: Tensor, depths: Sequence[float]) -> list[Tensor]:
        """For each depth up to 1, a unit vector for each patch: [images, rows, columns, width]."""
        return self._unit_cells(*self._layers(images), depths)

    def _layers(self, images: Tensor) -> tuple[Any, Sequence[Tensor]]:
        self._load()
        has_layers = not self._timm or hasattr(self._timm, "forward_intermediates")
        output = self.output(images, output_hidden_states=has_layers)
        return output, output.get("hidden_states") or ()

    def _unit_cells(
        self, output: Any, layers: Sequence[Tensor], depths: Sequence[float]
    ) -> list[Tensor]:
        every, found = [*layers[:-1], output.last_hidden_state], []
        for depth in depths:
            cells = self._cells(every[round(depth * (len(every) - 1))].float())
            if (side := math.isqrt(cells.shape[1])) ** 2 != cells.shape[1]:
                raise InputError(f"backbone: {self.name} gives no square map of patches")
            units = F.normalize(cells - cells.mean(-1, keepdim=True), dim=-1)
            found.append(units.unflatten(1, (side, side)))
        return found

    def _cells(self, layer: Tensor) -> Tensor:
        """[images, cells, channels], from a map or from tokens."""
        if layer.ndim == 3:
            return layer[:, self._leading_tokens() :]
        return layer.flatten(2).mT if layer.shape[2] == layer.shape[3] else layer.flatten(1, 2)

    def _leading_tokens(self) -> int:
        if self._timm:
            return getattr(self._timm, "num_prefix_tokens", 0)
        if self._family in CLASS_AND_PATCHES:
            registers = getattr(self.network.config, "num_register_tokens", 0)
            return 1 + CLASS_AND_PATCHES[self._family] + registers
        return int(any(n.endswith(("cls_token", "class_embedding")) for n in self._weight_names))

    def _is_normalised(self) -> bool:
        """timm's models that pool their patches normalise only after that."""
        return not self._timm or getattr(self._timm, "global_pool", "") == "token"

    def _own_size(self) -> int:
        if self._timm:
            return self._processor.data_config["input_size"][-1]
        cropping = getattr(self._processor, "do_center_crop", False)
        sizes = dict(self._processor.crop_size if cropping else self._processor.size)
        return int(sizes.get("height") or sizes["shortest_edge"])

    def _prepare(self) -> None:
        """Set the network and its processor up for whole, square images of this size."""
        self._weight_names = [name for name, _ in self.network.named_parameters()]
        self._processor.do_resize = self._processor.do_center_crop = False
        if self._family == "vit_mae":
            self.network.config.mask_ratio = 0.0
        if self._timm and self.size != self._own_size() and hasattr(self._timm, "set_input_size"):
            self._timm.set_input_size(img_size=(self.size, self.size))
        if "interpolate_pos_encoding" in inspect.signature(self.network.forward).parameters:
            trained = getattr(self.network.config, "image_size", None)
            self._options["interpolate_pos_encoding"] = self.size != trained

    def _preprocessed(self, images: Tensor) -> Tensor:
        if self._timm:  # Its processor would crop.
            config = self._processor.data_config
            mean, spread = (torch.tensor(config[key]).view(-1, 1, 1) for key in ("mean", "std"))
            return (images / 255 - mean) / spread
        options = {"return_tensors": "pt", "input_data_format": "channels_first"}
        return self._processor(images=images, **options)["pixel_values"]


def open_backbone(
    name: str = hub.DEFAULT_BACKBONE,
    device: str = "auto",
    size: int | None = None,
    precision: Precision = "auto",
) -> BackboneEncoder:
    """Open a pretrained vision model as an `Encoder`. None of its own code is run.

    Args:
        name: A model of the Hugging Face hub, as `NAME` or `NAME@REVISION`, or a folder.
        device: `auto`, `cpu`, `cuda` or `mps`.
        size: The side in pixels at which it sees images. By default its own.
        precision: `float32`, `bfloat16`, or `auto` for bfloat16 where the processor has it.

    Returns:
        The encoder. The last two are kept, since cross-validation asks for one in every fold.

    Example:
        >>> encoder = open_backbone("timm/resnet18.a1_in1k")  # doctest: +SKIP
    """
    return _opened(name, hub.locate(name).revision, device, size, precision)


@lru_cache(maxsize=2)
def _opened(
    name: str, revision: str, device: str, size: int | None, precision: Precision
) -> BackboneEncoder:
    return BackboneEncoder(name, device, size, precision)
