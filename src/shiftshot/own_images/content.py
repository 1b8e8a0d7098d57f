"""`--content auto`: drawings or photos, by the examples' look, and if need be by a trial."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.images.kinds import Content
from shiftshot.own_images.look import Look
from shiftshot.transfer.calibration import with_trial
from shiftshot.transfer.recogniser import Recogniser

LOOKED_AT = 12
PLAINLY_PHOTOS = 0.2  # With no greater share of examples that look drawn, nothing is tried.
FEWEST_SYMBOLS = 0.4  # As a share. Many a blurred symbol looks like a photograph.
FEWEST_TRIED = 6  # Examples that can be left out.
UNBEATABLE = 0.96  # The mean probability of the right label.
# The lead that a trial needs to overrule each look, over the root of the examples that were tried.
OVERRULING: dict[Content, float] = {"drawings": 0.1, "photos": 0.4}


class Trial(NamedTuple):
    accuracy: float
    sureness: float  # The mean probability of the right label, which is the steadier of the two.
    tried: float  # As many examples, in equal classes, would say as much.


def looked_at(digests: Sequence[str]) -> list[int]:
    """The places of the examples whose look counts. Their content picks them, not their names."""
    return sorted(range(len(digests)), key=digests.__getitem__)[:LOOKED_AT]


def content_of(
    looks: Sequence[Look], labels: Sequence[int], tried: Callable[[Content], Trial | None]
) -> tuple[Content, str]:
    """The content, and the reason. `labels` are those of the examples that `tried` uses."""
    counts = Counter(looks)
    drawn = counts["symbol"] + counts["detailed"]
    reason = f"{drawn} of {len(looks)} examples look drawn"
    if looks and drawn <= PLAINLY_PHOTOS * len(looks):
        return "photos", reason
    guess: Content = "drawings"
    if counts["detailed"] and 2 * counts["detailed"] >= counts["symbol"]:
        guess, reason = "photos", f"{reason}, but {counts['detailed']} are no plain symbols"
    elif counts["symbol"] < FEWEST_SYMBOLS * len(looks):
        guess = "photos"
    sizes = Counter(labels).values()
    if len(sizes) < 2 or sum(size for size in sizes if size > 1) < FEWEST_TRIED:
        return guess, reason
    if not (first := tried(guess)) or first.sureness >= UNBEATABLE:
        return guess, reason
    other: Content = "photos" if guess == "drawings" else "drawings"
    try:
        second = tried(other)
    except InputError as error:  # Symbols need no backbone, even if one might suit them.
        advice = f". A backbone might do better, but: {error}" if first.accuracy < 0.8 else ""
        return guess, reason + advice
    if not second:
        return guess, reason
    accuracy = {guess: first.accuracy, other: second.accuracy}
    lead = second.sureness - first.sureness + second.accuracy - first.accuracy
    overruled = lead / 2 > OVERRULING[guess] / min(first.tried, second.tried) ** 0.5
    return other if overruled else guess, (
        f"{reason}, and their leave-one-out accuracy is {accuracy['drawings']:.2f} as drawings "
        f"and {accuracy['photos']:.2f} as photos"
    )


def trial(
    recogniser: Recogniser, rows: Tensor, labels: Tensor, groups: Tensor | None = None
) -> Trial | None:
    """Every class weighs the same in it. There is none if too few examples can be left out."""
    classes = labels.unique(return_inverse=True)[1]
    if classes.max() < 1:
        return None
    task, held = with_trial(recogniser.learn(rows, classes, groups))
    if not (held and task.calibration) or held.weights.sum() < FEWEST_TRIED - 0.5:
        return None
    chances = (task.calibration.sharpness * held.scores).softmax(1)
    sizes = held.labels.bincount(held.weights)[held.labels.unique()]
    return Trial(
        held.accuracy,
        held.balanced(chances.gather(1, held.labels[:, None])[:, 0]),
        float(len(sizes) ** 2 / sizes.reciprocal().sum()),
    )
