"""One result from the results of a run's several seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from shiftshot.report.cells import Result

BULKY = ("episodes", "classes", "development", "rescored")  # Of these, only the mean is kept.


def combine(results: Sequence[Result]) -> Result:
    """The mean of every number. An accuracy's interval also covers its spread over the seeds."""
    if len(results) == 1:
        return results[0]
    # What differs is kept for each seed, so that later comparisons know the run's training noise.
    varying = [
        k for k in results[0] if k not in BULKY and any(r[k] != results[0][k] for r in results)
    ]
    seeds = [{key: result[key] for key in varying} for result in results]
    return _mean(results) | {"seed": results[0]["seed"], "seeds": seeds}


def _mean(values: Sequence[Any]) -> Any:
    first = values[0]
    if isinstance(first, dict):
        means = {key: _mean([value[key] for value in values]) for key in first}
        if "ci95" in first:
            accuracies = [value["accuracy"] for value in values]
            error = np.std(accuracies, ddof=1) / len(values) ** 0.5
            means["ci95"] = float(np.hypot(means["ci95"], stdtrit(len(values) - 1, 0.975) * error))
        return means
    if isinstance(first, list):
        return [_mean(members) for members in zip(*values, strict=True)]
    if isinstance(first, str) or all(value == first for value in values):
        return first
    return float(np.mean(values))


def repeats(result: Result) -> list[Result]:
    """A run's result under each of its seeds."""
    return [result | own for own in result.get("seeds", [{}])]
