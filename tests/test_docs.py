"""The docs' examples run, their links lead somewhere, and the README's numbers are the metrics."""

import os
import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from conftest import ROOT, editing_params, tiny_study
from shiftshot.common.files import read_json
from shiftshot.report.sections import published_cells

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
README = PAGES[0].read_text()


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def metrics(name):
    return read_json(ROOT / "metrics" / f"{name}.json")


def test_the_new_method_example_trains_in_a_study(tmp_path):
    study = tiny_study(tmp_path / "study")
    (study / "src/shiftshot/methods/matching_net.py").write_text(
        examples("new-method.md", "python")[0]
    )
    with editing_params(study) as params:
        params["methods"].update(YAML().load(examples("new-method.md", "yaml")[0]))
        params.update(method="matching_net", embedding="scratch", bn="task_specific")
    code = (
        "from shiftshot.pipeline.launch import launch; list(map(launch, ['check', 'data', "
        "'experiment']))"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=study, env=os.environ | {"PYTHONPATH": "src"}, check=True
    )
    result = read_json(study / "metrics/runs/experiment.json")
    assert result["method"] == "matching_net" and result["train_domains"]["accuracy"] > 1 / 3


def test_the_library_example_runs():
    exec(examples("architecture.md", "python")[0], names := {})
    assert names["logits"].shape == (10, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for path in re.findall(r"`(\w+/\w+\.py)`", text):
        assert (ROOT / path).exists() or (ROOT / "src/shiftshot" / path).exists(), path


HEADLINES = {
    "Baseline LEO": ("table6", "baseline_leo"),
    "DIVA Features, task-specific BN": ("table3", "diva_features_task_specific"),
    "DME FC": ("table6", "dme_fc"),
    "GR LEO": ("table7", "gr_leo"),
    "TWBN LEO": ("table8", "twbn_leo"),
    "Meta-Oracle": ("table5", "meta_oracle_task_specific"),
    "`robust`": ("beyond", "robust"),
}


@pytest.mark.parametrize("name", HEADLINES)
def test_the_readme_s_table_is_the_metrics(name):
    (row,) = (line for line in README.splitlines() if line.startswith(f"| {name}"))
    (table, key), columns = HEADLINES[name], ("train_domains", "test_domains")
    ours = [f"{metrics(table)[key][column]:.3f}" for column in columns]
    theirs = [f"{published_cells()[table, key, c]:.2f}" for c in columns if table != "beyond"]
    assert re.findall(r"\d\.\d+", row) == ours + theirs


def test_the_readme_s_other_numbers_are_the_metrics():
    prose, verdicts = (
        " ".join(README.split()),
        [claim["verdict"] for claim in metrics("claims").values()],
    )
    counts = [verdicts.count(verdict) for verdict in ("replicated", "contradicted", "inconclusive")]
    assert f"Of {len(verdicts)} findings" in prose
    assert "{} replicate, {} are contradicted and {} are inconclusive".format(*counts) in prose
    beyond = metrics("beyond")
    assert (
        "{:.3f} against Baseline LEO's {:.3f}".format(
            *(beyond[run]["held_out_shifts"] for run in ("robust", "baseline_leo"))
        )
        in prose
    )
    # The experiment's two settings are also rows of Table 3.
    for column, old in metrics("experiment").items():
        new = metrics("table3")["diva_features_task_specific"][column]
        assert f"metrics/experiment.json {column} {old} {new}" in prose
