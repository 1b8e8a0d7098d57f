"""The study's results as a tidy table."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from shiftshot.pipeline.revisions import Revision
from shiftshot.report.cells import Result
from shiftshot.report.seeds import repeats
from shiftshot.studies.results import whole_run

COLUMNS = [
    *("run", "seed", "classes", "domain", "domain_split", "accuracy", "ci95"),
    *("method", "embedding", "bn", "oracle", "training_images", "profile", "data"),
]


def frame_at(revision: Revision) -> pd.DataFrame:
    names = (file.stem for file in revision.files(Path("metrics/runs")))
    return tidy({name: whole_run(name, revision.load) for name in names})


def tidy(results: Mapping[str, Result]) -> pd.DataFrame:
    rows = (
        {**seed, "data": seed["data"]["name"], "run": run, **cell}
        for run, result in results.items()
        for seed in repeats(result)
        for cell in _cells(seed)
    )
    return pd.DataFrame(rows, columns=COLUMNS)


def _cells(result: Result) -> Iterator[dict[str, Any]]:
    # Pre-training is scored on held-out drawings of the training classes.
    by_classes = {"test" if "episodes" in result else "train": result}
    if "episodes" in result:
        by_classes["train"] = result["combinations"]["train_classes"]
    for classes, scores in by_classes.items():
        for cell in scores.get("per_domain", ()):
            yield cell | {"classes": classes, "domain_split": cell["split"]}
