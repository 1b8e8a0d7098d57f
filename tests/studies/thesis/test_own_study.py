"""The pipeline on a user's folder, through params.yaml alone."""

import shutil

import pytest
import torch

import shiftshot
from conftest import editing_params, tiny_study
from drawings import write_classes
from shell import dvc, run, stages_run
from shiftshot import InputError
from shiftshot.commands.show import show_tables
from shiftshot.common.files import read_json
from shiftshot.data.folders import plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.pipeline.launch import launch

STAGES = (
    "check",
    "data",
    "diva.fit diva",
    "diva.score diva",
    "few_shot.fit experiment",
    "experiment",
)
SETTINGS = DataSettings(source="folder")


@pytest.mark.parametrize(
    ("domains", "size", "colour"), [(["only"], 28, False), (["a", "b", "c"], 45, True)]
)
def test_an_experiment_trains_on_a_folder(tmp_path, monkeypatch, domains, size, colour):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study"))
    for domain in domains:
        write_classes(tmp_path / "mine" / domain, 20, 3)
    folder = "../mine" if len(domains) > 1 else "../mine/only"
    with editing_params(study) as params:
        params["data"].update(source="folder", folder=folder, size=size, colour=colour)
        params.update(method="robust")
    for command in STAGES:
        launch(*command.split())

    result = read_json("metrics/runs/experiment.json")
    assert (
        len(result["per_domain"]) == (3 if len(domains) > 1 else 16)
        and not result["data"]["synthetic"]
    )
    assert sum(entry["split"] == "test" for entry in result["per_domain"]) == (
        1 if len(domains) > 1 else 6
    )
    model, images = (
        shiftshot.load("models/experiment.safetensors"),
        torch.rand(2, 1 + 2 * colour, size, size),
    )
    assert model.predict(model.adapt(images, torch.arange(2)), images).shape == (2, 2)
    assert ("clean" in read_json("metrics/experiment.json")) == (len(domains) == 1)


def test_held_out_domains_need_only_the_test_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study"))
    for domain in "abc":
        write_classes(tmp_path / "mine" / domain, 20, 3)
    settings = {"source": "folder", "folder": "../mine", "test_domains": ["c"]}
    for name, split in plan_folder(tmp_path / "mine", DataSettings(**settings)).classes.items():
        if split != "test":
            shutil.rmtree(tmp_path / "mine/c" / name)
    with editing_params(study) as params:
        params["data"].update(settings)
    for command in STAGES:
        launch(*command.split())
    result = read_json("metrics/runs/experiment.json")
    assert [(d["domain"], d["split"]) for d in result["per_domain"]][-1] == ("c", "test")
    assert list(result["combinations"]["train_classes"]) == ["train_domains"]
    assert f"{result['test_domains']['accuracy']:.3f}" in show_tables(["own", "diva"])


@pytest.mark.parametrize("folder", ["images", "../flowers"])
def test_experiments_find_the_folder_follow_its_links_and_keep_it_out_of_git(tmp_path, folder):
    study = tiny_study(tmp_path / "study")
    write_classes(study / folder / "a", 20, 3)
    write_classes(linked := tmp_path / "elsewhere", 20, 3)
    (study / folder / "b").symlink_to(linked)
    with editing_params(study) as params:
        params["data"].update(source="folder", folder=folder)
    if folder == "images":
        dvc(study, "exp", "run", "--temp", "--name", "aside", "data")
        assert stages_run(dvc(study, "exp", "run", "data"))[0] == "check"
        committed = run(study, "git", "log", "--all", "--name-only", "--format=")
        assert "dvc.lock" in committed and ".png" not in committed
    else:
        dvc(study, "exp", "run", "--temp", "data")
        assert "data" not in stages_run(dvc(study, "repro", "data"))  # The same, so it is cached.
        shutil.copyfile(*sorted(linked.rglob("*.png"))[:2])
        assert "data" in stages_run(dvc(study, "repro", "data"))


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b, c", "é"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.png").touch()
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        'class,split\na,train\n"b, c",val\né,test\n',
        "\ufeffa; Train\r\n\r\nb, c;validation;\r\ne\u0301;TEST\r\n;\r\n",
    ],
)
def test_a_given_split_is_followed(folder, text):
    (folder / "split.csv").write_text(text, "utf-8", newline="")
    assert plan_folder(folder, SETTINGS).classes == {"a": "train", "b, c": "val", "é": "test"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,dev\né,test", "line 1: 'dev' is not one of train, val, test"),
        ("a,train\nz,test", "line 2: there is no class folder named 'z'"),
        ("a,train\na,test", "line 2: class 'a' is in two splits"),
        ("a,train", "no split for class 'b, c'"),
    ],
)
def test_a_faulty_split_is_explained(folder, text, message):
    (folder / "split.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        plan_folder(folder, SETTINGS)


def test_a_seeded_split_follows_its_seed_and_shares(tmp_path):
    write_classes(tmp_path, 20, 1)
    first, again, other = (
        plan_folder(tmp_path, DataSettings(source="folder", seed=s)).classes for s in (0, 0, 1)
    )
    assert first == again != other
    assert [list(first.values()).count(split) for split in ("train", "val", "test")] == [12, 3, 5]
