"""`shiftshot compare`: finding the two results that the user named."""

from pathlib import Path
from typing import Any

from shiftshot.commands import benchmark
from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.revisions import WORKSPACE, Revision
from shiftshot.report.cells import Result
from shiftshot.report.head_to_head import compare
from shiftshot.report.rule import REFERENCES, Side, lenders_among
from shiftshot.studies.results import whole_run
from shiftshot.studies.thesis.entries import EXPERIMENT
from shiftshot.studies.thesis.report.tables import RUNS


def compare_named(first: str, second: str) -> dict[str, Any]:
    """Each is a run, a DVC experiment or git revision (for its `experiment`), or REVISION:RUN."""
    root = study_root()
    if of_benchmark := benchmark.compare_runs(root, first, second):
        return of_benchmark
    ready = [run for run in REFERENCES if (root / _file(run)).is_file()]
    a, b = (Side.of(name, find_result(root, name)) for name in (first, second))
    return compare(a, b, *lenders_among({run: find_result(root, run) for run in ready}))


def find_result(root: Path, name: str) -> Result:
    revision, colon, run = name.rpartition(":")
    if not colon:
        is_run = (root / _file(name)).is_file()
        revision, run = (WORKSPACE, name) if is_run else (name, EXPERIMENT)
    if result := whole_run(RUNS.get(run, run), Revision(root, revision).load):
        return result
    advice = "; `shiftshot repro` writes it" if revision == WORKSPACE else ""
    raise InputError(f"{revision} has no {_file(run)}{advice}")


def _file(run: str) -> Path:
    return Path("metrics", "runs", f"{RUNS.get(run, run)}.json")
