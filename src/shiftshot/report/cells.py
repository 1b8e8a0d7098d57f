"""A run's result, as the cells of a table."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

Result = dict[str, Any]
ReadRun = Callable[[str], Result]
COLUMNS = ("train_domains", "test_domains")


def cells(result: Result, *, by_domain: bool = False) -> dict[str, dict[str, float]]:
    """A run's estimates by column, each with `accuracy` and `ci95`."""
    columns = {}
    for split, average in zip(("train", "test"), COLUMNS, strict=True):
        for entry in result["per_domain"] if by_domain else ():
            if entry["split"] == split:
                columns[entry["domain"]] = {key: entry[key] for key in ("accuracy", "ci95")}
        if average in result:  # Held-out domains may lack the classes that pre-training scores.
            columns[average] = result[average]
    return columns


def mean_over_domains(result: Result, measure: str, split: str) -> float:
    return fmean(entry[measure] for entry in result["per_domain"] if entry["split"] == split)
