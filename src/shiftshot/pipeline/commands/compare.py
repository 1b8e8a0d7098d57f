"""`shiftshot compare`: finding the two results that the user named."""

import json
from pathlib import Path
from typing import Any

from dvc.scm import SCM, RevError, resolve_rev

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json
from shiftshot.pipeline.groups import EXPERIMENT
from shiftshot.pipeline.params import study_root
from shiftshot.report.head_to_head import Side, compare
from shiftshot.report.tables import RUNS, Result

BASELINE = "baseline_leo"
WORKSPACE = "workspace"


def compare_named(first: str, second: str) -> dict[str, Any]:
    """Each is a run, a DVC experiment or git revision (for its `experiment`), or REVISION:RUN."""
    root = study_root()
    seeds = _baseline_seeds(root)
    results = {name: find_result(root, name) for name in (first, second)}
    # Baseline LEO's seeds count only if they come from this very data and evaluation.
    seeds = [seed for seed in seeds if _setting(seed) == _setting(results[first])]
    sides = (Side.of(n, results[n], seeds if results[n] in seeds else ()) for n in (first, second))
    a, b = sides
    return compare(a, b, Side.of(BASELINE, seeds[0], seeds) if seeds else None)


def find_result(root: Path, name: str) -> Result:
    revision, colon, run = name.rpartition(":")
    if not colon:
        is_run = (root / _file(name)).is_file()
        revision, run = (WORKSPACE, name) if is_run else (name, EXPERIMENT)
    if revision == WORKSPACE:
        if not (root / _file(run)).is_file():
            raise InputError(f"{_file(run)} does not exist; `shiftshot repro` writes it")
        return read_json(root / _file(run))
    with SCM(str(root)) as git:
        try:
            files = git.get_fs(resolve_rev(git, revision))
        except RevError:
            raise InputError(
                f"{revision!r} is not a run with a result in metrics/runs/, a DVC experiment or a "
                "git revision; `shiftshot show` and `dvc exp list` name them"
            ) from None
        path = (root / _file(run)).relative_to(git.root_dir).as_posix()
        if not files.isfile(path):
            raise InputError(f"{revision} has no {_file(run)}")
        return json.loads(files.cat_file(path))


def _file(run: str) -> Path:
    return Path("metrics", "runs", f"{RUNS.get(run, run)}.json")


def _baseline_seeds(root: Path) -> list[Result]:
    files = [root / _file(BASELINE), *sorted(root.glob(f"metrics/seeds/{BASELINE}_*.json"))]
    results = [read_json(file) for file in files if file.is_file()]
    # A file may be left from an earlier budget, or repeat a seed.
    alike = (r for r in results if r["training_images"] == results[0]["training_images"])
    return list({result["seed"]: result for result in alike}.values())


def _setting(result: Result) -> tuple[object, ...]:
    return result["profile"], result["data"], result.get("episodes", {}).get("digest")
