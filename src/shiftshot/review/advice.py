"""What is most worth doing next, and when more labelling would gain little."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shiftshot.review.estimate import Estimate

# Questions are the pictures that the model finds hardest. Once it gets this many in a row right,
# few of the others are wrong. After a poor random check, it takes longer to say so.
STREAK, LONG_STREAK = 10, 25
GOOD = 0.95
CHECKS = 30


class Advice(NamedTuple):
    view: Literal["groups", "questions", "unusual", "mislabelled", "check", "export", "wait"]
    words: str


class Facts(NamedTuple):
    pictures: int
    waiting: int
    unlabelled: int
    groups: int  # That are left to name.
    has_examples: bool  # From --support or --labels.
    can_guess: bool
    agreed: Sequence[bool]  # With the suggestion, for each question in turn.
    suspects: int
    checks: int
    estimate: Estimate | None


def advise(facts: Facts) -> Advice:
    if facts.waiting == facts.pictures:
        return Advice("wait", "The first pictures are being read.")
    has_moved_on = facts.can_guess and (facts.has_examples or len(facts.agreed) >= STREAK / 2)
    if facts.groups and not has_moved_on:
        return Advice("groups", f"Name groups of look-alikes. {_count(facts.groups)} left.")
    streak = _streak(facts.agreed)
    is_poor = facts.estimate is not None and facts.estimate.share < GOOD
    needed = LONG_STREAK if is_poor else STREAK
    if facts.unlabelled and (streak < needed or not facts.can_guess):
        words = f"Answer questions until {needed} suggestions in a row are right. So far: {streak}."
        return Advice("questions", words)
    if facts.waiting:
        return Advice("wait", "Wait until the rest of the pictures have been read.")
    if facts.suspects:
        return Advice(
            "mislabelled", f"Look again at labels that may be wrong. {_count(facts.suspects)} left."
        )
    if (left := min(CHECKS, facts.pictures) - facts.checks) > 0:
        return Advice(
            "check", f"More labelling would gain little. Check {left} more at random, for a figure."
        )
    if is_poor:
        return Advice(
            "check", "The checks found wrong labels. Look through each class, and correct them."
        )
    return Advice("export", "More labelling would gain little. Export the labels.")


def advise_inspection(facts: Facts, are_normal: Sequence[bool]) -> Advice:
    """`are_normal` has each of the person's labels in turn."""
    if facts.waiting == facts.pictures:
        return Advice("wait", "The normal pictures are being read.")
    if facts.unlabelled and (_streak(are_normal) < STREAK or facts.waiting):
        words = f"Label the most unusual until {STREAK} in a row are normal."
        return Advice("unusual", f"{words} So far: {_streak(are_normal)}.")
    return Advice("export", "The rest are less unusual than those. Export the labels.")


def _streak(outcomes: Sequence[bool]) -> int:
    return next(
        (count for count, outcome in enumerate(outcomes[::-1]) if not outcome), len(outcomes)
    )


def _count(number: int) -> str:
    return "One is" if number == 1 else f"{number:,} are"
