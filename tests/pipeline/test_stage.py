import os
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT
from shiftshot import InputError
from shiftshot.common.files import atomic, read_json, write_json
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan

EDITS = {"input.txt": "changed", "stages/script.py": "RATE = 2"}


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("rate: 1\nother: 1")
    Path("input.txt").write_text("input")
    Path("stages").mkdir()
    Path("stages/script.py").write_text("RATE = 1")


def read_all(stage):
    stage.input("input.txt")
    return stage.checkpoint("run")


def new_stage():
    (stage := Stage("example")).follow(None, ["stages.script"])
    return stage


@pytest.mark.parametrize("file", EDITS)
def test_changed_inputs_never_reuse_a_checkpoint(file):
    before = read_all(new_stage())
    assert read_all(new_stage()) == before
    Path(file).write_text(EDITS[file])
    assert read_all(new_stage()) != before


@pytest.mark.parametrize("file", EDITS)
def test_a_stage_fails_if_an_input_is_edited_while_it_runs(file):
    named = {"stages/script.py": "stages.script.RATE"}.get(file, file)
    with (
        pytest.raises(InputError, match=f"{named} changed while example ran"),
        new_stage() as stage,
    ):
        read_all(stage)
        Path(file).write_text(EDITS[file])


def test_another_plan_never_reuses_a_checkpoint():
    def checkpoint(plan):
        (stage := new_stage()).follow(plan, ["stages.script"])
        return read_all(stage)

    assert checkpoint(Plan()) == checkpoint(Plan()) != checkpoint(Plan(imports=("other",)))


def test_comments_and_params_that_a_stage_never_read_may_change():
    with new_stage() as stage:
        before = read_all(stage)
        Path("stages/script.py").write_text("RATE = 1  # a comment")
        Path("params.yaml").write_text("rate: 1\nother: 2")
    assert read_all(new_stage()) == before


def test_checkpoints_outlive_a_failure_but_a_finished_stage_starts_anew():
    with pytest.raises(KeyboardInterrupt), new_stage() as stage:
        write_json(checkpoint := read_all(stage), {})
        raise KeyboardInterrupt
    assert checkpoint.exists()
    with new_stage() as stage:
        assert read_all(stage).exists()
    with new_stage() as stage:
        assert not read_all(stage).exists()


def test_a_full_disk_is_named_in_one_line():
    Path("stages/fill.py").write_text(
        "def main(stage):\n    raise OSError(28, 'No space left on device', 'models/x')"
    )
    command = [sys.executable, "-m", "shiftshot.pipeline.launch", "fill"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "error: models/x: No space left on device\n")


def test_a_stage_gives_numpy_one_thread_however_many_cores_it_has():
    Path("python").write_text("#!/bin/sh\necho $OPENBLAS_NUM_THREADS")
    Path("python").chmod(0o755)
    environment = {"SHIFTSHOT_PYTHON": str(Path("python").resolve()), "PATH": os.defpath}
    assert subprocess.check_output(["sh", ROOT / "stages/run"], env=environment) == b"1\n"


def test_a_failed_write_leaves_the_old_file_and_no_litter():
    write_json("out/result.json", {"a": [1, 2.00004], "b": "[\n1 ]"})
    with pytest.raises(OSError, match="full"), atomic("out/result.json") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert read_json("out/result.json") == {"a": [1, 2.0], "b": "[\n1 ]"}
    assert [path.name for path in Path("out").iterdir()] == ["result.json"]
