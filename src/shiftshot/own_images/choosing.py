"""Which recogniser suits a support set, and what it then sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Side
from shiftshot.data.benchmark import Content
from shiftshot.data.faults import Faults
from shiftshot.data.framing import Framing
from shiftshot.data.images import ImageLike
from shiftshot.data.reading import read_framed, voters
from shiftshot.data.settings import Ink
from shiftshot.own_images.backbone import DEFAULT_BACKBONE, can_open_backbones, open_backbone
from shiftshot.own_images.bundled import load
from shiftshot.own_images.calibration import held_out_scores
from shiftshot.own_images.content import looks_drawn
from shiftshot.own_images.recognisers import RIDGE, BackboneRecogniser, ModelRecogniser, Recogniser
from shiftshot.training.hardware import Hardware

ContentChoice = Literal["auto", "drawings", "photos"]
Device = Literal["auto", "cpu", "cuda", "mps"]
LOOKED_AT = 24
CLEAR_MAJORITY = 0.7
TRIAL_CLASSES, TRIAL_SHOTS = 10, 5


class Options(Config):
    content: ContentChoice = "auto"
    backbone: str | None = None
    model: Path | None = None
    ink: Ink = "auto"
    ridge: float = RIDGE
    device: Device = "auto"
    size: Side | None = None


@dataclass(frozen=True)
class Choice:
    recogniser: Recogniser
    framing: Framing
    reason: str

    def __str__(self) -> str:
        return f"{self.framing.content}, as {self.reason}"


def choose(options: Options, images: Sequence[ImageLike], labels: Sequence[int]) -> Choice:
    """Decide from the examples alone. Broken ones are passed over here."""
    if options.model and options.backbone:
        raise InputError("give a model or a backbone, not both")
    if options.backbone and options.content == "drawings":
        raise InputError("a backbone is for photos; for drawings, leave it out")
    if not options.ridge > 0:
        raise InputError(f"ridge: should be above 0, got {options.ridge}")

    def choice(content: Content, reason: str) -> Choice:
        recogniser = open_recogniser(options, content)
        return Choice(recogniser, replace(recogniser.framing, ink=options.ink), reason)

    if options.model:
        chosen = choice("drawings", "the model was trained on those")
        if options.content not in ("auto", chosen.framing.content):
            raise InputError(f"{options.model} was trained on {chosen.framing.content}")
        return chosen
    if options.content != "auto":
        return choice(options.content, "asked")
    if options.backbone:
        return choice("photos", "a backbone was given")
    votes = [looks_drawn(picture) for picture in voters(images, LOOKED_AT)]
    drawn = np.mean(votes) if votes else 1
    looks = f"{sum(votes)} of {len(votes)} examples look drawn"
    unclear = 1 - CLEAR_MAJORITY < drawn < CLEAR_MAJORITY
    if unclear and np.bincount(labels).min() > 1 and can_open_backbones():
        return _by_trial(lambda content: choice(content, looks), images, labels)
    return choice("drawings" if drawn > 0.5 else "photos", looks)


def open_recogniser(options: Options, content: Content) -> Recogniser:
    if content == "photos" and not options.model:
        backbone = open_backbone(options.backbone or DEFAULT_BACKBONE, options.device, options.size)
        return BackboneRecogniser(backbone, options.ridge)
    return ModelRecogniser(load(options.model).to(Hardware(device=options.device).torch_device()))


def _by_trial(
    choice: Callable[[Content], Choice], images: Sequence[ImageLike], labels: Sequence[int]
) -> Choice:
    """Whichever labels more of the examples correctly when they are left out in turn."""
    members = (
        np.flatnonzero(np.equal(labels, label)) for label in np.unique(labels)[:TRIAL_CLASSES]
    )
    tried = [int(position) for positions in members for position in positions[:TRIAL_SHOTS]]
    sample = [images[position] for position in tried]

    def accuracy(chosen: Choice) -> float:
        read = list(read_framed(sample, chosen.framing.decided_by(voters(sample)), Faults()))
        inputs = chosen.recogniser.inputs(stacked([framed.image for framed in read]))
        classes = torch.tensor([labels[tried[framed.position]] for framed in read])
        scores, answers = held_out_scores(
            chosen.recogniser, inputs, classes.unique(return_inverse=True)[1]
        )
        return float((scores.argmax(1) == answers).float().mean().nan_to_num())

    drawings, photos = choice("drawings"), choice("photos")
    as_drawings, as_photos = accuracy(drawings), accuracy(photos)
    reason = (
        f"{drawings.reason}, and their leave-one-out accuracy is {as_drawings:.2f} as drawings and "
        f"{as_photos:.2f} as photos"
    )
    return replace(photos if as_photos > as_drawings else drawings, reason=reason)


def stacked(images: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(images))
