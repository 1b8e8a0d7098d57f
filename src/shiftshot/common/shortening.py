"""How a rehearsal shortens a long loop: it takes a few of the real steps, and skips the rest."""

import math
import os
from collections.abc import Iterable

VARIABLE = "SHIFTSHOT_REHEARSAL"


def spread(count: int, steps: int) -> set[int]:
    """Up to `count` evenly spaced step numbers, counted from 1, with the last among them."""
    return {math.ceil(steps * (i + 1) / count) for i in range(count)}


def steps_to_take(steps: range, rehearsed: int = 20) -> Iterable[int]:
    """All of them, or in a rehearsal the first and an even spread of the others.

    Those keep their own numbers. So every phase of a schedule runs, and a schedule of another
    length gives another result.
    """
    if VARIABLE not in os.environ:
        return steps
    return [
        index
        for index in sorted(n - 1 for n in {1, *spread(rehearsed, steps.stop)})
        if index in steps
    ]
