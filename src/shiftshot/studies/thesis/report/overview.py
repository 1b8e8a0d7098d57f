"""The study at a glance: every cell and every claim beside the thesis's, and a few sentences."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, get_args

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shiftshot.report import style
from shiftshot.report.cells import COLUMNS
from shiftshot.report.comparison import MARGIN, Verdict
from shiftshot.report.document import Block, Bullets, Picture, Text
from shiftshot.studies.thesis.report.gap import FAR
from shiftshot.studies.thesis.report.published import published_cells
from shiftshot.studies.thesis.report.sections import Read, verdict_text, verdict_words
from shiftshot.studies.thesis.report.tables import RUNS
from shiftshot.studies.thesis.report.verdicts import FAILURES

KINDS = {
    "Pre-training (Tables 1, 2 and 4)": (("table1", "table2", "table4"), style.GREY, "s"),
    "LEO on each embedding (Tables 3 and 5)": (("table3", "table5"), style.BLUE, "o"),
    "LEO's extensions (Tables 6 to 8)": (("table6", "table7", "table8"), style.ORANGE, "^"),
}
VERDICT_COLOURS: dict[Verdict, str] = {
    "replicated": style.GREEN,
    "not_replicated": style.ORANGE,
    "contradicted": style.RED,
    "depends_on_choices": "#8e5ea2",
    "works_here": style.BLUE,
    "inconclusive": style.GREY,
    "untested": "0.8",
}
TICKS = (-3, -1, -0.3, -0.1, -0.03, 0, 0.03, 0.1, 0.3, 1, 3)


class Cell(NamedTuple):
    table: str
    published: float
    ours: float


def paired_cells(read: Read) -> list[Cell]:
    """The thesis's cells that this study has too. One that several tables print counts once."""
    distinct: dict[tuple[str, str], Cell] = {}
    for (table, row, column), published in published_cells().items():
        if column in read(table)[row]:  # A study of other domains lacks some.
            cell = Cell(table, published, read(table)[row][column])
            distinct.setdefault((RUNS.get(row, row), column), cell)
    return list(distinct.values())


