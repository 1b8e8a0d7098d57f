"""The docs' examples run, and their links lead somewhere."""

import re
import shutil

import pytest
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from conftest import ROOT, editing_params, tiny_study
from drawings import drawings, write_classes
from shell import dvc, shiftshot
from shiftshot.common.files import read_json
from shiftshot.pipeline.params import read_params
from shiftshot.studies.thesis.settings import check_params

WRITTEN_BY_THE_READER = {
    "src/shiftshot/methods/matching_net.py",
    "src/shiftshot/transfer/heads/neighbours.py",
}
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_new_method_page_leads_from_a_file_to_an_answer(tmp_path):
    study = tiny_study(tmp_path / "study")
    (study / "src/shiftshot/methods/matching_net.py").write_text(
        examples("new-method.md", "python")[0]
    )
    settings, entry = (YAML().load(text) for text in examples("new-method.md", "yaml"))
    with editing_params(study) as params:
        params["methods"].update(settings["methods"])
        params["runs"]["train"].update(entry["runs"]["train"])
    for command in re.findall(
        r"(?m)^shiftshot (.*?)(?: +#.*)?$", examples("new-method.md", "sh")[0]
    ):
        output = shiftshot(study, *command.split())
    assert "3 seeds of matching_net" in " ".join(output.split())
    result = read_json(study / "metrics/runs/matching_net.json")
    assert result["method"] == "matching_net" and result["train_domains"]["accuracy"] > 1 / 3

    write_classes(tmp_path / "mine", 5, 2)
    arguments = [tmp_path / "mine", "--model", study / "models/matching_net.safetensors"]
    shiftshot(study, "evaluate", *arguments, "--episodes", "2", "--study-code")
    assert "matching_net" in shiftshot(tmp_path, "evaluate", *arguments, succeeds=False)


def test_the_trunks_page_s_class_trains_and_only_its_runs_depend_on_it(tmp_path):
    study = tiny_study(tmp_path / "study")
    (study / "src/shiftshot/nn/trunks/wide_kernels.py").write_text(
        examples("trunks.md", "python")[0]
    )
    with editing_params(study) as params:
        params["profiles"]["demo"]["robust"]["trunk"] = "wide_kernels"
    shiftshot(study, "repro", "fit_robust@robust")
    users = [s.name for s in (study / ".stamps").glob("*.fit-*") if "wide_kernels" in s.read_text()]
    assert users == ["few_shot.fit-robust"]


def test_the_stage_of_one_s_own_runs(tmp_path):
    study = tiny_study(tmp_path / "study", pipelines=())
    (study / "stages/ink.py").write_text(examples("architecture.md", "python")[0])
    with (study / "dvc.yaml").open("a") as stages:
        stages.write(examples("architecture.md", "yaml")[0])
    dvc(study, *examples("architecture.md", "sh")[1].split()[1:])
    shares = read_json(study / "metrics/ink.json")
    assert len(shares) == 16 and shares["stripe"] > shares["identity"] > 0


def test_the_classifier_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"images": [row[0] for row in drawings(3, 1)], "labels": list("abc")}
    exec(examples("own-images.md", "python")[0], names)
    assert names["answers"].tolist() == names["classifier"].classes_.tolist() == list("abc")


def test_the_frame_s_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(examples("experiments.md", "python")[0], names := {})
    assert "baseline_leo" in set(names["scores"].run)


def test_the_library_example_runs():
    exec(examples("architecture.md", "python")[1], names := {})
    assert names["logits"].shape == (10, 3)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", text):
        assert anchor in anchors(page.parent / link if link else page), f"{link}#{anchor}"
    for path in set(re.findall(r"`((?:\w+/)+\w+\.py)`", text)) - WRITTEN_BY_THE_READER:
        assert (ROOT / path).exists() or (ROOT / "src/shiftshot" / path).exists(), path


# The method of new-method.md exists only once its reader has written it.
OVERRIDES = {
    command: re.findall(r"-S '?([^\s']+)", command)
    for page in PAGES
    for command in re.findall(r"(?m)^dvc exp run .*", page.read_text())
    if page.name != "new-method.md"
}


@pytest.mark.parametrize("command", OVERRIDES)
def test_dvc_accepts_each_experiment_s_settings(command, tmp_path):
    params = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    apply_overrides(params, OVERRIDES[command])
    assert check_params(read_params(params)) != check_params(read_params(ROOT / "params.yaml"))
