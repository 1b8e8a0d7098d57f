from pathlib import Path

import pytest

from shiftshot import InputError
from shiftshot.common.files import atomic, read_json, write_json
from shiftshot.pipeline.stage import Stage

EDITS = {"params.yaml": "rate: 2\nother: 1", "input.txt": "changed", "script.py": "# changed"}


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("rate: 1\nother: 1")
    Path("input.txt").write_text("input")
    Path("script.py").write_text("# script")


def read_all(stage):
    stage.param("rate", float), stage.input("input.txt")
    return stage.checkpoint("run")


def new_stage():
    return Stage("example", Path("script.py"))


@pytest.mark.parametrize("file", EDITS)
def test_changed_inputs_never_reuse_a_checkpoint(file):
    before = read_all(new_stage())
    assert read_all(new_stage()) == before
    Path(file).write_text(EDITS[file])
    assert read_all(new_stage()) != before


@pytest.mark.parametrize("file", EDITS)
def test_a_stage_fails_if_an_input_is_edited_while_it_runs(file):
    named = "rate" if file == "params.yaml" else file
    with (
        pytest.raises(InputError, match=f"{named} changed while example ran"),
        new_stage() as stage,
    ):
        read_all(stage)
        Path(file).write_text(EDITS[file])


def test_params_that_a_stage_never_read_may_change():
    with new_stage() as stage:
        before = read_all(stage)
        Path("params.yaml").write_text("rate: 1\nother: 2")
    assert read_all(new_stage()) == before


def test_checkpoints_outlive_a_failure_but_not_a_success():
    with pytest.raises(KeyboardInterrupt), new_stage() as stage:
        write_json(checkpoint := read_all(stage), {})
        raise KeyboardInterrupt
    assert checkpoint.exists()
    with new_stage():
        pass
    assert not checkpoint.exists()


def test_a_failed_write_leaves_the_old_file_and_no_litter():
    write_json("out/result.json", {"a": [1, 2.00004], "b": "[\n1 ]"})
    with pytest.raises(OSError, match="full"), atomic("out/result.json") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert read_json("out/result.json") == {"a": [1, 2.0], "b": "[\n1 ]"}
    assert [path.name for path in Path("out").iterdir()] == ["result.json"]
