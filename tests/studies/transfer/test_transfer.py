"""The benchmark's pipeline, at a tiny size, and the layouts that its sets come in."""

import contextlib
import hashlib
import json
import re
import shutil
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from conftest import ROOT, tiny_model, tiny_study
from drawings import write_classes
from shell import dvc, shiftshot, stages_run
from shiftshot import InputError
from shiftshot.commands.compare import compare_named
from shiftshot.commands.show import show_tables
from shiftshot.common.files import read_json
from shiftshot.images.faults import Faults
from shiftshot.images.layouts import list_set
from shiftshot.pipeline.graph import call_of
from shiftshot.pipeline.launch import launch
from shiftshot.studies.transfer.settings import read_settings

pytestmark = pytest.mark.xdist_group("transfer")
PIPELINE = "stages/transfer/dvc.yaml"


@contextlib.contextmanager
def editing(study):
    settings = YAML().load(file := study / "stages/transfer/params.yaml")
    yield settings
    YAML().dump(settings, file)


def keep(group, *names):
    for name in set(group) - set(names):
        del group[name]


def run_in_this_process(study):
    """Much quicker than through DVC, where every stage imports torch anew."""
    with contextlib.chdir(study):
        graph = Repo(str(study)).index.graph
        for stage in reversed(list(nx.topological_sort(graph))):
            if stage.addressing.startswith((PIPELINE, "check")):
                launch(call_of(stage).target, *call_of(stage).arguments)
                assert all(Path(out.def_path).exists() for out in stage.outs)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tiny_study(tmp_path_factory.mktemp("transfer"), pipelines=["transfer"])
    tiny_model().save(folder / "mine.safetensors")
    write_classes(folder / "symbols", 5, 5)
    with editing(folder) as settings:
        keep(settings["sets"], "eurosat", "pacs", "mango_leaf", "camera_trap")
        keep(settings["inspection"], "magnetic_tiles")
        settings["tuned_sets"] = ["eurosat", "pacs"]
        keep(settings["encoders"], "dinov2_small", "resnet18")
        settings["encoders"]["mine"], settings["sets"]["symbols"] = (
            "mine.safetensors",
            {"folder": "symbols"},
        )
        settings["protocol"]["shots"] = [1, 5]
        settings["profiles"]["demo"]["per_class"] = 9
    run_in_this_process(folder)
    return folder


def test_the_summary_has_every_encoder_head_and_set(study):
    summary = read_json(study / "metrics/transfer/summary.json")
    assert list(summary) == ["dinov2_small", "resnet18", "mine"]
    assert set(summary["resnet18"]) - set(summary["mine"]) == {"finetune", "adapters"}
    assert list(summary["mine"]["auto"]["symbols"]) == ["shot1"]
    scores = read_json(study / "metrics/transfer/runs/dinov2_small/auto.json")["sets"]["pacs"]
    assert list(scores) == ["within", "across"] and len(scores["within"]["shot5"]["correct"]) == 6
    accuracy = np.divide(*map(scores["within"]["shot5"].get, ("correct", "out_of"))).mean()
    assert summary["dinov2_small"]["auto"]["pacs"]["shot5"] == pytest.approx(accuracy, abs=1e-4)
    assert accuracy > 0.4


def test_the_report_marks_what_is_synthetic_or_transductive(study):
    for name in ("docs/benchmark_results.md", "plots/transfer/tables.tex"):
        text = (study / name).read_text()
        assert "ynthetic" in text and "(transductive)" in text and "skewed queries" in text


def test_patches_and_inspection_have_their_rows(study, monkeypatch):
    monkeypatch.chdir(study)
    text = Path("docs/benchmark_results.md").read_text()
    patches, auto = (
        read_json(f"metrics/transfer/{file}.json")["sets"]["mango_leaf"]["within"]["shot5"]
        for file in ("patched/patches/mango_leaf", "runs/dinov2_small/auto")
    )
    gaps = np.subtract(patches["correct"], auto["correct"][:2]) / patches["out_of"]
    found = compare_named("patches", "auto")["sets"]["mango_leaf"]["within"]["shot5"]
    assert found["difference"] == pytest.approx(gaps.mean()) and "| auto | patches |" in text
    assert "patches" not in read_json("metrics/transfer/targets.json")  # It has fewer episodes.
    auc = read_json("metrics/transfer/inspection/magnetic_tiles.json")["scores"]["normal1"]["auc"]
    assert f"| magnetic_tiles | 1 | {auc:.3f} |" in text


def test_a_head_that_reads_patches_is_refused_among_those_that_read_features(study, tmp_path):
    with editing(copy := shutil.copytree(study, tmp_path / "copy")) as settings:
        settings["heads"]["odd"] = {"head": "patches"}
    with pytest.raises(InputError, match="odd reads patches, so it belongs under patch_heads"):
        read_settings(copy).head("odd")


