"""From a user's options to a recogniser."""

import warnings
from pathlib import Path
from typing import Literal

from torch import Tensor

from shiftshot.common.config import Config
from shiftshot.common.limits import Side
from shiftshot.common.modelfile import RELEASED, ModelFile
from shiftshot.images.faults import ImageWarning
from shiftshot.images.kinds import Bands, Ink
from shiftshot.transfer.encoders.base import FINAL, Encoder
from shiftshot.transfer.head import Head, head_class
from shiftshot.transfer.recogniser import AUTO, Recogniser

ContentChoice = Literal["auto", "drawings", "photos"]
Device = Literal["auto", "cpu", "cuda", "mps"]
RIDGE = 0.1


class Options(Config):
    content: ContentChoice = "auto"
    backbone: str | None = None
    model: Path | None = None
    ink: Ink = "auto"
    ridge: float = RIDGE
    device: Device = "auto"
    size: Side | None = None
    head: str = AUTO
    channels: Bands | None = None


def with_head(encoder: Encoder, options: Options, prior: Tensor | None = None) -> Recogniser:
    head = head_class(options.head)
    settings = {"ridge": options.ridge} if "ridge" in head.Settings.model_fields else {}
    if prior is None and head.pretrain.__func__ is not Head.pretrain.__func__:  # type: ignore[attr-defined]
        prior = _bundled_prior(options.head, encoder)
    return Recogniser.of(encoder, options.head, settings, prior=prior)


def _bundled_prior(head: str, encoder: Encoder) -> Tensor | None:
    if (path := RELEASED / f"{head}.safetensors").exists():
        file = ModelFile.read(path, "prior")
        weights = file.spec["weights"]
        if weights == encoder.weights_digest if weights else file.spec["encoder"] == encoder.name:
            return file.tensors[FINAL].float()
    message = f"{head} has not been pre-trained for {encoder.name}, so it starts from nothing"
    warnings.warn(message, ImageWarning, stacklevel=2)
    return None
