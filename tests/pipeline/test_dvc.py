"""The researcher's loop, through real DVC in a tiny study."""

import contextlib
import json
import re
import shutil

import pytest

from conftest import ROOT, editing_params, tiny_study
from shell import dvc, edit, run, shiftshot, stages_run
from shiftshot import InputError, results
from shiftshot.commands.scaffold import commit, create_study
from shiftshot.common.files import read_json
from tutorials import follow

pytestmark = pytest.mark.xdist_group("dvc")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study that has run its experiment and two of LEO's heirs, and shipped its DIVA."""
    study = tiny_study(tmp_path_factory.mktemp("finished") / "a study")
    with editing_params(study) as params:
        params["profiles"]["demo"]["evaluation"]["episodes"] = 6
    assert stages_run(dvc(study, "repro", "experiment")) == [
        *("check", "data", "fit_diva@diva", "embed_diva@diva", "fit_experiment", "experiment")
    ]
    shiftshot(study, "repro", "fit_vary@twbn_leo", "fit_train@protonet")
    assert not stages_run(shiftshot(study, "ship"))
    commit(study, "Run it")
    return study


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study", symlinks=True)


@pytest.fixture
def clone(finished, tmp_path):
    """With results and no models, and the line ends that git gives on Windows."""
    run(tmp_path, "git", "clone", "--config", "core.autocrlf=true", finished, "clone")
    for key, value in (("user.name", "shiftshot"), ("user.email", "shiftshot@localhost")):
        run(tmp_path / "clone", "git", "config", key, value)
    return tmp_path / "clone"


def test_a_fresh_clone_trains_only_the_head_and_gets_an_answer(clone):
    before = read_json(clone / "metrics/experiment.json")
    changes = ["-S", "bn=task_specific", "-S", "methods.leo.kl_weight=1e-5"]
    output = dvc(clone, "exp", "run", "--name", "own-norm", *changes, "experiment")
    assert stages_run(output) == [
        "check",
        "data",
        "embed_diva@diva",
        "fit_experiment",
        "experiment",
    ]
    after = read_json(clone / "metrics/experiment.json")

    diff = json.loads(dvc(clone, "metrics", "diff", "--json").splitlines()[0])
    assert diff["metrics/experiment.json"]
    for column, change in diff["metrics/experiment.json"].items():
        assert (change["old"], change["new"]) == (before[column], after[column])
    compared = json.loads(shiftshot(clone, "compare", "own-norm", "HEAD", "--json"))
    for column in before:
        gap = after[column] - before[column]
        assert compared[column]["difference"] == pytest.approx(gap, abs=2e-4)

    refused = dvc(clone, "exp", "run", "-S", "bn=task", "experiment", succeeds=False)
    assert "error: bn: should be 'naive', 'task_specific'" in refused and "Traceback" not in refused
    assert read_json(clone / "metrics/experiment.json") == after


def test_going_back_to_an_earlier_setting_trains_nothing(study):
    model = (study / "models/experiment.safetensors").read_bytes()
    dvc(study, "exp", "run", "-S", "bn=task_specific", "fit_experiment")
    assert stages_run(dvc(study, "exp", "run", "-S", "bn=naive", "fit_experiment")) == ["check"]
    assert (study / "models/experiment.safetensors").read_bytes() == model


def test_check_says_what_is_left_to_train_and_how_to_do_less(clone):
    said = " ".join(dvc(clone, "repro", "check").split())
    assert re.search(r"\d+ of the study's models are missing .* about [\d.]+ h ", said)
    assert re.search(r"The experiment alone takes about \d+ (s|min): dvc exp run experiment", said)


def test_results_are_read_from_an_experiment_and_a_revision(study):
    dvc(study, "exp", "run", "--temp", "--name", "own-norm", "-S", "bn=task_specific", "experiment")
    with contextlib.chdir(study / "stages"):
        now, head, tried = (results(revision) for revision in (None, "HEAD", "own-norm"))
    assert now.equals(head) and set(head.bn) == {"naive"} and set(tried.bn) == {"task_specific"}
    tested = head.query("classes == 'test' and domain_split == 'test'").accuracy.mean()
    assert tested == pytest.approx(
        read_json(study / "metrics/experiment.json")["test_domains"], abs=2e-4
    )


