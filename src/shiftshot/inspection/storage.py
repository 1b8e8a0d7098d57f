"""The file of a fitted inspector: patches' features without their places, and a backbone's name."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import Field

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Side
from shiftshot.common.modelfile import ModelFile
from shiftshot.images.intensity import Kind, Window
from shiftshot.images.kinds import Bands
from shiftshot.inspection.bank import Bank, Held
from shiftshot.inspection.normals import Normals
from shiftshot.inspection.patches import DEPTHS, PatchReader
from shiftshot.own_images.options import Device
from shiftshot.own_images.storage import check_target, lasting_name, reopened
from shiftshot.transfer.encoders.backbone import open_backbone

KIND = "inspector"


class Settings(Config):
    false_alarms: float = Field(default=0.05, gt=0, lt=1)
    backbone: str | None = None
    size: Side | None = None
    device: Device = "auto"
    channels: Bands | None = None


class InspectorState(NamedTuple):
    reader: PatchReader
    normals: Normals
    settings: Settings


class _Header(Config):
    settings: Settings
    backbone: str
    size: Side
    windows: dict[Kind, Window]


def write(path: Path | str, state: InspectorState) -> None:
    check_target(Path(path), kind=KIND)
    (backbone, framing), normals = (state.reader.backbone, state.reader.framing), state.normals
    settings = state.settings.model_dump(mode="json", exclude={"device"})
    header = {"settings": settings, "backbone": lasting_name(backbone), "size": backbone.size}
    tensors = {"signature": backbone.signature}
    tensors |= {key: torch.from_numpy(getattr(normals, key)) for key in ("scores", "weights")}
    for place, held in enumerate(normals.bank.layers):
        tensors |= {f"patches_{place}": held.patches, f"novelty_{place}": held.novelty}
    ModelFile(KIND, header | {"windows": framing.windows}, tensors).write(path)


def read(path: Path | str, device: Device, moved: str | None = None) -> InspectorState:
    file = ModelFile.read(path, KIND)
    header, tensors = parse(_Header, file.spec, str(path)), file.tensors
    changes = {"device": device, **({"backbone": moved} if moved else {})}
    settings = parse(Settings, dict(header.settings) | changes)
    try:
        backbone = reopened(
            path,
            moved or header.backbone,
            tensors["signature"],
            lambda name: open_backbone(name, device, header.size),
        )
        layers = [(tensors[f"patches_{n}"], tensors[f"novelty_{n}"]) for n in range(len(DEPTHS))]
        scores, weights = (tensors[key].numpy() for key in ("scores", "weights"))
    except KeyError as error:
        raise InputError(f"{path}: an inspector's file without its {error}") from error
    if scores.shape != weights.shape or any(
        p.ndim != 2 or p.shape[:1] != n.shape for p, n in layers
    ):
        raise InputError(f"{path}: its parts do not match")
    where = backbone.device
    bank = Bank(
        [
            Held(p.to(where, backbone.dtype), n.to(where), torch.full(n.shape, -1, device=where))
            for p, n in layers
        ]
    )
    framing = replace(backbone.framing, bands=settings.channels or (), windows=header.windows)
    return InspectorState(PatchReader(backbone, framing), Normals(bank, scores, weights), settings)
