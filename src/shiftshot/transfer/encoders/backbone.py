"""A pretrained vision model as an encoder, with its own family's preprocessing and features."""

import hashlib
import inspect
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.errors import InputError
from shiftshot.common.hardware import Hardware
from shiftshot.images.framing import Framing
from shiftshot.nn.precision import true_float32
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


class BackboneEncoder(Encoder):
    strangers = 0.08, 0.27

    def __init__(
        self,
        name: str,
        device: str = "auto",
        size: int | None = None,
        precision: Precision = "auto",
    ) -> None:
        folder, self.revision = hub.locate(name)
        network, self._processor, self._can_pool = hub.load(name, folder)
        hardware = Hardware.model_validate({"device": device, "precision": precision})
        self.name, self.device = name, hardware.torch_device()
        self.dtype = hardware.training_dtype()
        self._timm = getattr(network, "timm_model", None)
        if (self.device.type, self.dtype) == ("cpu", torch.bfloat16) and not self._timm:
            network.set_attn_implementation("eager")  # There the fused kernel is the slower one.
        self._family = network.config.model_type
        self.network = getattr(network, "vision_model", network).eval().requires_grad_(False)
        self._options: dict[str, Any] = {}
        try:  # Some networks take one size only, and some are not for images at all.
            self.size = size or self._own_size()
            self._prepare()
            self.network.to(self.device, self.dtype)
            parts = self._described(torch.zeros(1, 3, self.size, self.size, dtype=torch.uint8))
        except (
            ValueError,
            RuntimeError,
            TypeError,
            AttributeError,
            KeyError,
            AssertionError,
        ) as error:
            sized = f"images of {size} pixels" if size else "images"
            raise InputError(f"backbone: {name} gives no features for {sized} ({error})") from error
        ends = pairwise(accumulate((part.shape[1] for part in parts.values()), initial=0))
        self.parts = {part: slice(*end) for part, end in zip(parts, ends, strict=True)}
        self.framing = Framing(self.size, 3, "photos")
        self.identity = f"{name} {self.revision} {self.size} {self.dtype} {self.device.type}"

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

    @torch.no_grad()
    @true_float32()
    def _described(self, images: Tensor) -> dict[str, Tensor]:
        has_layers = not self._timm or hasattr(self._timm, "forward_intermediates")
        output = self.output(images, output_hidden_states=has_layers)
        parts, layers = {FINAL: self.final(output)}, output.get("hidden_states") or ()
        for place in sorted({round(depth * (len(layers) - 1)) for depth in DEPTHS if layers}):
            cells = self._cells(layers[place].float())
            cells = F.layer_norm(cells, cells.shape[-1:])
            mean = cells.mean(1)
            spread = (cells.square().mean(1) - mean.square()).clamp(min=0).sqrt()
            parts |= {f"layer_{place}_mean": mean, f"layer_{place}_spread": spread}
        return parts | {"colours": colour_quantiles(images).to(self.device)}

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
