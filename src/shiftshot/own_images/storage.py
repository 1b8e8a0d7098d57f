"""The file of a fitted classifier.

It holds the examples as the recogniser takes them. For drawings it also holds the model, so that a
later release, with another bundled model, gives the same answers. A backbone is only named. It
holds no picture, unless the recogniser takes pixels and the user allows that.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.common.hardware import Hardware
from shiftshot.common.limits import Side
from shiftshot.common.modelfile import ModelFile, rebuild
from shiftshot.images.framing import Framing
from shiftshot.images.intensity import Kind, Window
from shiftshot.images.kinds import Ink
from shiftshot.methods.base import Spec, build
from shiftshot.own_images.options import Device, Options, with_head
from shiftshot.transfer.calibration import Calibration, with_trial
from shiftshot.transfer.encoders.backbone import BackboneEncoder, open_backbone
from shiftshot.transfer.encoders.base import Encoder
from shiftshot.transfer.encoders.first_backbone import FirstBackbone
from shiftshot.transfer.encoders.hub import REVISIONS
from shiftshot.transfer.encoders.model import ModelEncoder, as_encoder
from shiftshot.transfer.encoders.shortlist import DescribingEncoder
from shiftshot.transfer.fitted import FittedTask
from shiftshot.transfer.recogniser import Recogniser

KIND = "few-shot classifier"
WEIGHTS = "model."


class ClassifierState(NamedTuple):
    """All that a fitted classifier holds."""

    task: FittedTask
    framing: Framing
    digests: list[str]  # Of the examples' pixels, or empty strings. They know a picture again.
    classes: np.ndarray
    options: Options
    trial_accuracy: float | None = None  # With each group of examples left out in turn.

    def calibrated(self) -> "ClassifierState":
        task, held_out = with_trial(self.task)
        return self._replace(task=task, trial_accuracy=held_out.accuracy if held_out else None)

    def labels_by_digest(self) -> dict[str, int]:
        """Without the pictures that are examples of two classes."""
        pairs = set(zip(self.digests, self.task.labels.tolist(), strict=True))
        labels = Counter(digest for digest, _ in pairs)
        return {digest: label for digest, label in pairs if labels[digest] == 1}


class Answering(Config):
    """The params that can be changed without fitting again."""

    unknown_below: float | None = None
    together: bool = False


class _Params(Options, Answering): ...


class _Header(Config):
    params: _Params
    classes: list[bool | int | float | str]
    label_type: str | None  # As NumPy writes it.
    ink: Ink
    rows: bool
    whole: bool
    windows: dict[Kind, Window]
    reading: Literal[1, 2]
    sharpness: PositiveFloat
    familiar_above: float | None
    usual_distance: PositiveFloat | None
    trial_accuracy: float | None = None
    digests: list[str] = []
    model: dict[str, Any] | None = None
    backbone: str | None = None
    own_features: bool = True  # Whether those of the backbone are its own family's.
    size: Side


def holds_pictures(recogniser: Recogniser) -> bool:
    """A study's model adapts to each task from the examples' pixels, so those are its inputs."""
    return isinstance(recogniser.encoder, ModelEncoder)


def check_target(path: Path, option: str = "save", kind: str = KIND) -> None:
    """Refuse to replace any file but one of that kind."""
    if path.exists() and (path.is_dir() or path.stat().st_size):
        try:
            ModelFile.read(path, kind)
        except InputError:
            raise InputError(
                f"{option}: {path} exists and is not a saved {kind.split()[-1]}"
            ) from None


def write(
    path: Path | str, state: ClassifierState, answering: Answering, pictures: bool = False
) -> None:
    check_target(Path(path))
    task, framing, labels = state.task, state.framing, state.classes
    if holds_pictures(task.recogniser) and not pictures:
        raise InputError(
            f"this classifier needs the examples' own pixels, at {framing.size} a side, so its "
            "file would show them. To allow that, give --save-pictures, or save(..., pictures=True)"
        )
    classes = (labels.view(np.int64) if labels.dtype.kind in "mM" else labels).tolist()
    if not all(isinstance(label, bool | int | float | str) for label in classes):
        raise InputError(
            "only a classifier whose labels are strings, numbers or dates can be saved"
        )
    params = state.options.model_dump(mode="json", exclude={"device"}) | answering.model_dump()
    header = {"params": params, "classes": classes, "label_type": labels.dtype.str}
    header |= vars(task.calibration)
    header |= {"digests": state.digests, "trial_accuracy": state.trial_accuracy}
    header |= {
        k: getattr(framing, k) for k in ("ink", "rows", "size", "whole", "windows", "reading")
    }
    held = {"inputs": task.inputs, "labels": task.labels, "groups": task.groups}
    tensors = {key: values.clone() for key, values in held.items()}
    if (prior := task.recogniser.prior) is not None:
        tensors["prior"] = prior
    encoder = getattr(task.recogniser.encoder, "backbone", task.recogniser.encoder)
    if isinstance(encoder, ModelEncoder | DescribingEncoder):
        header["model"] = encoder.model.spec.model_dump(mode="json")
        tensors |= encoder.model.state_dict(prefix=WEIGHTS)
    else:
        assert isinstance(encoder, BackboneEncoder)
        header |= {
            "backbone": lasting_name(encoder),
            "own_features": type(encoder) is BackboneEncoder,
        }
        tensors["signature"] = encoder.signature
    ModelFile(KIND, header, tensors).write(path)


def read(
    path: Path | str, device: Device, backbone: str | None = None
) -> tuple[ClassifierState, Answering]:
    """`backbone` says where the one that the file names is now."""
    file = ModelFile.read(path, KIND)
    header = parse(_Header, file.spec, str(path))
    params = header.params
    if backbone:
        params = params.model_copy(update={"backbone": backbone})
    try:
        inputs, labels = file.tensors["inputs"], file.tensors["labels"]
        # An earlier release counted every example, and its files keep their answers.
        groups = file.tensors.get("groups", torch.arange(len(labels)))
        digests = header.digests or [""] * len(labels)
        whole = len(inputs) == len(labels) == len(groups) == len(digests)
        whole = whole and groups.unique().tolist() == list(range(len(groups.unique())))
        if not whole or labels.unique().tolist() != list(range(len(header.classes))):
            raise InputError(f"{path}: its examples and its classes do not match")
        encoder = _encoder(path, file, header, device, backbone)
    except KeyError as error:
        raise InputError(f"{path}: a classifier's file without its {error}") from error
    recogniser = with_head(encoder, params, file.tensors.get("prior"))
    kept = {key: getattr(header, key) for key in ("ink", "rows", "whole", "windows", "reading")}
    framing = replace(recogniser.framing, **kept, bands=params.channels or recogniser.framing.bands)
    calibration = Calibration(header.sharpness, header.familiar_above, header.usual_distance)
    task = FittedTask(recogniser, inputs, labels, groups, calibration)
    classes = np.array(header.classes, header.label_type)
    options = parse(
        Options, params.model_dump(include=set(Options.model_fields)) | {"device": device}
    )
    answering = Answering(unknown_below=params.unknown_below, together=params.together)
    state = ClassifierState(task, framing, digests, classes, options, header.trial_accuracy)
    return state, answering


def _encoder(
    path: Path | str, file: ModelFile, header: _Header, device: Device, moved: str | None
) -> Encoder:
    if header.backbone is None:
        if moved:
            raise InputError(f"{path}: holds its own model, so it takes no backbone")
        weights = {
            k.removeprefix(WEIGHTS): v for k, v in file.tensors.items() if k.startswith(WEIGHTS)
        }
        inner = ModelFile("few-shot", header.model or {}, weights)
        model = rebuild(inner, path, lambda spec: build(parse(Spec, spec, "spec")))
        model.eval().requires_grad_(False).to(Hardware(device=device).torch_device())
        return as_encoder(model, model.spec.method)
    opened = open_backbone if header.own_features else FirstBackbone
    return reopened(
        path,
        moved or header.backbone,
        file.tensors["signature"],
        lambda name: opened(name, device, header.size),
    )


def reopened(
    path: Path | str, name: str, signature: Tensor, opened: Callable[[str], BackboneEncoder]
) -> BackboneEncoder:
    """The backbone that a saved file names, if it is still the same network."""
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise InputError(
            f"{path}: its backbone is no longer in {name}; give its folder as --backbone"
        )
    now = (encoder := opened(name)).signature
    if now.shape != signature.shape or F.cosine_similarity(now, signature) < 0.99:
        raise InputError(f"{path}: the backbone {name} has changed since; fit it again")
    return encoder


def lasting_name(encoder: BackboneEncoder) -> str:
    if (folder := Path(encoder.name)).is_dir():
        return str(folder.resolve())
    pinned = "@" in encoder.name or encoder.name in REVISIONS
    return encoder.name if pinned else f"{encoder.name}@{encoder.revision}"
