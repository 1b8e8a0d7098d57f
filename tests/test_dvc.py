"""The user's three commands, through real DVC in a scratch study."""

import json
import os
import re
import subprocess
import sys

import pytest

from conftest import editing_params, tiny_study
from shiftshot import InputError
from shiftshot.pipeline.scaffold import commit, create_study


def run(study, *command, succeeds=True):
    # No activated environment, and Python free to write __pycache__, as for most users.
    unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    result = subprocess.run(command, cwd=study, env=environment, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout + result.stderr


def dvc(study, *arguments, **options):
    return run(study, sys.executable, "-m", "dvc", *arguments, **options)


def stages_run(output):
    return re.findall(r"Running stage '(.*)':", output)


def test_repro_then_an_experiment_then_a_diff(tmp_path):
    study = tiny_study(tmp_path / "a study")
    with editing_params(study) as params:
        params["profiles"]["demo"]["evaluation"]["episodes"] = 6
    first = stages_run(dvc(study, "repro", "experiment"))
    assert first == ["check", "data", "diva@diva", "experiment"]
    assert stages_run(dvc(study, "repro", "experiment")) == []
    commit(study, "Run it")
    before = json.loads((study / "metrics/experiment.json").read_text())

    changed = dvc(
        study,
        "exp",
        "run",
        "-S",
        "bn=task_specific",
        "-S",
        "methods.leo.kl_weight=1e-5",
        "experiment",
    )
    assert stages_run(changed) == ["check", "experiment"]
    after = json.loads((study / "metrics/experiment.json").read_text())
    assert after != before

    run(study, "git", "checkout", "-b", "task-specific")
    commit(study, "Use task-specific normalisation")
    diff = json.loads(
        dvc(study, "metrics", "diff", "main", "task-specific", "--json").splitlines()[0]
    )
    for column, change in diff["metrics/experiment.json"].items():
        assert (change["old"], change["new"]) == (before[column], after[column])
    assert diff["metrics/experiment.json"]

    refused = dvc(study, "exp", "run", "-S", "bn=task", "experiment", succeeds=False)
    assert "error: bn: should be 'naive', 'task_specific'" in refused and "Traceback" not in refused
    assert json.loads((study / "metrics/experiment.json").read_text()) == after


def test_init_refuses_a_folder_with_anything_in_it(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        create_study(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
