"""Reading `metrics/`. A run's result is the mean over all the seeds that it was trained with."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json
from shiftshot.pipeline.stage import Stage
from shiftshot.report.cells import Result
from shiftshot.report.rule import REFERENCES, Side, lenders_among, with_borrowed_noise
from shiftshot.report.seeds import combine, repeats

Read = Callable[[str], Any]
Load = Callable[[Path], Any]  # It gives None for a file that there is not.


def reader(stage: Stage, folder: str = "", lenders: Iterable[str] = ()) -> Read:
    """A function that reads `metrics/<folder>/<name>.json` by name.

    The intervals of a run with one seed also cover the noise that it can borrow from `lenders`.
    """
    read = results_in(lambda path: read_json(stage.input(path)) if path.exists() else None, lenders)
    return lambda name: read(f"{folder}/{name}".lstrip("/"))


def results_in(load: Load, lenders: Iterable[str] = REFERENCES) -> Read:
    """As `reader`, for any way to load a study's files."""

    @cache
    def references() -> list[Side]:
        found = {run: whole_run(run, load) for run in REFERENCES if run in chosen}
        return lenders_among({run: result for run, result in found.items() if result})

    def read(name: str) -> Any:
        folder, _, run = name.partition("/")
        found = whole_run(run, load) if folder == "runs" else load(Path("metrics", f"{name}.json"))
        if found is None:
            raise InputError(f"metrics/{name}.json does not exist")
        return with_borrowed_noise(found, references()) if folder == "runs" else found

    chosen = set(lenders)
    return read


def whole_run(run: str, load: Load) -> Any:
    """A run's result over all its seeds, or None if it has none."""
    result, seeds = (load(Path("metrics", folder, f"{run}.json")) for folder in ("runs", "repeats"))
    return result and with_repeats(result, seeds or [])


def with_repeats(result: Result, seeds: list[Result]) -> Result:
    """`seeds` begin with the result that they repeat, and count only while it is still that."""
    if seeds[:1] != [result]:
        return result
    own = [{k: v for k, v in seed.items() if k != "seeds"} for seed in repeats(result)]
    return combine([*own, *seeds[1:]]) | {"first_seed": result}
