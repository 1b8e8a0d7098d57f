"""Each tutorial, block by block."""

import contextlib
import re
import shlex
import sys

from conftest import ROOT, tiny_study
from shell import run, shiftshot
from shiftshot.common.files import read_json
from shiftshot.pipeline.commands.scaffold import commit


def follow(page, folder):
    """What each command printed, and the names that the Python blocks left."""
    printed, names = [], {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text()):
        if language == "python":
            with contextlib.chdir(folder):
                exec(code, names)
        else:
            commands = map(shlex.split, code.splitlines())
            printed += [run(folder, sys.executable, "-m", *command) for command in commands]
    return [" ".join(text.split()) for text in printed], names


def test_the_researcher_gets_a_compared_experiment(tmp_path):
    study = tiny_study(tmp_path / "study")
    shiftshot(study, "repro", "experiment")
    commit(study, "The results that a clone has")
    printed, _ = follow("tutorial-study.md", study)
    assert "3 seeds of three-seeds" in printed[-1]
    result = read_json(study / "metrics/runs/experiment.json")
    assert result["bn"] == "task_specific" and len(result["seeds"]) == 3


def test_the_practitioner_gets_a_saved_classifier(tmp_path):
    printed, names = follow("tutorial-images.md", tmp_path)
    assert "drawings" in printed[0] and "path,label,confidence" in printed[-1]
    truths = [scan.stem[-1] for scan in names["scans"]]
    assert len(truths) == 20 and (names["labels"] == truths).mean() >= 0.7
    assert (tmp_path / "sheet.png").exists() and (tmp_path / "confusions.png").exists()
