"""What the benchmark's report says, in order."""

from collections.abc import Iterator
from pathlib import Path

from shiftshot.report.document import Block, Heading, Picture, Text
from shiftshot.studies.transfer.grid import Grid
from shiftshot.studies.transfer.tables import published, sets_table, shifted_table, targets_table


def scope(grid: Grid) -> str:
    if grid.synthetic:
        return "Synthetic sets and random networks stand in for those named."
    return "Published rows have another backbone and the whole data sets."


def headline(grid: Grid) -> Iterator[Block]:
    yield from (targets_table(grid, shots) for shots in grid.shots if grid.targets)


def document(grid: Grid, picture: Path) -> list[Block]:
    warning = "These are synthetic stand-ins: the figures show that the pipeline runs, and no more."
    sources = "; ".join(dict.fromkeys(f"{r['method']} ({r['source']})" for r in published()))
    development = [name for name in grid.sets if name not in grid.targets]
    blocks: list[Block] = [
        Heading("The benchmark's results" + " (synthetic data)" * grid.synthetic, 1),
        *[Text(warning)] * grid.synthetic,
        Text(
            f"Each cell is {grid.way}-way accuracy, or among all of a set's fewer classes, over "
            f"{grid.episodes()} fixed episodes, with its 95% interval. That covers the drawing of "
            "episodes from these images, and not other samples of the sets. No query informs "
            "another, except in rows marked transductive. A set has no cell where its classes are "
            "too small for that many examples."
        ),
        Picture(picture, f"Each head's gain over {grid.reference}, paired by episode."),
        Heading("The targets"),
        *headline(grid),
        Text(
            f"Published rows are {sources}. They use DINO ViT-S, fine-tuned on each task, and the "
            "whole data sets. Ours use other backbones and at most a sample of each class, so the "
            "two are a guide to each other, and not a ranking."
        ),
        Heading("The development sets"),
        Text(
            "The heads' settings were chosen on these, so they flatter. A head that is pre-trained "
            "is scored on each after pre-training on the others."
        ),
    ]
    for encoder in grid.encoders:
        frozen = {head: run for head, run in grid.heads(encoder).items() if head not in grid.tuned}
        blocks.append(sets_table(f"The development sets, on {encoder}", frozen, development))
    blocks += [
        Heading("Letting queries inform each other"),
        Text(
            "Across domains, the examples come from one domain of a set and the queries from "
            "another, for every ordered pair in turn. Skewed queries have class shares from a "
            "Dirichlet distribution of concentration 0.7."
        ),
        shifted_table(grid, grid.encoders[0]),
    ]
    for encoder in (e for e in grid.encoders if grid.heads(e).keys() & set(grid.tuned)):
        count = grid.episodes(tuned=True)
        runs = {head: run for head, run in grid.heads(encoder).items() if not run["transductive"]}
        tuned_sets = [s for s in grid.sets if all(s in run["sets"] for run in runs.values())]
        title = f"Every head on {encoder}, on the first {count} episodes"
        blocks += [Heading("Heads that back-propagate"), sets_table(title, runs, tuned_sets, count)]
    return blocks
