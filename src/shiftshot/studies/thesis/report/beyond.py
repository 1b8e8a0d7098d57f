"""`robust` beside the thesis's baseline and oracle: its metrics and its figure."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shiftshot.common.statistics import estimate
from shiftshot.report import style
from shiftshot.report.cells import COLUMNS, Result
from shiftshot.studies.thesis.report.tables import BEYOND, HELD_OUT

SHOWN = {
    "baseline_leo": ("Baseline LEO", style.GREY),
    "robust": ("robust", style.BLUE),
    "meta_oracle": ("Meta-Oracle (trained on the test domains)", style.ORANGE),
}
RESEMBLING = "show_through"  # A held-out shift that is much like the training shift `clutter`.
Read = Callable[[str], Result]


def gather(read: Read, ablations: Iterable[str]) -> dict[str, Any]:
    """Rows of estimates, each with `accuracy` and `ci95`, and their budgets."""
    rows: dict[str, Any] = {}
    for name in BEYOND:
        run = read(f"runs/{name}")
        rows[name] = {column: run[column] for column in COLUMNS}
        if name in HELD_OUT:
            held_out = read(f"held_out/{name}")
            rows[name]["held_out_shifts"] = held_out["held_out_domains"]
            rows[name][f"held_out_without_{RESEMBLING}"] = _without(held_out, RESEMBLING)
        rows[name]["training_images"] = run["training_images"]
        if plain := run.get("without_views"):
            rows[f"{name}_without_views"] = plain | {"training_images": run["training_images"]}

    runs = {name: read(f"ablations/{name}") for name in ablations}
    reference = next(iter(runs.values()))["development"]["episodes"]
    rows["ablations"] = {}
    for name, run in runs.items():
        for label, scores in {name: run["development"], **run["rescored"]}.items():
            correct = scores["episodes"]["correct"]
            gaps = (
                np.subtract(correct[d], reference["correct"][d]) / reference["out_of"]
                for d in correct
            )
            rows["ablations"][label] = {
                "development_shifts": scores["development_domains"],
                "paired_change": estimate(gaps),
                "training_images": run["training_images"],
            }
    return rows


def _without(result: Result, domain: str) -> dict[str, float]:
    correct, out_of = result["episodes"]["correct"], result["episodes"]["out_of"]
    return estimate(np.divide(counts, out_of) for name, counts in correct.items() if name != domain)


def part(tree: dict[str, Any], key: str) -> dict[str, Any]:
    """`tree` with each estimate replaced by its `accuracy`, or with only their `ci95`."""
    kept = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            kept[name] = value[key] if key in value else part(value, key)
        elif key == "accuracy":
            kept[name] = value
    return kept


def per_domain_figure(read: Read) -> Figure:
    runs = {name: read(f"runs/{name}") for name in SHOWN}
    first = runs["robust"]
    task = (
        f"{first['protocol']['way']}-way {first['protocol']['shot']}-shot accuracy on test classes"
    )
    figure = style.new_figure(10, 3.7, task, first["data"]["name"])
    splits = {"train": "Training domains", "test": "Test domains"}
    domains = {
        split: [d["domain"] for d in first["per_domain"] if d["split"] == split] for split in splits
    }
    panels = figure.subplots(
        1, 2, sharey=True, width_ratios=[len(names) for names in domains.values()]
    )
    for axes, (split, title) in zip(panels, splits.items(), strict=True):
        places = np.arange(len(domains[split]))
        for offset, (name, (label, colour)) in enumerate(SHOWN.items(), -1):
            cells = [d for d in runs[name]["per_domain"] if d["split"] == split]
            heights, errors = ([cell[key] for cell in cells] for key in ("accuracy", "ci95"))
            axes.bar(
                places + 0.27 * offset,
                heights,
                0.27,
                yerr=errors,
                color=colour,
                label=label,
                error_kw={"lw": 0.7},
            )
        axes.set_xticks(places, [style.words(name).replace(" ", "\n") for name in domains[split]])
        axes.tick_params(axis="x", labelsize=8)
        axes.set(title=title, ylim=(0, 1), axisbelow=True)
        axes.grid(axis="y", color="0.9")
    panels[0].set_ylabel("Accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
