"""What the report on the thesis says, in order."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from shiftshot.report.comparison import MARGIN
from shiftshot.report.document import Block, Heading, Picture, Table, Text, estimate_text
from shiftshot.report.names import display
from shiftshot.report.own_runs import own_table
from shiftshot.report.tables import COLUMNS

PUBLISHED = Path(__file__).with_name("published.csv")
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
STUDIES = {
    "seeds": "Training noise: Baseline LEO with each seed",
    "leo_ablations": "LEO's parts, at the short budget (5.1.5)",
    "leo_switches": "The original LEO's parts, added one at a time (5.1.5)",
    "mine": "MINE refinement (5.2.5), with bounds in nats from freshly trained critics",
    "colour": "DIVA on colour images (5.2.6)",
    "unfrozen": "Meta-training from a pre-trained Classifier, at the short budget (5.3.3)",
    "domain_information": "Giving LEO Oracle DIVA's domain latent (5.4.3)",
    "adversaries": (
        "Domain adversaries (6.2.2, 6.2.4); pair LEO has the short budget, and its chance is 0.5"
    ),
    "alignment": "Discriminator prediction alignment (6.2.3)",
    "pseudo_unseen": "Pseudo-unseen domains, at the short budget (6.2.4)",
    "weighted_norms": "Weighted normalisation (6.3.2), with entropies in nats",
}
FIGURES = {
    "figure11": "Figure 11: the domains.",
    "figure13": (
        "Figure 13: correlation between DIVA's latents. Only the blocks off the diagonal matter."
    ),
    "figure14": (
        "Figure 14: DIVA's reconstructions. A latent that is left out is set to the origin."
    ),
    "figure15": "Figure 15: correlation between DIVA Conv's latents.",
    "figure16": "Figure 16: DIVA Conv's reconstructions.",
    "figure17": "Figure 17: DIVA Conv's reconstructions after MINE refinement.",
    "figure18": "Figure 18: DIVA's reconstructions of colour images.",
    "figure19": "Figure 19: Oracle DIVA's reconstructions. It has seen the test domains.",
    "figure20": "Figure 20: Oracle DIVA's domain and class latents, with named centroids.",
    "figure22": "Figure 22: DME's adapted codes, for test classes in test domains.",
    "reversal": "Tasks of test classes in training domains, with and without an adversary (6.2.2).",
}


def published_cells() -> dict[tuple[str, str, str], float]:
    with PUBLISHED.open() as file:
        return {
            (f"table{r['table']}", r["row"], r["column"]): float(r["accuracy"])
            for r in csv.DictReader(file)
        }


def scope(read: Read) -> str:
    baseline = read("runs/baseline_leo")
    return f"Profile {baseline['profile']}, on {baseline['data']['name']}."


def thesis_report(
    read: Read, picture: Callable[[str], Path], own_runs: Sequence[str] = ()
) -> list[Block]:
    baseline = read("runs/baseline_leo")
    data, protocol = baseline["data"], baseline["protocol"]
    warning = (
        "These are synthetic data: the figures show that the pipeline runs, and nothing about the "
        "thesis."
    )
    return [
        Heading("Results" + (" (synthetic data)" if data["synthetic"] else ""), 1),
        *([Text(warning)] if data["synthetic"] else []),
        Text(
            f"{scope(read)} Split: {data['split']}; digest {data['digest']}. Budget: "
            f"{baseline['training_images']:,} images of meta-training and "
            f"{read('runs/diva')['training_images']:,} of pre-training, in {baseline['precision']} "
            f"on the {baseline['device']}, with seed {baseline['seed']}. Few-shot cells are "
            f"{protocol['way']}-way, {protocol['shot']}-shot accuracy on test classes, over "
            f"{protocol['episodes']} fixed episodes of {protocol['queries']} queries a class in "
            "each domain. Intervals are 95%, and leave out training noise except in the claims."
        ),
        *_own(read, own_runs),
        Heading("The thesis's tables"),
        Text(
            "Published figures are De Angeli's, on Corrupted-Omniglot, at a budget that the "
            "thesis does not state."
        ),
        *_tables(read),
        Heading("Its claims"),
        *_claims(read),
        Heading("Beyond the thesis"),
        *_beyond(read, picture),
        Heading("Other studies"),
        Text(f"The short budget is {read('runs/baseline_leo_short')['training_images']:,} images."),
        _grid("Baselines from chapter 3, at the short budget", _with_intervals(read, "baselines")),
        *(
            _grid(title, rows)
            for name, title in STUDIES.items()
            if (rows := read(f"studies/{name}"))
        ),
        *_representations(read),
        Heading("Figures"),
        *(Picture(picture(name), caption) for name, caption in FIGURES.items()),
    ]


def _own(read: Read, names: Sequence[str]) -> Iterator[Block]:
    if names:
        yield Heading("Your runs")
        yield Text(
            "The experiment stage, and every run that you add to params.yaml. With several "
            "seeds, a cell is their mean, and its interval covers their spread too."
        )
        yield own_table(names, lambda name: read(f"runs/{name}"))


def _with_intervals(read: Read, name: str) -> Estimates:
    intervals = read(f"intervals/{name}")
    return {
        row: {
            column: {"accuracy": value, "ci95": intervals[row][column]}
            for column, value in cells.items()
        }
        for row, cells in read(name).items()
    }


def _tables(read: Read) -> Iterator[Block]:
    published, distances = published_cells(), []
    for name, title in TABLES.items():
        ours = _with_intervals(read, name)
        theirs = {key[1:]: value for key, value in published.items() if key[0] == name}
        # Table 4 has a column for each domain, and reads better on its side.
        yield _side_by_side(title, ours, theirs, turned=name == "table4")
        gaps = (fmean(ours[r][c]["accuracy"] - theirs[r, c] for r in ours) for c in COLUMNS)
        distances.append([title.partition(":")[0], *(f"{gap:+.3f}" for gap in gaps)])
    yield Table(
        "Distance from the thesis: ours minus published, averaged over rows",
        ["", *map(display, COLUMNS)],
        distances,
    )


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


def _claims(read: Read) -> Iterator[Block]:
    claims = read("claims").values()
    verdicts = [claim["verdict"] for claim in claims]
    counts = ", ".join(
        f"{verdicts.count(v)} {v}" for v in ("replicated", "contradicted", "inconclusive")
    )
    yield Text(f"{counts}. {next(iter(claims))['scope']}")
    yield Text(
        "Each claim is a paired difference. A claim of an effect needs it above zero; a claim of "
        f"no gain needs it below {MARGIN}, and one of no difference within {MARGIN} of zero. The "
        "claim is replicated if its whole 95% interval meets that, contradicted if none of it "
        "does, and otherwise inconclusive. Intervals of accuracy include training noise, from "
        f"{len(read('studies/seeds'))} seeds of Baseline LEO, by Student's t. Those of correlation "
        "and mutual information do not. There is no correction for the number of claims."
    )
    rows = [
        [
            c["section"],
            c["claim"],
            f"{c['difference']:+.3f}",
            "{:+.3f} to {:+.3f}".format(*c["interval"]),
            c["verdict"],
        ]
        for c in claims
    ]
    yield Table(
        "The thesis's findings", ["Section", "Claim", "Difference", "Interval", "Verdict"], rows
    )


def _beyond(read: Read, picture: Callable[[str], Path]) -> Iterator[Block]:
    beyond, intervals = read("beyond"), read("intervals/beyond")

    def cells(values: Mapping[str, Any], halves: Mapping[str, float]) -> dict[str, Any]:
        return {
            k: {"accuracy": v, "ci95": halves[k]} if k in halves else v for k, v in values.items()
        }

    models = {
        row: cells(values, intervals[row]) for row, values in beyond.items() if row != "ablations"
    }
    yield _grid("The finished candidates, on test classes", models, across=True)
    yield Picture(picture("beyond"), "Accuracy in each domain, with 95% intervals.")
    held_out = {
        run: {entry["domain"]: entry for entry in result["per_domain"]}
        for run, result in read("studies/held_out").items()
    }
    yield _grid("The held-out shifts, on test classes", held_out, across=False)
    ablations = {
        row: cells(values, intervals["ablations"][row])
        for row, values in beyond["ablations"].items()
    }
    yield _grid(
        "Ablations (baseline's trunk, short budget): validation classes, development shifts",
        ablations,
    )


def _representations(read: Read) -> Iterator[Block]:
    latents = {
        model: read(f"studies/latents_{model}") for model in ("diva", "diva_conv", "oracle_diva")
    }
    rows = {
        model: {"mean_absolute_correlation": study["mean_absolute_correlation"]}
        | {
            f"{label} from {z}": value
            for z, probes in study["probe_accuracy"].items()
            for label, value in probes.items()
        }
        | {f"{label} by chance": value for label, value in study["probe_chance"].items()}
        for model, study in latents.items()
    }
    yield _grid(
        "Disentanglement: correlation between latents, and linear probes' accuracy (5.2.4)", rows
    )
    probes = {
        run: found["accuracy"] | {"chance": found["chance"]}
        for run, found in read("studies/probes").items()
    }
    yield _grid("Linear probes' accuracy at naming a task's domain (6.2.2)", probes)


def _grid(title: str, runs: Mapping[str, Mapping[str, Any]], across: bool | None = None) -> Table:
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
