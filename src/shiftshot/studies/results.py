"""Reading `metrics/`. A run's result is the mean over all the seeds that it was trained with."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from shiftshot.common.files import read_json
from shiftshot.pipeline.stage import Stage
from shiftshot.report.rule import REFERENCES, Side, lenders_among, with_borrowed_noise
from shiftshot.report.seeds import combine

Read = Callable[[str], Any]


def reader(stage: Stage, folder: str = "", lenders: Iterable[str] = ()) -> Read:
    """A function that reads `metrics/<folder>/<name>.json` by name.

    The intervals of a run with one seed also cover the noise that it can borrow from `lenders`.
    """
    read = results_in(Path(), lambda path: read_json(stage.input(path)), lenders)
    return lambda name: read(f"{folder}/{name}".lstrip("/"))


def results_in(
    root: Path, load: Callable[[Path], Any] = read_json, lenders: Iterable[str] = REFERENCES
) -> Read:
    """As `reader`, for the study at `root`."""

    def file(name: str) -> Path:
        return root / "metrics" / f"{name}.json"

    def whole(run: str) -> dict[str, Any]:
        seeds = file(f"repeats/{run}")
        return with_repeats(load(file(f"runs/{run}")), load(seeds) if seeds.exists() else [])

    @cache
    def references() -> list[Side]:
        ready = [run for run in REFERENCES if run in chosen and file(f"runs/{run}").exists()]
        return lenders_among({run: whole(run) for run in ready})

    def read(name: str) -> Any:
        if not name.startswith("runs/"):
            return load(file(name))
        return with_borrowed_noise(whole(name.removeprefix("runs/")), references())

    chosen = set(lenders)
    return read


def with_repeats(result: dict[str, Any], seeds: list[dict[str, Any]]) -> dict[str, Any]:
    """`seeds` begin with the result that they repeat, and count only while it is still that.

    A run's own `seeds` take their place.
    """
    if seeds[:1] != [result] or "seeds" in result:
        return result
    return combine(seeds) | {"first_seed": result}
