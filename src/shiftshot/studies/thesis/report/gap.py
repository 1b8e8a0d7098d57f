"""How far the study is from the thesis, and what more training would do about it."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from shiftshot.report.cells import COLUMNS, cells
from shiftshot.report.comparison import MARGIN, Difference, verdict
from shiftshot.report.document import Table
from shiftshot.report.names import display
from shiftshot.report.rule import Side, accuracy_difference
from shiftshot.studies.thesis.report.published import published_accuracy, published_cells
from shiftshot.studies.thesis.report.sections import Read
from shiftshot.studies.thesis.report.tables import RUNS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUDGETS = ("baseline_leo_brief", "baseline_leo_short", "baseline_leo", "baseline_leo_large")
UNTURNED = "baseline_leo_unturned"
BY_CLASSES = ("baseline_leo", "meta_oracle", "classifier_pretraining", "diva_features_pretraining")
CONTROLS = {"protonet": "Prototypical Networks", "leo_no_inner_step": "itself with no inner step"}
FAR = 0.05


def by_budget(read: Read, runs: Collection[str]) -> dict[str, Any]:
    results = {name: read(f"runs/{name}") for name in (*BUDGETS, UNTURNED) if name in runs}
    return {
        name: {"training_images": result["training_images"]} | cells(result)
        for name, result in results.items()
    }


def budget_figure(rows: dict[str, Any], data: str) -> "Figure":
    from shiftshot.report import style

    figure = style.new_figure(6.4, 3.9, "Baseline LEO's accuracy against its training cost", data)
    axes, line = figure.subplots(), [rows[name] for name in BUDGETS if name in rows]
    for column, colour in zip(COLUMNS, (style.BLUE, style.ORANGE), strict=True):
        for points, marks in ((line, "o-"), ([rows[UNTURNED]] if UNTURNED in rows else [], "x")):
            images = [point["training_images"] for point in points]
            heights, errors = ([p[column][key] for p in points] for key in ("accuracy", "ci95"))
            label = display(column) + (", without turned classes" if marks == "x" else "")
            if points:
                axes.errorbar(images, heights, errors, fmt=marks, color=colour, label=label)
        if published := published_accuracy("baseline_leo", column):
            axes.axhline(published, color=colour, linestyle="--", linewidth=1)
            where = axes.get_yaxis_transform()
            axes.text(0.01, published, f"Published: {published}", va="bottom", transform=where)
    ticks = [point["training_images"] for point in line]
    axes.set(xscale="log", xlabel="Training images", ylabel="Accuracy on test classes")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.margins(0.1)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def by_classes(read: Read) -> dict[str, Any]:
    return {
        name: {
            f"{classes}_{column}": scores[column]
            for column in COLUMNS
            for classes, scores in read(f"runs/{name}")["combinations"].items()
        }
        for name in BY_CLASSES
    }


def distant_rows(read: Read) -> Table:
    """Each row of Tables 1-8, once, that is more than FAR from the thesis on either average."""
    gaps: dict[str, dict[str, float]] = {}
    for (table, row, column), published in published_cells().items():
        if column in COLUMNS:
            gaps.setdefault(RUNS.get(row, row), {})[column] = read(table)[row][column] - published
    rows = [
        [display(run), *(f"{found[column]:+.3f}" for column in COLUMNS)]
        for run, found in gaps.items()
        if max(map(abs, found.values())) > FAR
    ]
    title = f"Rows more than {FAR} from the thesis: ours less the published"
    return Table(title, ["", *map(display, COLUMNS)], rows)


def leo_against_controls(read: Read) -> list[str]:
    """Whether LEO's machinery earns anything, said plainly."""
    leo = Side.of("leo", read("runs/baseline_leo_short"))
    sentences = []
    for run, name in CONTROLS.items():
        other = Side.of(run, read(f"runs/{run}"))
        findings = "; ".join(_gain(accuracy_difference(leo, other, c), c) for c in COLUMNS)
        sentences.append(f"At the short budget, LEO against {name}: {findings}.")
    return sentences


def _gain(gain: Difference, column: str) -> str:
    """By the claims' own rule: an interval that merely includes zero shows nothing."""
    finding = "inconclusive"
    if gain.has_training_noise and gain.interval[0] > 0:
        finding = "better"
    elif gain.has_training_noise and verdict("no_gain", gain) == "replicated":
        finding = f"no better, to within {MARGIN},"
    return "{} on {} ({:+.3f} to {:+.3f})".format(finding, display(column).lower(), *gain.interval)
