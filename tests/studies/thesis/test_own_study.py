"""The pipeline on a user's folder, through params.yaml alone."""

import shutil

import pytest
import torch
from PIL import Image

import shiftshot
from conftest import editing_params, tiny_study
from drawings import write_classes
from shell import dvc, run, stages_run
from shiftshot import InputError
from shiftshot.commands import leave_one_out
from shiftshot.commands.show import show_tables
from shiftshot.common.files import read_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.folders import plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.pipeline.launch import launch
from shiftshot.report.cells import COLUMNS

STAGES = (
    "check",
    "data",
    "pretraining.fit diva",
    "pretraining.score diva",
    "pretraining.embed diva",
    "few_shot.fit experiment",
    "few_shot.experiment",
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
        params["runs"]["mine"]["diva_mine"] = {"refines": "diva"}
    repeats = ("pretraining.fit repeats/diva", "pretraining.score repeats/diva")
    for command in (*STAGES, *repeats, "mine.fit diva_mine", "mine.score diva_mine"):
        launch(*command.split())
    assert len(read_json("metrics/repeats/diva.json")) == 3
    assert "train_domains" in read_json("metrics/runs/diva_mine.json")
    result = read_json("metrics/runs/experiment.json")
    assert [(d["domain"], d["split"]) for d in result["per_domain"]][-1] == ("c", "test")
    assert list(result["combinations"]["train_classes"]) == ["train_domains", "per_domain"]
    assert f"{result['test_domains']['accuracy']:.3f}" in show_tables(["own", "diva"])


@pytest.mark.parametrize(
    "data",
    [
        {"content": "photos", "colour": True, "channels": [3, 2, 1]},
        {"content": "photos", "whole": True},
        {},
    ],
    ids=["cropped", "squashed", "drawings"],
)
def test_a_model_frames_pictures_as_it_was_trained_on_them(tmp_path, monkeypatch, data):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study"))
    for domain in "ab":
        write_classes(tmp_path / "mine" / domain, 20, 3)
    for file in (files := sorted((tmp_path / "mine").rglob("*.png"))):
        grey = Image.open(file).convert("L").resize((150, 90))
        Image.merge("RGB", [grey, grey, grey.point(lambda shade: shade // 2 + 127)]).save(file)
    with editing_params(study) as params:
        params["data"].update(source="folder", folder="../mine", **data)
        params.update(embedding="scratch")
    launch("data"), launch("few_shot.fit", "experiment")

    examples = [file for file in files if file.parts[-3] == "a"]
    classifier = shiftshot.FewShotClassifier(model="models/experiment.safetensors")
    classifier.fit(examples, [file.parent.name for file in examples])
    classifier.save("saved.safetensors", pictures=True)
    trained_on = Benchmark.open("data/benchmark").images[: len(examples)]
    for fitted in (classifier, shiftshot.FewShotClassifier.load("saved.safetensors")):
        seen = torch.cat(list(fitted._inputs(examples)))
        assert sorted(x.tobytes() for x in seen.numpy()) == sorted(x.tobytes() for x in trained_on)


def test_leave_one_out_holds_out_each_corruption_of_class_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study"))
    write_classes(study / "images", 20, 3)
    with editing_params(study) as params:
        params["data"].update(source="folder")
    held_out = []

    def fold(root, domain, name, *_):
        held_out.append(domain)
        return {column: {"accuracy": 0.5, "ci95": 0.1} for column in COLUMNS} | {"experiment": name}

    monkeypatch.setattr(leave_one_out, "_fold", fold)
    leave_one_out.leave_one_out((), ())
    assert sorted(held_out) == sorted([*shiftshot.TRAIN_DOMAINS, *shiftshot.TEST_DOMAINS])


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
