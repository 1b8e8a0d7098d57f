"""A figure that the manual repeats is the one in the metrics."""

import re

from conftest import ROOT
from shiftshot.common.files import read_json


def metrics(name):
    return read_json(ROOT / "metrics" / f"{name}.json")


def row(page, heading):
    """The figures in the row of a page's table that starts with `heading`."""
    lines = (ROOT / page).read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {heading} |"))
    return re.findall(r"\d\.\d+", line)


def rounded(*estimates):
    return [f"{estimate['accuracy']:.3f}" for estimate in estimates]


def test_the_tables_of_the_model_for_drawings():
    compared = [metrics(f"drawings/compared/{n}")["tasks"] for n in ("robust", "any_pen", "dinov2")]
    for task in compared[0]:
        assert row("docs/drawings.md", task) == rounded(*(scores[task] for scores in compared))
    for trial in ("trial", "trial_task_norms", "trial_28_pixels"):
        scores = metrics(f"drawings/runs/{trial}")["validation"]
        expected = rounded(scores["characters_clean"], scores["characters_shifted"])
        assert row("docs/drawings.md", f"`{trial}`") == expected
