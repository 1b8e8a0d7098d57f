"""What the benchmark's report says, in order."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from shiftshot.report.document import Block, Heading, Picture, Text
from shiftshot.studies.transfer.grid import Grid
from shiftshot.studies.transfer.tables import (
    inspection_table,
    published,
    sets_table,
    shifted_table,
    targets_table,
)

SYNTHETIC = "These are synthetic stand-ins: the figures show that the pipeline runs, and no more."
DEPARTURES = (
    "The settings of the head auto were chosen on the development sets, but the idea of adding "
    "middle layers and colour came from trials that were scored on the targets. Each picture is "
    "squashed into a square, where BSCD-FSL crops its centre."
)


def scope(grid: Grid) -> str:
    if grid.synthetic:
        return "Synthetic sets and random networks stand in for those named."
    return "Published rows have another backbone and the whole data sets, and crop each picture."


def document(grid: Grid, picture: Path, inspected: Mapping[str, dict[str, Any]]) -> list[Block]:
    return [
        Heading("The benchmark's results" + (" (synthetic data)" if grid.synthetic else ""), 1),
        *([Text(SYNTHETIC)] if grid.synthetic else []),
        Text(
            f"Each cell is the {grid.way}-way accuracy over {grid.episodes()} fixed episodes, with "
            "its 95% interval. A set with fewer classes uses all of them. The interval covers the "
            "drawing of episodes from these images, and not other samples of the sets. No query "
            "informs another, except in the rows that are marked transductive. A set has no cell "
            "where its classes are too small for that many examples."
        ),
        Text(DEPARTURES),
        Picture(picture, f"Each head's gain over {grid.reference}, paired by episode."),
        *_targets(grid),
        *_development(grid),
        Heading("Letting queries inform each other"),
        Text(
            "Across domains, the examples come from one domain of a set and the queries from "
            "another, for every ordered pair in turn. Skewed queries have class shares from a "
            "Dirichlet distribution of concentration 0.7."
        ),
        shifted_table(grid, grid.encoders[0]),
        *_slow_heads(grid, grid.patched, "Heads that read patches"),
        *_slow_heads(grid, grid.tuned, "Heads that back-propagate"),
        *_inspection(inspected),
    ]


def _targets(grid: Grid) -> Iterator[Block]:
    sources = "; ".join(dict.fromkeys(f"{r['method']} ({r['source']})" for r in published()))
    yield Heading("The targets")
    yield from (targets_table(grid, shots) for shots in grid.shots if grid.targets)
    yield Text(
        f"The published rows are {sources}. They fine-tune DINO ViT-S on each task, and use the "
        "whole data sets. Our rows have other backbones and a sample of each class, so the table "
        "is a guide and not a ranking. Methods with larger backbones and class names report more."
    )


def _development(grid: Grid) -> Iterator[Block]:
    yield Heading("The development sets")
    yield Text(
        "These figures are optimistic, since the heads' settings were tuned on these sets. A head "
        "that needs pre-training is scored on each set after it is pre-trained on the others."
    )
    sets = [name for name in grid.sets if name not in grid.targets]
    for encoder in grid.encoders:
        runs = {head: run for head, run in grid.heads(encoder).items() if head not in grid.slow}
        yield sets_table(f"The development sets, on {encoder}", runs, sets)


def _slow_heads(grid: Grid, heads: Sequence[str], heading: str) -> Iterator[Block]:
    count = grid.episodes(slow=True)
    for encoder in (e for e in grid.encoders if grid.heads(e).keys() & set(heads)):
        runs = {
            head: run
            for head, run in grid.heads(encoder).items()
            if head in heads or not (run["transductive"] or head in grid.slow)
        }
        sets = [name for name in grid.sets if all(name in run["sets"] for run in runs.values())]
        title = f"Every head on {encoder}, on the first {count} episodes"
        yield Heading(heading)
        yield sets_table(title, runs, sets, count)


def _inspection(results: Mapping[str, dict[str, Any]]) -> Iterator[Block]:
    if not (first := next(iter(results.values()), None)):
        return
    yield Heading("Learning from normal pictures alone")
    yield Text(
        f"Each row is the mean over {first['draws']} draws of the normal pictures, with "
        f"{first['encoder']}. The first three figures are areas under the ROC curve: of shiftshot "
        "inspect, of plain nearest-patch matching on the last layer, and of the distance between "
        "whole pictures. The last two are the shares of normal and of unusual pictures that "
        "inspect flags at its default threshold."
    )
    yield inspection_table(results)
