"""`--content auto`: drawings or photos, by measuring both wherever the examples allow it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import Content, Ink
from shiftshot.images.reading import Examples
from shiftshot.own_images.look import is_symbol_in_cell, looks_drawn, surviving_share
from shiftshot.transfer.calibration import fit_sharpness, held_out_scores
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.recogniser import Recogniser

LOOKED_AT = 12
SURVIVING = 0.87  # The share of a drawing's lines, below which it is a sketch and not a symbol.
FEWEST_TRIED = 6  # Examples that can be left out.
UNBEATABLE = 0.96  # The mean probability of the right label.
BY_LOOK = 0.15  # The lead of the recogniser that the look suggests, over the root of those tried.
ADVICE = "The `photos` extra, with its backbone, would probably do better"


class Trial(NamedTuple):
    accuracy: float
    sureness: float  # The mean probability of the right label, which is the steadier of the two.
    tried: int


def content_of(
    examples: Examples, labels: Sequence[int], ink: Ink, opened: Callable[[Content], Recogniser]
) -> tuple[Content, str]:
    """The content, and the reason. Drawings need no backbone, even if one would suit them."""
    drawings = opened("drawings")
    framing = replace(drawings.framing, ink=ink, bands=examples.bands, windows=examples.windows)
    drawn, detailed, reason = _look(examples, framing)
    guess: Content = "drawings" if drawn and not detailed else "photos"
    other: Content = "photos" if guess == "drawings" else "drawings"
    counts = np.bincount([labels[position] for position in examples.sample])
    measurable = np.count_nonzero(counts) > 1 and counts[counts > 1].sum() >= FEWEST_TRIED
    trials: dict[Content, Trial] = {}
    for content in (guess, other):
        try:
            recogniser = drawings if content == "drawings" else opened(content)
        except InputError:
            if not drawn:
                raise
            doubtful = detailed or trials["drawings"].accuracy < 0.8
            return "drawings", f"{reason}. {ADVICE}" if doubtful else reason
        if not measurable:
            return guess, reason
        trials[content] = _tried(recogniser, examples, labels, ink)
        if trials[guess].sureness >= UNBEATABLE:
            return guess, reason
    lead = trials[other].sureness - trials[guess].sureness
    return other if lead > BY_LOOK / trials[guess].tried ** 0.5 else guess, (
        f"{reason}, and their leave-one-out accuracy is {trials['drawings'].accuracy:.2f} as "
        f"drawings and {trials['photos'].accuracy:.2f} as photos"
    )


def _look(examples: Examples, framing: Framing) -> tuple[bool, bool, str]:
    """Whether they look drawn, whether in more detail than framing keeps, and those in words."""
    sample = list(examples.sample.values())
    pictures = [framing.windowed(p) for p in sample[:: -(-len(sample) // LOOKED_AT) or 1]]
    drawn = [p for p in pictures if looks_drawn(p) or is_symbol_in_cell(p, framing)]
    words = f"{len(drawn)} of {len(pictures)} examples look drawn"
    if pictures and len(drawn) <= len(pictures) / 2:
        return False, False, words
    share = np.median([surviving_share(picture, framing) for picture in drawn] or [1])
    if share >= SURVIVING:
        return True, False, words
    return True, True, f"{words}, but a symbol's frame keeps only {share:.0%} of their lines"


def _tried(recogniser: Recogniser, examples: Examples, labels: Sequence[int], ink: Ink) -> Trial:
    positions = list(examples.sample)
    framing = examples.settle(replace(recogniser.framing, ink=ink))
    images = [examples.images[position] for position in positions]
    batches = list(embed(images, recogniser.encoder, framing, Faults()))
    classes = torch.tensor([labels[positions[f.position]] for b in batches for f in b.images])
    rows = torch.cat([batch.rows for batch in batches])
    scores, answers = held_out_scores(recogniser, rows, classes.unique(return_inverse=True)[1])
    chances = (fit_sharpness(scores, answers, recogniser.sharpness) * scores).softmax(1)
    right = (scores.argmax(1) == answers).float().mean()
    return Trial(float(right), float(chances.gather(1, answers[:, None]).mean()), len(answers))
