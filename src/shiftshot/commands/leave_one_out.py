"""`shiftshot leave-one-out`: the `experiment` once for each domain, with only that one held out."""

import os
import re
import secrets
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from shiftshot.commands.compare import find_result
from shiftshot.common.errors import InputError, unknown
from shiftshot.common.files import write_json
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.folders import plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.images.faults import Faults
from shiftshot.pipeline.params import PARAMS, ParamReader, read_params, study_root
from shiftshot.pipeline.runner.cluster import Environment, share_machine
from shiftshot.pipeline.stage import WORK
from shiftshot.report.cells import COLUMNS
from shiftshot.report.document import Table, estimate_text, to_text
from shiftshot.studies.thesis.entries import EXPERIMENT

RESULTS = Path("metrics/leave_one_out.json")


def leave_one_out(domains: Sequence[str], changes: Sequence[str], jobs: int | None = None) -> str:
    """Run each fold as a DVC experiment outside the workspace, and return their table.

    A pre-trained embedding is trained anew in each fold, since it must not see that domain either.
    """
    root = study_root()
    params = ParamReader(read_params(root / PARAMS))
    known = _domains(root, params.param("data", DataSettings))
    for domain in domains:
        if domain not in known:
            raise unknown("leave-one-out", domain, known)
    held_out, tag = list(dict.fromkeys(domains or known)), secrets.token_hex(2)
    names = {
        d: f"without-{re.sub(r'[^A-Za-z0-9_]+', '-', d)}-{tag}{known.index(d)}" for d in held_out
    }
    slots: SimpleQueue[Environment] = SimpleQueue()
    for slot in share_machine(params, jobs, None):
        slots.put(slot)

    def in_a_free_slot(domain: str) -> dict[str, Any]:
        slot = slots.get()
        try:
            return _fold(root, domain, names[domain], changes, slot)
        finally:
            slots.put(slot)

    with ThreadPoolExecutor(slots.qsize()) as pool:
        folds = dict(zip(held_out, pool.map(in_a_free_slot, held_out), strict=True))
    means = {c: sum(fold[c]["accuracy"] for fold in folds.values()) / len(folds) for c in COLUMNS}
    write_json(root / RESULTS, {"changes": list(changes), "mean": means, "held_out": folds})
    rows = [
        [domain, *(estimate_text(fold[column]) for column in COLUMNS), fold["experiment"]]
        for domain, fold in folds.items()
    ]
    rows.append(["Mean", *(f"{mean:.3f}" for mean in means.values()), ""])
    header = ["Held out", "The other domains", "That domain", "DVC experiment"]
    return to_text([Table(f"Leave one domain out, also in {RESULTS}", header, rows)])


def _domains(root: Path, settings: DataSettings) -> list[str]:
    """The user's domain folders, or the corruptions where there are only class folders."""
    if settings.source == "folder":
        folders = list(plan_folder(root / settings.folder.expanduser(), settings, Faults()).domains)
        if len(folders) > 1:
            return folders
    return list(corrupted_domains(settings)[0])


def _fold(
    root: Path, domain: str, name: str, changes: Sequence[str], slot: Environment
) -> dict[str, Any]:
    quoted = domain.replace("'", r"\'")  # In Hydra's grammar, which `-S` takes.
    settings = [f"--set-param={change}" for change in (*changes, f"data.test_domains=['{quoted}']")]
    dvc = [sys.executable, "-m", "dvc", "--wait-for-lock"]
    (log := root / WORK / "logs" / f"{name}.log").parent.mkdir(parents=True, exist_ok=True)
    print(f"holding out {domain}; see {log}", file=sys.stderr)
    with log.open("w") as output:
        command = [*dvc, "exp", "run", "--temp", "--name", name, *settings, EXPERIMENT]
        ended = subprocess.run(
            command, cwd=root, env=os.environ | slot, stdout=output, stderr=output
        )
    if ended.returncode:
        lines = log.read_text(errors="replace").splitlines()
        cause = next((line for line in lines if line.lower().startswith("error: ")), "error: ?")
        raise InputError(f"the fold without {domain} failed: {cause[7:]}; see {log}")
    result = find_result(root, f"{name}:{EXPERIMENT}")
    return {column: result[column] for column in COLUMNS} | {"experiment": name}
