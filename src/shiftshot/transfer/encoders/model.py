"""A few-shot model as an encoder."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from shiftshot.common.errors import unsupported_operations_named
from shiftshot.common.hardware import Hardware
from shiftshot.common.modelfile import RELEASED
from shiftshot.images.framing import Framing
from shiftshot.methods.any_pen import AnyPen
from shiftshot.methods.base import FewShotModel, load_model
from shiftshot.transfer.encoders.base import FINAL, Encoder
from shiftshot.transfer.encoders.shortlist import DescribingEncoder

BUNDLED = RELEASED / "any_pen.safetensors"


class ModelEncoder(Encoder):
    """Its rows are the framed images, since the model adapts to each task."""

    def __init__(self, model: FewShotModel[Any], name: str) -> None:
        self.model, self.name, self.device = model, name, next(model.parameters()).device
        shape = model.spec.size, model.spec.channels, model.spec.content
        self.framing = Framing(*shape, **dict(model.spec.framing or {}))
        self.own_sharpness = 0.4
        self.parts = {FINAL: slice(None)}

    def __call__(self, images: Tensor) -> Tensor:
        return images

    def for_task(self, examples: Tensor, labels: Tensor) -> Callable[[Tensor], Tensor]:
        return ModelTask(self.model, examples, labels).embed

    def own_task(self, examples: Tensor, labels: Tensor) -> "ModelTask":
        return ModelTask(self.model, examples, labels)


class ModelTask:
    """The model's own way to classify."""

    def __init__(self, model: FewShotModel[Any], support: Tensor, labels: Tensor) -> None:
        self.model, self.support, self.labels = model, support, labels

    @cached_property
    def state(self) -> Any:
        return self.model.adapt(self.support / 255, self.labels)

    @unsupported_operations_named()
    def scores(self, queries: Tensor) -> Tensor:
        return self.model.predict(self.state, queries / 255).cpu()

    @torch.no_grad()
    @unsupported_operations_named()
    def embed(self, inputs: Tensor) -> Tensor:
        device = next(self.model.parameters()).device
        support, images = ((x.to(device) / 255)[None] for x in (self.support, inputs))
        return self.model.embed_images(self.state, support, images)[0].cpu()


def as_encoder(model: FewShotModel[Any], name: str) -> ModelEncoder | DescribingEncoder:
    plain = ModelEncoder(model, name)
    if type(model) is AnyPen and model.spec.bn == "naive" and model.spec.content == "drawings":
        return DescribingEncoder(model, plain)
    return plain


def open_model(path: Path | str | None = None, device: str = "auto") -> Encoder:
    """Open a few-shot model as an `Encoder`.

    Args:
        path: A model's file from a study. By default, the bundled one for drawings.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The encoder. With the head `auto`, the model classifies in its own way.

    Example:
        >>> open_model().framing.channels
        1
    """
    hardware = Hardware.model_validate({"device": device})
    model = load_model(path or BUNDLED).to(hardware.torch_device())
    return as_encoder(model, str(path) if path else BUNDLED.stem)
