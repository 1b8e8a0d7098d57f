"""A pretrained vision model from the Hugging Face hub or a folder, as a feature extractor."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.nn.precision import true_float32
from shiftshot.training.hardware import Hardware

DEFAULT_BACKBONE = "facebook/dinov2-small"
INSTALL_ADVICE = (
    "photographs need the `photos` extra: pip install 'shiftshot[photos]'. "
    "If these are drawings, say so with --content drawings"
)


def can_open_backbones() -> bool:
    return find_spec("transformers") is not None


class Backbone:
    """Maps uint8 images [N, 3, size, size] to features [N, width], each image on its own."""

    def __init__(self, name: str, device: str, size: int | None = None) -> None:
        network, processor = _from_pretrained(name)
        hardware = Hardware.model_validate({"device": device})
        self.name, self.device = name, hardware.torch_device()
        self.dtype = hardware.training_dtype()  # bfloat16 where the processor has it.
        if (self.device.type, self.dtype) == ("cpu", torch.bfloat16):
            network.set_attn_implementation("eager")  # There the fused kernel is the slower one.
        self.network = getattr(network, "vision_model", network).eval().requires_grad_(False)
        self.network.to(self.device, self.dtype)
        self.size = size or _input_size(processor)
        self.mean, self.spread = (
            255
            * torch.tensor(getattr(processor, key, None) or plain, device=self.device).view(
                -1, 1, 1
            )
            for key, plain in (("image_mean", 0.0), ("image_std", 1.0))
        )

        try:  # Some networks take one size only, and some are not for images at all.
            self(torch.zeros(1, 3, self.size, self.size, dtype=torch.uint8))
        except (ValueError, RuntimeError, TypeError, AttributeError) as error:
            raise InputError(
                f"backbone: {name} gives no features for images of {self.size} pixels ({error})"
            ) from error

    @torch.no_grad()
    @true_float32()
    def __call__(self, images: Tensor) -> Tensor:
        pixels = (images.to(self.device) - self.mean) / self.spread
        last = self.network(pixel_values=pixels.to(self.dtype)).last_hidden_state.float()
        if last.ndim == 4:  # A convolutional network's map.
            return last.mean((2, 3)).cpu()
        # The class token says what the picture is of, and the mean patch what it looks like.
        return torch.cat([last[:, 0], last[:, 1:].mean(1)], 1).cpu()


@lru_cache(maxsize=2)  # Cross-validation makes a new classifier for every fold.
def open_backbone(name: str, device: str, size: int | None = None) -> Backbone:
    return Backbone(name, device, size)


def _from_pretrained(name: str) -> tuple[Any, Any]:
    if not can_open_backbones():
        raise InputError(INSTALL_ADVICE)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(local_files_only: bool) -> tuple[Any, Any]:
        # Neither the model's own Python files nor pickled weights: both would run its code.
        options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": local_files_only}
        network, found = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
        )
        if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its weights lack {missing[0]}")
        return network, transformers.AutoImageProcessor.from_pretrained(name, **options)

    is_folder = Path(name).is_dir()
    try:
        try:
            return load(local_files_only=True)
        except OSError:
            if is_folder:
                raise
            return load(local_files_only=False)
    # The hub, its HTTP client and safetensors each have errors of their own.
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        if is_folder or not isinstance(error, OSError):
            raise InputError(
                f"backbone: {name} is not a vision model that transformers can build by itself, "
                f"from safetensors weights and a preprocessor_config.json ({cause})"
            ) from error
        raise InputError(
            f"backbone: {name} is no folder here, and could not be downloaded. Check the name and "
            f"the connection, or run `hf download {name} --local-dir FOLDER` on another machine "
            f"and pass that folder as --backbone ({cause})"
        ) from error


def _input_size(processor: Any) -> int:
    cropping = getattr(processor, "do_center_crop", False)
    sizes = dict(processor.crop_size if cropping else processor.size)
    return int(sizes.get("height") or sizes["shortest_edge"])
