"""The file of a fitted classifier.

It holds the examples as the recogniser takes them. For drawings it also holds the model, so that a
later release, with another bundled model, gives the same answers. A backbone is only named.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Side
from shiftshot.common.modelfile import ModelFile, rebuild
from shiftshot.data.settings import Ink
from shiftshot.methods.base import Spec, build
from shiftshot.own_images.backbone import Backbone, open_backbone
from shiftshot.own_images.choosing import Device, Options
from shiftshot.own_images.fitted import Fitted
from shiftshot.own_images.recognisers import BackboneRecogniser, ModelRecogniser, Recogniser
from shiftshot.training.hardware import Hardware

KIND = "few-shot classifier"
WEIGHTS = "model."


class Stored(NamedTuple):
    fitted: Fitted
    classes: np.ndarray
    params: dict[str, Any]


class _Params(Options):
    unknown_below: float | None = None


class _Header(Config):
    params: _Params
    classes: list[bool | int | float | str]
    ink: Ink
    rows: bool
    sharpness: PositiveFloat
    model: dict[str, Any] | None = None
    backbone: str | None = None
    size: Side


def write(path: Path | str, stored: Stored) -> None:
    fitted, classes = stored.fitted, stored.classes.tolist()
    if not all(isinstance(label, bool | int | float | str) for label in classes):
        raise InputError("only a classifier whose labels are strings or numbers can be saved")
    header = {"params": stored.params, "classes": classes, "sharpness": fitted.sharpness}
    header |= {"ink": fitted.framing.ink, "rows": fitted.framing.rows, "size": fitted.framing.size}
    tensors = {key: getattr(fitted, key).clone() for key in ("inputs", "labels", "thumbnails")}
    if isinstance(recogniser := fitted.recogniser, ModelRecogniser):
        header["model"] = recogniser.model.spec.model_dump(mode="json")
        tensors |= recogniser.model.state_dict(prefix=WEIGHTS)
    elif isinstance(recogniser, BackboneRecogniser):
        folder = Path(recogniser.backbone.name)
        header["backbone"] = str(folder.resolve()) if folder.is_dir() else recogniser.backbone.name
        tensors["signature"] = _signature(recogniser.backbone)
    ModelFile(KIND, header, tensors).write(path)


def read(path: Path | str, device: Device) -> Stored:
    file = ModelFile.read(path, KIND)
    header = parse(_Header, file.spec, str(path))
    try:
        inputs, labels, pictures = (file.tensors[key] for key in ("inputs", "labels", "thumbnails"))
        whole = len(inputs) == len(labels) == len(pictures)
        if not whole or labels.unique().tolist() != list(range(len(header.classes))):
            raise InputError(f"{path}: its examples and its classes do not match")
        recogniser = _recogniser(path, file, header, device)
    except KeyError as error:
        raise InputError(f"{path}: a classifier's file without its {error}") from error
    framing = replace(recogniser.framing, ink=header.ink, rows=header.rows)
    fitted = Fitted(recogniser, framing, inputs, labels, pictures, header.sharpness)
    params = header.params.model_dump(mode="json", exclude={"device"})
    return Stored(fitted, np.array(header.classes), params)


def _recogniser(path: Path | str, file: ModelFile, header: _Header, device: Device) -> Recogniser:
    if header.backbone is None:
        weights = {
            k.removeprefix(WEIGHTS): v for k, v in file.tensors.items() if k.startswith(WEIGHTS)
        }
        inner = ModelFile("few-shot", header.model or {}, weights)
        model = rebuild(inner, path, lambda spec: build(parse(Spec, spec, "spec")))
        model.eval().requires_grad_(False)
        return ModelRecogniser(model.to(Hardware(device=device).torch_device()))
    backbone = open_backbone(header.backbone, device, header.size)
    now, then = _signature(backbone), file.tensors["signature"]
    if now.shape != then.shape or F.cosine_similarity(now, then) < 0.99:
        raise InputError(f"{path}: the backbone {header.backbone} has changed since; fit it again")
    return BackboneRecogniser(backbone, header.params.ridge)


def _signature(backbone: Backbone) -> Tensor:
    """The features of a fixed picture, by which to know the backbone again."""
    ramp = torch.linspace(0, 1, backbone.size)
    waves = torch.stack([(ramp[:, None] * ramp * turns).sin() for turns in (5, 13, 29)])
    return backbone((127 * waves + 128).to(torch.uint8)[None])
