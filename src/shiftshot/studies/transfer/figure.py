"""Each head's paired gain on each set."""

import numpy as np
from matplotlib.figure import Figure

from shiftshot.report import style
from shiftshot.studies.transfer.grid import WITHIN, Grid, gain
from shiftshot.studies.transfer.tables import head_text, shots_text

COLOURS = (style.GREY, style.GREEN, style.ORANGE, style.BLUE, "#56B4E9", style.RED, "#CC79A7", "k")


def gains_figure(grid: Grid) -> Figure:
    """On the default encoder. A head that only another has is paired with the reference there."""
    shown: dict[str, str] = {}
    for encoder, head in grid.runs:
        if head != grid.reference and (encoder, grid.reference) in grid.runs:
            shown.setdefault(head, encoder)
    data = "synthetic stand-ins" if grid.synthetic else grid.encoders[0]
    title = f"Gain in {grid.way}-way accuracy over {grid.reference}, with 95% intervals"
    figure = style.new_figure(11, 1.9 + 0.46 * len(grid.sets), title, data)
    panels = figure.subplots(1, len(grid.shots), sharey=True, squeeze=False)[0]
    for axes, shots in zip(panels, grid.shots, strict=True):
        for place, (head, encoder) in enumerate(shown.items()):
            run, reference = grid.runs[encoder, head], grid.runs[encoder, grid.reference]
            gains = (gain(run, reference, [name], WITHIN, shots) or {} for name in grid.sets)
            values, errors = np.transpose(
                [[g.get(k, np.nan) for k in ("accuracy", "ci95")] for g in gains]
            )
            rows = np.arange(len(grid.sets)) + 0.8 * ((place + 0.5) / len(shown) - 0.5)
            label = head_text(head, run)
            if encoder != grid.encoders[0]:
                label += f", on {encoder}"
            colour = COLOURS[place % len(COLOURS)]
            axes.errorbar(
                values, rows, xerr=errors, fmt="o", ms=3.5, lw=1, c=colour, label=style.words(label)
            )
        for row in range(1, len(grid.sets), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
        axes.axvline(0, color="0.3", linewidth=0.8)
        axes.set(title=shots_text(shots), ylim=(len(grid.sets) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
    names = [
        style.words(name) + (" (target)" if name in grid.targets else "") for name in grid.sets
    ]
    panels[0].set_yticks(range(len(names)), names)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
