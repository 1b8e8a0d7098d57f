"""The share of an export's labels that would be right, from the random checks alone.

A check's answer is kept apart. The page treats its picture as any other, and the model never learns
from it. So the checked pictures remain a fair sample of the labels, however the work goes on.
"""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from scipy.stats import hypergeom

FEWEST_CHECKED = 10  # For a figure to be shown.
TAIL = 0.025


class Estimate(NamedTuple):
    share: float
    least: float
    most: float


@lru_cache(maxsize=4)
def share_right(pictures: int, right: int, wrong: int, skipped: int = 0) -> Estimate:
    """With an exact 95% interval. The export corrects the wrong labels that the checks found.

    A skipped picture may be a hard one, so it counts as wrong for one end and right for the other.
    """
    drawn, faulty = right + wrong + skipped, range(pictures + 1)
    fewest = bisect_left(
        faulty, True, key=lambda count: hypergeom.sf(wrong - 1, pictures, count, drawn) > TAIL
    )
    beyond = bisect_left(
        faulty,
        True,
        key=lambda count: hypergeom.cdf(wrong + skipped, pictures, count, drawn) <= TAIL,
    )
    likely = wrong / (right + wrong) * (pictures - right - wrong)
    return Estimate(
        *(1 - max(0, left) / pictures for left in (likely, beyond - 1 - wrong, fewest - wrong))
    )
