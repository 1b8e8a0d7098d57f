"""The benchmark's tables, for its report and for `shiftshot show` and `compare`."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from shiftshot.report.document import Block, Table, Text, estimate_text
from shiftshot.studies.transfer.grid import (
    CONDITIONS,
    WITHIN,
    Estimate,
    Grid,
    Run,
    accuracy,
    cells,
    gain,
)

PUBLISHED = Path(__file__).with_name("published.csv")


def published() -> list[dict[str, str]]:
    with PUBLISHED.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def shots_text(shots: str) -> str:
    return f"{shots.removeprefix('shot')}-shot"


def head_text(head: str, run: Run) -> str:
    return f"{head} (transductive)" if run["transductive"] else head


def targets_table(grid: Grid, shots: str) -> Table:
    """With the published rows, and the mean of the targets that those have."""
    theirs: dict[str, dict[str, float]] = {}
    for row in published() if not grid.synthetic else ():
        if row["set"] in grid.targets and shots in row:
            theirs.setdefault(row["method"], {})[row["set"]] = float(row[shots])
    shared = [name for name in grid.targets if any(name in row for row in theirs.values())]
    columns = {name: [name] for name in grid.targets} | {"Mean": grid.targets}
    columns |= {f"Mean of the first {len(shared)}": shared} if shared else {}
    rows = [
        [encoder, head_text(head, run), *_row(run, columns, shots)]
        for (encoder, head), run in grid.runs.items()
        if head not in grid.slow
    ]
    for method, values in theirs.items():
        means = (
            fmean(map(values.__getitem__, s)) if values.keys() >= set(s) else None
            for s in columns.values()
        )
        rows.append(["published", method, *("" if m is None else f"{m:.3f}" for m in means)])
    return Table(
        f"The targets, {grid.way}-way {shots_text(shots)}", ["Encoder", "Head", *columns], rows
    )


def sets_table(
    title: str, runs: Mapping[str, Run], sets: Sequence[str], first: int | None = None
) -> Table:
    """A row for each set and number of shots, and a column for each head."""
    keys = dict.fromkeys((n, s) for run in runs.values() for n, c, s in cells(run) if c == WITHIN)
    rows = [
        [
            name,
            shots_text(shots),
            *(_text(accuracy(run, [name], WITHIN, shots, first)) for run in runs.values()),
        ]
        for name, shots in keys
        if name in sets
    ]
    return Table(title, ["Set", "", *(head_text(*pair) for pair in runs.items())], rows)


def shifted_table(grid: Grid, encoder: str) -> Table:
    """The other conditions, for the heads that were scored on them all."""
    runs = {
        h: run
        for h, run in grid.heads(encoder).items()
        if any("skewed" in c for _, c, _ in cells(run))
    }
    keys = dict.fromkeys(key for run in runs.values() for key in cells(run) if key[1] != WITHIN)
    rows = [
        [
            CONDITIONS[c],
            name,
            shots_text(s),
            *(_text(accuracy(run, [name], c, s)) for run in runs.values()),
        ]
        for name, c, s in sorted(keys, key=lambda key: list(CONDITIONS).index(key[1]), reverse=True)
    ]
    header = ["Queries", "Set", "", *(head_text(*pair) for pair in runs.items())]
    return Table(f"Other domains and skewed queries, on {encoder}", header, rows)


def inspection_table(results: Mapping[str, dict[str, Any]]) -> Table:
    columns = {
        "auc": "inspect",
        "auc_last_layer": "Last layer",
        "auc_whole_pictures": "Whole pictures",
        "false_alarms": "False alarms",
        "caught": "Caught",
    }
    rows = [
        [name, count.removeprefix("normal")]
        + [f"{scores[key]:.3f}" if key in scores else "" for key in columns]
        for name, result in results.items()
        for count, scores in result["scores"].items()
    ]
    return Table("Finding unusual pictures", ["Set", "Normal pictures", *columns.values()], rows)


def run_table(name: str, run: Run) -> Table:
    shots = list(dict.fromkeys(key[2] for key in cells(run)))
    rows = [
        [name, CONDITIONS[c], *(_text(accuracy(run, [name], c, s)) for s in shots)]
        for name, c in dict.fromkeys(key[:2] for key in cells(run))
    ]
    title = head_text(name, run) + (", on synthetic stand-ins" if run["synthetic"] else "")
    return Table(title, ["Set", "Queries", *map(shots_text, shots)], rows)


def compare(
    names: Sequence[str], first: Run, second: Run, targets: Sequence[str]
) -> dict[str, Any]:
    """`first` less `second`, by set, condition and shots. `targets` is the mean of those."""
    keys = [([name], name, c, s) for name, c, s in cells(first)]
    keys += [(list(targets), "targets", WITHIN, s) for s in dict.fromkeys(key[3] for key in keys)]
    found: dict[str, Any] = {}
    for sets, name, condition, shots in keys:
        if gap := gain(first, second, sets, condition, shots):
            low, high = gap["accuracy"] - gap["ci95"], gap["accuracy"] + gap["ci95"]
            found.setdefault(name, {}).setdefault(condition, {})[shots] = {
                "difference": gap["accuracy"],
                "interval": [low, high],
                "verdict": "better" if low > 0 else "worse" if high < 0 else "within_noise",
            }
    return {"runs": list(names), "sets": found}


def describe(comparison: dict[str, Any]) -> Iterator[Block]:
    rows = [
        [
            *(name, CONDITIONS[condition], shots_text(shots), f"{gap['difference']:+.3f}"),
            "{:+.3f} to {:+.3f}".format(*gap["interval"]),
            gap["verdict"].replace("within_noise", ""),
        ]
        for name, conditions in comparison["sets"].items()
        for condition, by_shots in conditions.items()
        for shots, gap in by_shots.items()
    ]
    title = "A is {}, and B is {}".format(*comparison["runs"])
    yield Table(title, ["Set", "Queries", "", "A - B", "95% interval", ""], rows)
    yield Text(
        "The runs are paired on the episodes that both have. The intervals cover the drawing of "
        "episodes from these images, and are not corrected for their number."
    )


def _row(run: Run, columns: Mapping[str, Sequence[str]], shots: str) -> list[str]:
    return [_text(accuracy(run, sets, WITHIN, shots)) for sets in columns.values()]


def _text(found: Estimate | None) -> str:
    return estimate_text(found) if found else ""