def test_the_researcher_s_tutorial_leads_to_a_compared_experiment(study):
    page = (ROOT / "docs/tutorial-study.md").read_text()
    printed, _ = follow(page.partition("## Ask it of real domains")[0], study)
    assert "3 seeds of three-seeds" in printed[-1]
    result = read_json(study / "metrics/runs/experiment.json")
    assert result["bn"] == "task_specific" and len(result["seeds"]) == 3

    _, names = follow(page.partition("## Make a paper")[2], study)
    assert names["table"].shape == (6, 2) and (study / "norms.pdf").exists()
    tested = result["test_domains"]["accuracy"]
    assert names["table"]["Task-specific"].mean() == pytest.approx(tested, abs=2e-4)
    assert r"canny\_edges" in (study / "norms.tex").read_text()


def test_a_comment_retrains_nothing_and_a_new_evaluation_only_rescores(study):
    edit(study / "src/shiftshot/common/seeds.py", "\nimport", "\n# A comment.\nimport")
    with editing_params(study) as params:
        params["profiles"]["demo"]["evaluation"]["way"] = 5
    assert stages_run(dvc(study, "repro", "experiment")) == ["check", "experiment"]
    assert read_json(study / "metrics/runs/experiment.json")["protocol"]["way"] == 5


def test_an_edited_helper_retrains_the_method_that_uses_it(study):
    method = """import lab_notes, labtools
from shiftshot.methods.protonet import ProtoNet

class Mine(ProtoNet):
    scales = labtools.SCALE, lab_notes.SCALE

    class Settings(ProtoNet.Settings):
        words: set[str] = set("many different letters")
"""
    (study / "src/shiftshot/methods/mine.py").write_text(method)
    (study / "src/shiftshot/methods/.#mine.py").symlink_to("emacs@lock.1234")
    helpers = study / "src/labtools.py", study / "lab_notes.py"
    for helper in helpers:
        helper.write_text("SCALE = 1\n")
    with editing_params(study) as params:
        params["methods"]["mine"], params["runs"]["train"]["mine"] = {}, {"method": "mine"}
    assert "fit_train@mine" in stages_run(dvc(study, "repro", "fit_train@mine"))
    for helper in helpers:
        assert not stages_run(dvc(study, "repro", "fit_train@mine"))
        edit(helper, "1", "20")
        assert stages_run(dvc(study, "repro", "fit_train@mine")) == ["check", "fit_train@mine"]


def test_a_half_finished_study_moves_and_runs_only_what_is_stale_or_needed(clone):
    targets = ["experiment", "fit_vary@twbn_leo", "fit_train@protonet", "--allow-missing"]
    assert not stages_run(dvc(clone, "repro", "--dry", *targets))
    edit(clone / "src/shiftshot/methods/wbn_leo.py", "\n\n\nclass", "\nassert True\n\n\nclass")
    assert shiftshot(clone, "repro", "--dry", *targets).splitlines() == [
        "data: missing, and fit_vary@twbn_leo needs it",
        "fit_vary@twbn_leo: stale",
    ]
    assert stages_run(shiftshot(clone, "repro", *targets)) == ["check", "data", "fit_vary@twbn_leo"]


def test_a_run_s_name_never_reaches_the_shell(study):
    with editing_params(study) as params:
        params["runs"]["train"]["a';touch x;'b"] = {"method": "leo"}
    refused = dvc(study, "repro", "fit_train", succeeds=False)
    assert "cannot name a run" in refused
    dvc(study, "repro", "--single-item", "fit_train@a';touch x;'b", succeeds=False)
    assert not (study / "x").exists()


def test_each_fold_holds_out_only_its_domain_and_leaves_the_workspace_alone(study):
    output = shiftshot(study, "leave-one-out", "fog", "-S", "embedding=scratch")
    fold = read_json(study / "metrics/leave_one_out.json")["held_out"]["fog"]
    assert f"{fold['test_domains']['accuracy']:.3f}" in output
    compared = json.loads(shiftshot(study, "compare", *[fold["experiment"]] * 2, "--json"))
    assert [d for d, entry in compared["per_domain"].items() if entry["split"] == "test"] == ["fog"]
    assert run(study, "git", "status", "--porcelain") == "?? metrics/leave_one_out.json\n"


def test_init_refuses_a_folder_with_anything_in_it(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        create_study(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
