"""Which recogniser suits a support set, and what it then sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor

from shiftshot.common.digests import pixel_digest
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import Content
from shiftshot.images.reading import Examples
from shiftshot.methods.base import load_model
from shiftshot.own_images.content import Trial, content_of, looked_at, trial
from shiftshot.own_images.look import look_of
from shiftshot.own_images.options import Options, with_head
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.encoders.backbone import open_backbone
from shiftshot.transfer.encoders.hub import DEFAULT_BACKBONE, INSTALL_ADVICE
from shiftshot.transfer.encoders.model import open_model
from shiftshot.transfer.head import head_class
from shiftshot.transfer.recogniser import AUTO, Recogniser


@dataclass(frozen=True)
class Choice:
    recogniser: Recogniser
    framing: Framing
    reason: str

    @classmethod
    def of(cls, options: Options, content: Content, reason: str) -> "Choice":
        recogniser = open_recogniser(options, content)
        framing = replace(recogniser.framing, ink=options.ink, bands=bands_of(options))
        return cls(recogniser, framing, reason)

    def __str__(self) -> str:
        return f"{self.framing.content}, as {self.reason}"


def choose(
    options: Options,
    images: Sequence[ImageLike],
    labels: Sequence[int],
    examples: Examples | None = None,
    groups: Tensor | None = None,
) -> Choice:
    """Decide from the examples alone. Broken ones are passed over here."""
    if options.model and options.backbone:
        raise InputError("give a model or a backbone, not both")
    if options.backbone and options.content == "drawings":
        raise InputError("a backbone is for photos; for drawings, leave it out")
    if not options.ridge > 0:
        raise InputError(f"ridge: should be above 0, got {options.ridge}")
    choice = partial(Choice.of, options)
    if options.model:
        chosen = choice("drawings", "the model was trained on those")
        if options.content not in ("auto", chosen.framing.content):
            raise InputError(f"{options.model} was trained on {chosen.framing.content}")
        return chosen
    if options.content != "auto":
        return choice(options.content, "asked")
    if not is_left_to_examples(options):
        return choice("photos", "a backbone was given" if options.backbone else "the head needs")
    examples = examples or Examples.of(images, labels, options.channels or ())
    sampled, pictures = list(examples.sample), list(examples.sample.values())
    framing = replace(symbol_framing(options), windows=examples.windows)
    digests = [picture.source or pixel_digest(picture.pixels) for picture in pictures]
    looks = [look_of(pictures[place], framing) for place in looked_at(digests)]

    def tried(content: Content) -> Trial | None:
        plain = Choice.of(options.model_copy(update={"head": AUTO}), content, "")
        images = [examples.images[position] for position in sampled]
        batches = embed(images, plain.recogniser.encoder, examples.settle(plain.framing), Faults())
        rows = torch.cat([batch.rows for batch in batches])
        own = None if groups is None else groups[sampled]
        return trial(plain.recogniser, rows, torch.tensor(labels)[sampled], own)

    return choice(*content_of(looks, [labels[position] for position in sampled], tried))


def is_left_to_examples(options: Options) -> bool:
    """Whether no option says or implies what the content is."""
    is_given = options.model or options.backbone or options.content != "auto"
    head = head_class(options.head)
    return not (is_given or head.reads == "network" or head.needs_backbone)


def symbol_framing(options: Options) -> Framing:
    return Choice.of(options.model_copy(update={"head": AUTO}), "drawings", "").framing


def open_recogniser(options: Options, content: Content) -> Recogniser:
    if content == "drawings" or options.model:
        return with_head(open_model(options.model, options.device), options)
    if not find_spec("transformers"):
        raise InputError(INSTALL_ADVICE)
    name = options.backbone or DEFAULT_BACKBONE
    return with_head(open_backbone(name, options.device, options.size), options)


def bands_of(options: Options) -> tuple[int, ...]:
    """The bands to read: those asked for, or else those that the user's model was trained on."""
    if options.model and not options.channels and (held := load_model(options.model).spec.framing):
        return held.bands
    return options.channels or ()
