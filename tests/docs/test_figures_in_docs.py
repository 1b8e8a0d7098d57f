"""A figure that the manual repeats is the one in the metrics."""

import re
from collections import Counter
from statistics import fmean

import pytest

from conftest import ROOT
from shiftshot.common.files import read_json
from shiftshot.report.cells import cells
from shiftshot.studies.thesis.report.overview import paired_cells
from shiftshot.studies.thesis.report.published import published_accuracy, published_cells
from shiftshot.studies.thesis.report.tables import RUNS

COLUMNS = ("train_domains", "test_domains")
TARGETS = ("eurosat", "isic", "chestx", "plantvillage15")
README_ROWS = {
    "Baseline LEO": "baseline_leo",
    "Meta-Oracle, trained on the test domains": "meta_oracle",
    "`robust`, with its own trunk, two thirds more images, and test-time views": "robust",
    "At an eighth of the budget: Baseline LEO": "baseline_leo_short",
    "... and `robust`, with that trunk, as many images, and no views": "robust_matched",
}


def metrics(name):
    return read_json(ROOT / "metrics" / f"{name}.json")


def row(page, heading):
    """The figures in the row of a page's table that starts with `heading`."""
    lines = (ROOT / page).read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {heading} |"))
    return re.findall(r"\d+\.\d+", line)


def prose(page):
    return " ".join((ROOT / page).read_text().split())


def on_targets(head, shot, sets=TARGETS):
    scores = metrics("transfer/summary")["dinov2_small"][head]
    return f"{fmean(scores[name][f'shot{shot}'] for name in sets):.3f}"


def rounded(*estimates):
    return [f"{estimate['accuracy']:.3f}" for estimate in estimates]


def published_figures(run):
    published = (published_accuracy(run, column) for column in COLUMNS)
    return [f"{cell:.2f}" for cell in published if cell]


def test_the_tables_of_the_model_for_drawings():
    compared = [metrics(f"drawings/compared/{n}")["tasks"] for n in ("robust", "any_pen", "dinov2")]
    for task in compared[0]:
        assert row("docs/drawings.md", task) == rounded(*(scores[task] for scores in compared))
    for trial in ("trial", "trial_task_norms", "trial_28_pixels"):
        scores = metrics(f"drawings/runs/{trial}")["validation"]
        expected = rounded(scores["characters_clean"], scores["characters_shifted"])
        assert row("docs/drawings.md", f"`{trial}`") == expected


@pytest.mark.parametrize(("heading", "run"), README_ROWS.items())
def test_the_readme_s_table(heading, run):
    ours = [f"{metrics('beyond')[run][column]:.3f}" for column in COLUMNS]
    assert row("README.md", heading) == ours + published_figures(run)


@pytest.mark.parametrize(
    ("heading", "run"),
    [
        ("... without turned classes", "baseline_leo_unturned"),
        (
            "... with a larger trunk and more images, for over three times as long",
            "baseline_leo_large",
        ),
    ],
)
def test_the_readme_s_variants_of_the_baseline(heading, run):
    assert row("README.md", heading) == rounded(*(metrics(f"runs/{run}")[c] for c in COLUMNS))


def test_the_readme_on_the_thesis():
    readme = prose("README.md")
    gaps = [abs(cell.ours - cell.published) for cell in paired_cells(metrics)]
    far, near = (sum(gap <= limit for gap in gaps) for limit in (0.05, 0.02))
    assert f"Of the {len(gaps)} distinct cells in the thesis's tables, {far} are within" in readme
    assert f"and {near} within 0.02" in readme

    claims = metrics("claims").values()
    counts = Counter(claim["verdict"] for claim in claims)
    in_direction = sum(claim.get("in_direction", False) for claim in claims)
    assert (
        f"Of its {len(claims)} findings, {counts['replicated']} replicate "
        f"({in_direction} of them in direction only), "
        f"{counts['contradicted'] + counts['not_replicated']} do not, and "
        f"{counts['inconclusive'] + counts['untested']} stay open. "
        f"In {counts['works_here']}, an attempt that failed there works here."
    ) in readme

    beyond = metrics("beyond")
    for key in ("held_out_shifts", "held_out_without_show_through"):
        ours, baseline = (beyond[run][key] for run in ("robust", "baseline_leo"))
        assert re.search(rf"{ours:.3f} against (Baseline LEO's )?{baseline:.3f}", readme)


def test_the_readme_on_real_pictures():
    readme = prose("README.md")
    auto, ridge = on_targets("auto", 5), on_targets("ridge", 5)
    assert f"averages {auto} where ridge regression has {ridge}" in readme
    assert f"first three sets it has {on_targets('auto', 5, TARGETS[:3])}" in readme
    newsprint = metrics("drawings/compared/any_pen")["tasks"]["Fonts to newsprint, 9-way 4-shot"]
    assert f"an accuracy of {rounded(newsprint)[0]}" in readme


def test_the_tutorial_s_metrics_diff():
    for column, old in metrics("experiment").items():
        assert f"metrics/experiment.json {column} {old} " in prose("docs/tutorial-study.md")


@pytest.mark.parametrize("name", ["commutators", "circuit_boards", "camera_trap", "magnetic_tiles"])
def test_the_table_of_inspection(name):
    keys = "auc", "auc_last_layer", "auc_whole_pictures", "false_alarms", "caught"
    for count, scores in metrics(f"transfer/inspection/{name}")["scores"].items():
        expected = [f"{scores[key]:.3f}" for key in keys if key in scores]
        assert row("docs/inspect.md", f"{name}, {count.removeprefix('normal')}") == expected


GPU_ROWS = {
    "Baseline LEO": "baseline_leo",
    "Meta-Oracle": "meta_oracle",
    "DIVA": "diva",
    "Classifier": "classifier",
    "DIVA Features, naive norms": "diva_features_naive",
    "DIVA Features, task-specific norms": "diva_features_task_specific",
    "DIVA Latents, naive norms": "diva_latents_naive",
    "DME FC": "dme_fc",
    "GR LEO": "gr_leo",
    "`robust`, with test-time views": "robust",
}


@pytest.mark.parametrize(("heading", "run"), GPU_ROWS.items())
def test_the_table_of_the_thesis_profile(heading, run):
    ours = rounded(*(metrics(f"gpu/runs/{run}")[column] for column in COLUMNS))
    assert row("docs/gpu.md", heading) == ours + published_figures(run)


def test_the_cells_of_the_thesis_profile():
    gaps = {}
    for (_, name, column), published in published_cells().items():
        run = RUNS.get(name, name)
        if (ROOT / "metrics" / "gpu" / "runs" / f"{run}.json").exists():
            found = cells(metrics(f"gpu/runs/{run}"), by_domain=True)
            gaps[run, column] = found[column]["accuracy"] - published
    reached = sum(gap >= -0.02 for gap in gaps.values())
    assert (
        f"Of their {len(gaps)} distinct cells, {reached} are at most 0.02 under the published "
        f"figure, and on average ours less the published is {fmean(gaps.values()):+.3f}."
    ) in prose("docs/gpu.md")


def test_the_table_of_steps_on_a_gpu():
    for method, cost in metrics("gpu/step")["thesis_step"].items():
        keys = "milliseconds", "kernel_milliseconds", "peak_gigabytes"
        assert row("docs/gpu.md", f"`{method}`") == [f"{cost[key]:.1f}" for key in keys]
