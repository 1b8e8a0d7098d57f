"""Means with 95% intervals."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

Z95 = 1.96


def stratified_mean(strata: Iterable[ArrayLike]) -> tuple[float, float]:
    """The mean of the strata's means, and the half-width of its 95% interval.

    The strata (domains) are fixed, so only the variation within them counts.
    """
    samples = [np.asarray(stratum, float) for stratum in strata]
    variance = sum(s.var(ddof=1) / len(s) for s in samples if len(s) > 1) / len(samples) ** 2
    return float(np.mean([s.mean() for s in samples])), Z95 * float(variance) ** 0.5


def estimate(strata: Iterable[ArrayLike]) -> dict[str, float]:
    accuracy, half_width = stratified_mean(strata)
    return {"accuracy": accuracy, "ci95": half_width}
