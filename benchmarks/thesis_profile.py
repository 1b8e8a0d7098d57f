"""Train the rows of Tables 1-8 and `robust` at the `thesis` profile, with one seed, on a GPU.

They run in a study of their own, so this one's results stay as they are. Each result is copied to
`--out` as its stage ends. The same command continues a run that was cut short.
"""

import argparse
import contextlib
import shutil
import sys
import time
from pathlib import Path

import torch
from dvc.repo import Repo
from rivals import machine

from shiftshot.commands.scaffold import create_study
from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.runner import reproduce
from shiftshot.pipeline.stage import WORK
from shiftshot.studies.thesis.report.published import published_cells
from shiftshot.studies.thesis.report.tables import RUNS

ROOT = Path(__file__).parents[1]
FIRST = ("baseline_leo", "meta_oracle", "robust")
TIMING = WORK / "study.json"
ROWS = {RUNS.get(row, row) for _, row, _ in published_cells()}


def scoring_stages(runs: set[str]) -> dict[str, str]:
    """The stage that writes each run's result."""
    with Repo(".") as repo:
        stages = {out.def_path: s.addressing for s in repo.index.stages for out in s.outs}
    return {run: stages[f"metrics/runs/{run}.json"] for run in sorted(runs)}


def run_study(runs: set[str], first: list[str], jobs: int | None, out: Path) -> list[str]:
    """Return the stages that failed."""
    started = time.monotonic() - (read_json(TIMING)["seconds"] if TIMING.exists() else 0)
    stages = scoring_stages(runs)
    run_of = {stage: run for run, stage in stages.items()}
    (out / "runs").mkdir(parents=True, exist_ok=True)

    def keep(stage: str) -> None:
        if run := run_of.get(stage):
            shutil.copy(f"metrics/runs/{run}.json", out / "runs")
        records = sorted((WORK / "records").glob("*.json"))
        timing = {
            "device": torch.cuda.get_device_name(),
            "host": machine(),
            "jobs": jobs,
            "seconds": round(time.monotonic() - started),
            "stage_seconds": {path.stem: round(read_json(path)["seconds"]) for path in records},
        }
        write_json(TIMING, timing)
        shutil.copy(TIMING, out)

    urgent = [stages[run] for run in first if run in stages]
    return reproduce(list(stages.values()), jobs, on_done=keep, first=urgent)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the study, its data and its models")
    parser.add_argument("--out", type=Path, default=ROOT / "metrics" / "gpu")
    parser.add_argument("--runs", nargs="+", default=[*ROWS, *FIRST, "baseline_leo_unturned"])
    parser.add_argument("--first", nargs="+", default=FIRST, help="runs that go before the rest")
    parser.add_argument("--jobs", type=int, help="by default, as many as fit")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU")

    results = arguments.out.resolve()
    if not arguments.folder.exists():
        create_study(arguments.folder, "thesis")
    with contextlib.chdir(arguments.folder):
        failed = run_study(set(arguments.runs), arguments.first, arguments.jobs, results)
    sys.exit(bool(failed))
