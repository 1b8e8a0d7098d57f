"""Scoring a folder study whose held-out domains lack the training classes.

Scoring also reports training classes in held-out domains, which such a study does not have. The
two functions that do so are in the stamp of every score, and a stale score costs its training. So
they are wrapped here, for folder studies alone, rather than edited.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, TaskShape
from shiftshot.pipeline.recipes import pretraining
from shiftshot.training import evaluation
from shiftshot.training.evaluation import evaluate_split
from shiftshot.training.supervised import evaluate_held_out


@contextmanager
def scoring_what_there_is() -> Iterator[None]:
    with (
        patch.object(evaluation, "evaluate_split", _episodes),
        patch.object(pretraining, "evaluate_held_out", _held_out),
    ):
        yield


def _without_lacking(benchmark: Benchmark, classes: int, images: int) -> Benchmark:
    """Less the held-out domains that lack that many training classes, of that many images."""
    domains = dict(benchmark.index.domains)
    for domain in benchmark.domains("test"):
        counts = benchmark.counts[domain, benchmark.classes("train")]
        if (counts > 0).sum() < classes or (counts[counts > 0] < images).any():
            domains[benchmark.domain_names[domain]] = "left out"
    return replace(benchmark, index=benchmark.index.model_copy(update={"domains": domains}))


def _episodes(
    model: Any, benchmark: Benchmark, store: ImageStore, shape: TaskShape, classes: str, count: int
) -> dict[str, Any]:
    if classes == "train":
        benchmark = _without_lacking(benchmark, shape.way, shape.shot + shape.queries)
    splits = tuple(split for split in ("train", "test") if benchmark.domains(split))
    return evaluate_split(model, benchmark, store, shape, classes, count, splits)


def _held_out(model: Any, benchmark: Benchmark, store: ImageStore) -> dict[str, Any]:
    benchmark = _without_lacking(benchmark, 1, 1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # An empty mean.
        result = evaluate_held_out(model, benchmark, store)
    if not benchmark.domains("test"):
        del result["test_domains"], result["classes"]["test_domains"]
    return result