def test_show_and_compare_take_its_runs(study, monkeypatch):
    monkeypatch.chdir(study)
    assert "The targets, 5-way 5-shot" in show_tables(["transfer"])
    assert "across domains" in show_tables(["resnet18/auto"])
    found = compare_named("finetune", "resnet18/ridge")["sets"]["eurosat"]["within"]["shot1"]
    tuned, ridge = (
        read_json(f"metrics/transfer/{file}.json")["sets"]["eurosat"]["within"]["shot1"]
        for file in ("tuned/finetune/eurosat", "runs/resnet18/ridge")
    )
    gaps = np.subtract(tuned["correct"], ridge["correct"][:2]) / tuned["out_of"]
    assert found["difference"] == pytest.approx(gaps.mean())
    with pytest.raises(InputError, match="dinov2_small/finetune has no result"):
        compare_named("dinov2_small/finetune", "auto")


def test_a_tuned_head_is_compared_on_its_own_encoder_unless_another_is_named(study, monkeypatch):
    monkeypatch.chdir(study)
    found = compare_named("ridge", "finetune")
    assert found == compare_named("resnet18/ridge", "resnet18/finetune")
    assert found["runs"] == ["resnet18/ridge", "resnet18/finetune"]
    assert compare_named("resnet18/ridge", "ridge")["runs"][1] == "dinov2_small/ridge"


def test_a_new_head_is_one_file_and_one_line_and_reruns_only_itself(tmp_path):
    study = tiny_study(tmp_path / "study", pipelines=["transfer"])
    with editing(study) as settings:
        settings["tuned_heads"], settings["tuned_sets"], settings["inspection"] = {}, [], {}
        settings["patch_heads"] = {}
        keep(settings["encoders"], "resnet18")
        keep(settings["sets"], "eurosat")
        keep(settings["heads"], "ridge")
    with contextlib.chdir(study):
        launch("check")
    run_in_this_process(study)
    dvc(study, "commit", "--force", PIPELINE)
    example = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/heads.md").read_text())[1]
    (study / "src/shiftshot/transfer/heads/neighbours.py").write_text(example)
    with editing(study) as settings:
        settings["heads"]["neighbours"] = {}
    ran = {
        name.removeprefix(f"{PIPELINE}:")
        for name in stages_run(shiftshot(study, "repro", PIPELINE))
    }
    assert ran == {"check", "inputs", "score@resnet18-neighbours", "report"}
    compared = json.loads(shiftshot(study, "compare", "neighbours", "ridge", "--json"))
    ours, ridge = (
        read_json(study / "metrics/transfer/summary.json")["resnet18"][head]["eurosat"]["shot5"]
        for head in ("neighbours", "ridge")
    )
    found = compared["sets"]["targets"]["within"]["shot5"]["difference"]
    assert ours > 0.3 and found == pytest.approx(ours - ridge, abs=2e-4)


def test_missing_sets_are_all_named(study, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(study, tmp_path / "copy"))
    monkeypatch.setenv("SHIFTSHOT_DATA", str(tmp_path))
    with editing(copy) as settings:
        settings["profiles"]["demo"]["synthetic"] = False
    with pytest.raises(InputError, match="lacks targets/eurosat, photos/mango_leaf, styles/pacs, "):
        launch("transfer/inputs")


def test_the_published_rows_stand_beside_the_committed_ones():
    text = (ROOT / "docs/benchmark_results.md").read_text()
    assert "| published | StyleAdv | 0.901 | 0.512 | 0.270 |" in text and "not a ranking" in text


def test_the_bundled_subspace_is_the_one_that_was_scored():
    scored = YAML().load(ROOT / "stages/transfer/dvc.lock")["stages"]["score@dinov2_small-subspace"]
    bundled = (ROOT / "src/shiftshot/released/subspace.safetensors").read_bytes()
    assert hashlib.md5(bundled).hexdigest() in [out["md5"] for out in scored["outs"]]


@pytest.mark.parametrize(
    ("table", "text", "expected"),
    [
        (
            "ISIC2018_Task3_Training_GroundTruth/ISIC2018_Task3_Training_GroundTruth.csv",
            "image,MEL,NV,BCC,AKIEC,BKL,DF,VASC\na,0.0,1.0,0,0,0,0,0\nb,1.0,0,0,0,0,0,0\nc,0,1,0,0,0,0,0",
            {"MEL": ["b"], "NV": ["a", "c"]},
        ),
        (
            "Data_Entry_2017_v2020.csv",
            "Image Index,Finding Labels\r\na.png,Mass\r\nb.png,Mass|Nodule\r\nc.png,No Finding\r\n"
            "gone.png,Nodule",
            {"Mass": ["a"]},
        ),
    ],
)
def test_a_target_is_read_as_its_owners_distribute_it(tmp_path, table, text, expected):
    for name in (
        table,
        "images_001/images/a.png",
        "images_001/images/b.png",
        "images_002/images/c.png",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (classes,) = list_set(tmp_path, Faults()).values()
    assert {name: [file.stem for file in files] for name, files in classes.items()} == expected


@pytest.mark.parametrize("inside", [".", "dataset"])
def test_crop_disease_is_read_by_its_training_split(tmp_path, inside):
    for split, name in product(("train", "test"), ("Apple___scab", "Grape___rot")):
        (folder := tmp_path / inside / split / name).mkdir(parents=True)
        (folder / f"{split}.jpg").touch()
    (classes,) = list_set(tmp_path, Faults()).values()
    assert {name: [file.name for file in files] for name, files in classes.items()} == {
        "Apple___scab": ["train.jpg"],
        "Grape___rot": ["train.jpg"],
    }
