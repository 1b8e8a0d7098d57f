"""The tables that both the report and `shiftshot show` print."""

from collections.abc import Callable, Mapping
from typing import Any

from shiftshot.report.comparison import MOST_SEEDS
from shiftshot.report.document import Table, estimate_text
from shiftshot.report.names import display
from shiftshot.studies.thesis.report.published import published_cells

Read = Callable[[str], Any]
Estimates = dict[str, dict[str, dict[str, float]]]  # By row, then column.

TABLES = {
    "table1": "Table 1: pre-training accuracy, on held-out drawings of the training classes",
    "table2": "Table 2: convolutional latents",
    "table3": "Table 3: LEO on frozen embeddings, under three normalisations",
    "table4": "Table 4: the oracles' pre-training accuracy",
    "table5": "Table 5: LEO on the oracles' embeddings",
    "table6": "Table 6: the Disentangling Meta-Encoder",
    "table7": "Table 7: gradient reversal",
    "table8": "Table 8: weighted batch normalisation",
}


def thesis_table(read: Read, name: str) -> Table:
    theirs = {key[1:]: value for key, value in published_cells().items() if key[0] == name}
    # Table 4 has a column for each domain, and reads better on its side.
    return _side_by_side(TABLES[name], _with_intervals(read, name), theirs, turned=name == "table4")


def baselines_table(read: Read) -> Table:
    return grid("Baselines from chapter 3, at the short budget", _with_intervals(read, "baselines"))


def claims_table(read: Read) -> Table:
    claims = read("claims").values()
    rows = [
        [
            c["section"],
            c["claim"],
            "" if c.get("published") is None else f"{c['published']:+.2f}",
            "{:+.3f} to {:+.3f}".format(*c["interval"]) if c["interval"] else "",
            verdict_text(c),
        ]
        for c in claims
    ]
    return Table(
        "The thesis's findings", ["Section", "Claim", "Published", "Ours, 95%", "Verdict"], rows
    )


def verdict_text(claim: Mapping[str, Any]) -> str:
    return verdict_words(claim["verdict"]) + (" in direction" if claim.get("in_direction") else "")


def verdict_words(verdict: str) -> str:
    return verdict.replace("on_choices", "on our choices").replace("_", " ")


def choices_table(read: Read) -> Table:
    rows = []
    for claim in read("claims").values():
        if others := claim.get("choices"):
            ours = claim | {"text": "Ours", "verdict": claim["our_verdict"]}
            rows += [
                [
                    claim["claim"] if found is ours else "",
                    found["text"],
                    "{:+.3f} to {:+.3f}".format(*found["interval"]),
                    verdict_words(found["verdict"]),
                ]
                for found in (ours, *others.values())
            ]
    title = "The claims under other settings of what the thesis leaves open"
    return Table(title, ["Claim", "Setting", "Found, 95%", "Verdict under it"], rows)


def open_claims_table(read: Read) -> Table:
    def need(claim: Mapping[str, Any]) -> str:
        if claim["verdict"] == "untested":
            return "its premise to hold"
        if claim.get("our_verdict", "inconclusive") != "inconclusive":
            return f"further settings: it is {verdict_words(claim['our_verdict'])} under too few"
        if not claim["includes_training_noise"]:
            return "a second seed"
        seeds = claim.get("seeds_needed")
        return f"{seeds} seeds of each run" if seeds else f"over {MOST_SEEDS} seeds of each run"

    claims = (c for c in read("claims").values() if c["verdict"] in ("inconclusive", "untested"))
    title = "What each open claim needs, if its effect and noise stay as measured"
    return Table(title, ["Claim", "Needs"], [[claim["claim"], need(claim)] for claim in claims])


def premises_table(read: Read) -> Table:
    rows = [
        [
            c["claim"],
            c["premise"]["text"],
            *(_text(c["premise"].get(key)) for key in ("at_least", "found")),
            c.get("training_noise_from") or "not measured",
        ]
        for c in read("claims").values()
    ]
    header = ["Claim", "Premise", "At least", "Found", "Training noise from"]
    return Table("What each test assumes", header, rows)


def candidates_table(read: Read) -> Table:
    intervals = read("intervals/beyond")
    models = {
        row.replace("_matched", ", like for like"): _joined(values, intervals[row])
        for row, values in read("beyond").items()
        if row != "ablations"
    }
    return grid("The finished candidates, on test classes", models, across=True)


def ablations_table(read: Read) -> Table:
    intervals = read("intervals/beyond")["ablations"]
    rows = {
        row: _joined(values, intervals[row]) for row, values in read("beyond")["ablations"].items()
    }
    return grid(
        "Ablations (baseline's trunk, short budget): validation classes, development shifts", rows
    )


def _joined(values: Mapping[str, Any], halves: Mapping[str, float]) -> dict[str, Any]:
    return {k: {"accuracy": v, "ci95": halves[k]} if k in halves else v for k, v in values.items()}


def _with_intervals(read: Read, name: str) -> Estimates:
    intervals = read(f"intervals/{name}")
    return {row: _joined(values, intervals[row]) for row, values in read(name).items()}


def _side_by_side(
    title: str, ours: Estimates, theirs: Mapping[tuple[str, str], float], *, turned: bool
) -> Table:
    def pair(down: str, across: str) -> list[str]:
        row, column = (across, down) if turned else (down, across)
        published = f"{theirs[row, column]:.2f}" if (row, column) in theirs else ""
        return [estimate_text(ours[row][column]), published]

    rows, columns = list(ours), list(next(iter(ours.values())))
    downs, acrosses = (columns, rows) if turned else (rows, columns)
    return Table(
        title,
        ["", *(text for across in acrosses for text in (display(across), "Published"))],
        [[display(down), *(text for a in acrosses for text in pair(down, a))] for down in downs],
    )


def grid(title: str, runs: Mapping[str, Mapping[str, Any]], across: bool | None = None) -> Table:
    """A run in each row, or in each column if there are too many measures to go across."""
    measures = list(dict.fromkeys(key for values in runs.values() for key in values))
    grid = [["", *map(display, measures)]]
    grid += [
        [display(run), *(_text(values.get(key)) for key in measures)]
        for run, values in runs.items()
    ]
    if not (len(measures) <= 4 if across is None else across):
        grid = [list(column) for column in zip(*grid, strict=True)]
    return Table(title, grid[0], grid[1:])


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
        case dict():
            return estimate_text(value)
    return str(value)
