"""`shiftshot show` and `compare`, for the runs of the benchmark on real domains."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.pipeline.revisions import WORKSPACE, Revision
from shiftshot.report.document import Block, Table, Text
from shiftshot.studies.transfer import document, tables
from shiftshot.studies.transfer.grid import Run
from shiftshot.studies.transfer.results import read_grid, read_run
from shiftshot.studies.transfer.settings import FILE, read_settings

TABLES = "transfer"


def find_run(root: Path, name: str, beside: str = "") -> tuple[str, Run] | None:
    """The full name and result of `[REVISION:][ENCODER/]HEAD`; None if the benchmark lacks HEAD."""
    revision, colon, run = name.rpartition(":")
    if not (root / FILE).is_file() or (root / "metrics" / "runs" / f"{run}.json").is_file():
        return None
    settings, (encoder, _, head) = read_settings(root), run.rpartition("/")
    if head not in settings.all_heads:
        return None
    # Some heads have one encoder. Beside a run on another, they would be blamed for that one's gap.
    only = settings.only_encoder(head) or settings.only_encoder(re.split("[:/]", beside)[-1])
    encoder = encoder or only or next(iter(settings.encoders))
    full_name = f"{revision}{colon}{encoder}/{head}"
    if found := read_run(settings, encoder, head, Revision(root, revision or WORKSPACE).load):
        return full_name, found
    raise InputError(
        f"{full_name} has no result; `shiftshot repro {FILE.with_name('dvc.yaml')}` computes them"
    )


def compare_runs(root: Path, first: str, second: str) -> dict[str, Any] | None:
    a, b = find_run(root, first, beside=second), find_run(root, second, beside=first)
    if not (a or b):
        return None
    if not (a and b):
        raise InputError(f"only one of {first} and {second} is a run of the benchmark")
    targets = [name for name, entry in read_settings(root).sets.items() if entry.role == "target"]
    return tables.compare([a[0], b[0]], a[1], b[1], targets)


def shown(root: Path, name: str) -> list[Block] | None:
    if name != TABLES:
        found = find_run(root, name)
        return [tables.run_table(*found)] if found else None
    grid = read_grid(read_settings(root), Revision(root, WORKSPACE).load)
    if not grid.runs:
        raise InputError(
            f"{name} has no result yet; `shiftshot repro stages/transfer/dvc.yaml` computes it"
        )
    intervals = "`shiftshot show ENCODER/HEAD` has one run's figures with their intervals."
    shots = grid.shots if grid.targets else []
    return [
        *(_without_intervals(tables.targets_table(grid, each)) for each in shots),
        Text(f"{document.scope(grid)} {intervals}"),
    ]


def _without_intervals(table: Table) -> Table:
    """With them, a row would not fit a terminal."""
    return replace(table, rows=[[cell.partition(" ±")[0] for cell in row] for row in table.rows])
