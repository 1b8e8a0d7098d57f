"""The figures that the thesis prints in its Tables 1-8."""

import csv
from functools import cache
from pathlib import Path

from shiftshot.studies.thesis.report.tables import RUNS

PUBLISHED = Path(__file__).with_name("published.csv")


@cache
def published_cells() -> dict[tuple[str, str, str], float]:
    with PUBLISHED.open() as file:
        return {
            (f"table{r['table']}", r["row"], r["column"]): float(r["accuracy"])
            for r in csv.DictReader(file)
        }


def published_accuracy(run: str, column: str) -> float | None:
    """The thesis's figure for a run, if a table has one."""
    cells = published_cells().items()
    return next((v for (_, row, c), v in cells if (RUNS.get(row, row), c) == (run, column)), None)