def cells_figure(read: Read) -> Figure:
    cells, data = paired_cells(read), read("runs/baseline_leo")["data"]["name"]
    title = f"The {len(cells)} distinct cells of the thesis's tables"
    figure = style.new_figure(5.6, 5.6, title, data)
    axes = figure.subplots()
    axes.fill_between((0, 1), (-FAR, 1 - FAR), (FAR, 1 + FAR), color="0.93", label=f"Within {FAR}")
    axes.axline((0, 0), slope=1, color="0.5", linewidth=0.8)
    for label, (tables, colour, marker) in KINDS.items():
        chosen = [cell for cell in cells if cell.table in tables]
        published, ours = [c.published for c in chosen], [c.ours for c in chosen]
        axes.scatter(published, ours, 20, colour, marker=marker, alpha=0.75, lw=0, label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Published accuracy", ylabel="Our accuracy")
    axes.set_aspect("equal")
    axes.legend(loc="upper left")
    return figure


def claims_figure(read: Read) -> Figure:
    claims, data = list(read("claims").values()), read("runs/baseline_leo")["data"]["name"]
    title = "Each finding of the thesis: our 95% interval, beside the published effect"
    figure = style.new_figure(9.5, 1.4 + 0.3 * len(claims), title, data)
    axes = figure.subplots()
    # Most effects are a point or two of accuracy, and a few are fifty times that.
    axes.set_xscale("asinh", linear_width=0.03)
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    for row, claim in enumerate(claims):
        colour = VERDICT_COLOURS[claim["verdict"]]
        if row % 2:
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
        if claim["interval"]:
            axes.plot(claim["interval"], (row, row), color=colour, linewidth=3)
            axes.plot(claim["difference"], row, "o", color=colour)
        if claim.get("published") is not None:
            axes.plot(claim["published"], row, "kd", fillstyle="none")
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.autoscale(axis="x")
    labels = [textwrap.fill(f"{claim['claim']} ({claim['section']})", 62) for claim in claims]
    axes.set_yticks(range(len(claims)), labels, fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(claims) - 0.5, -0.5)
    axes.set_xlabel(
        "Mostly differences in accuracy; MINE's are nats or decibels. Stretched near zero."
    )
    marks = [
        Line2D([], [], color=colour, marker="o", linewidth=3, label=verdict_words(verdict))
        for verdict, colour in VERDICT_COLOURS.items()
    ]
    marks.append(Line2D([], [], c="k", marker="d", fillstyle="none", ls="", label="published"))
    figure.legend(handles=marks, loc="outside lower center", ncols=4)
    return figure


def at_a_glance(read: Read, picture: Callable[[str], Path]) -> Iterator[Block]:
    gaps = [cell.ours - cell.published for cell in paired_cells(read)]
    yield Picture(picture("cells"), "Our accuracy against the published one, in Tables 1 to 8.")
    far, near = (sum(abs(gap) <= limit for gap in gaps) for limit in (FAR, MARGIN))
    reached = sum(gap >= -MARGIN for gap in gaps)
    yield Text(
        f"Of the {len(gaps)} distinct cells in the thesis's tables, {far} are within {FAR} of the "
        f"published figure, and {near} ({near / len(gaps):.0%}) within {MARGIN}. Counting those "
        f"that pass it, {reached} are at most {MARGIN} under it. On average, ours less the "
        f"published is {fmean(gaps):+.3f}."
    )
    yield Picture(picture("claims"), "Each claim's interval, beside the effect that was published.")
    claims = list(read("claims").values())
    order = get_args(Verdict)
    ranked = sorted(claims, key=lambda c: (order.index(c["verdict"]), verdict_text(c)))
    counts = (f"{count} {text}" for text, count in Counter(map(verdict_text, ranked)).items())
    failed = [c for c in claims if c["verdict"] in FAILURES]
    yield Text(
        f"Of its {len(claims)} findings: {', '.join(counts)}."
        + (" These do not hold here:" if failed else "")
    )
    if failed:
        yield Bullets([f"{c['claim']} ({c['section']}, {verdict_text(c)})" for c in failed])
    if flipping := [c for c in claims if c["verdict"] == "depends_on_choices"]:
        yield Text("These depend on our choices:")
        yield Bullets([_flips(claim) for claim in flipping])
    if working := [c for c in claims if c["verdict"] == "works_here"]:
        yield Text("Here the thesis reports only that an attempt failed, and ours works:")
        yield Bullets([f"{c['claim']} ({c['section']})" for c in working])
    yield Text(_robust(read))


def _flips(claim: Mapping[str, Any]) -> str:
    holds = claim["our_verdict"] == "replicated"
    opposite = (*FAILURES, "works_here") if holds else ("replicated",)
    flipped = [other["text"] for other in claim["choices"].values() if other["verdict"] in opposite]
    return (
        f"{claim['claim']} ({claim['section']}.) With our settings it is "
        f"{verdict_words(claim['our_verdict'])}. It {'fails' if holds else 'holds'} with this "
        f"change: {'; or '.join(text[0].lower() + text[1:] for text in flipped)}."
    )


def _robust(read: Read) -> str:
    rows = read("beyond")
    robust, baseline, oracle, matched, short = (
        "{:.3f} / {:.3f}".format(*(rows[run][column] for column in COLUMNS))
        for run in ("robust", "baseline_leo", "meta_oracle", "robust_matched", "baseline_leo_short")
    )
    ours, theirs = (rows[run]["training_images"] for run in ("robust", "baseline_leo"))
    return (
        f"New here is the method robust, which scores {robust} on training / test domains. "
        f"Baseline LEO scores {baseline}, and Meta-Oracle, which trains on the test domains, "
        f"{oracle}. These are not like for like: robust has a trunk of its own, {ours:,} training "
        f"images for their {theirs:,}, counting those that its cleaner draws, and several views of "
        "each image at test time. With Baseline LEO's trunk, as many images as its short budget "
        f"and one view, robust scores {matched} for its {short}."
    )
