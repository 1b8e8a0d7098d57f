"""The second paper's tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from shiftshot.bilevel.settings import Profile, Shared
from shiftshot.common.statistics import stratified_mean
from shiftshot.report.document import Block, Heading, Table, Text, estimate_text
from shiftshot.report.names import display

AVERAGES = ("in_domain", "out_of_domain", "average")
NAMES = {"mdl": "MDL", "mdl_adapted": "MDL, adapted", "2l_meta": "2L-Meta", "best_sdl": "Best SDL"}
# On the full Meta-Dataset. MDL's are from URL's README; the rest are the supplement's.
PUBLISHED = {"MDL": (0.769, 0.617, 0.711), "2L-Meta": (0.797, 0.694, 0.757)}

Result = dict[str, Any]
Tables = dict[str, dict[str, Result]]


def gather(read: Callable[[str], Result], profile: Profile, shared: Shared) -> Tables:
    """The runs in each table, by row."""
    sdls = {name: read(f"sdl/{name}") for name in profile.seen}
    runs = {name: read(name) for name in ("mdl", "mdl_adapted", "2l_meta")}

    def varying(setting: str) -> dict[str, Result]:
        rows = {getattr(shared.subspace, setting): runs["2l_meta"]}
        rows |= {
            value: read(name)
            for name, v in shared.variants.items()
            if (value := getattr(v, setting))
        }
        return {f"{value:g}": rows[value] for value in sorted(rows)}

    # As in the supplement, the best on average over test tasks, which flatters this baseline.
    best = max(sdls.values(), key=lambda result: result["average"]["accuracy"])
    return {
        "summary": {"best_sdl": best, **runs},
        "table2": sdls,
        "table3": varying("rank"),
        "table4": varying("lower_steps"),
    }


def metrics(name: str, rows: dict[str, Result]) -> dict[str, dict[str, float]]:
    def cells(result: Result) -> dict[str, Any]:
        averages = {column: result[column] for column in AVERAGES}
        return (
            result["per_domain"] | {"average": result["average"]} if name == "table2" else averages
        )

    return {
        row: {column: cell["accuracy"] for column, cell in cells(r).items()}
        for row, r in rows.items()
    }


def _training_noise(first: Result, second: Result, column: str) -> float:
    """Half the 95% interval that two runs' seeds give their difference; 0 with one seed."""
    repeats = [
        [s[column]["accuracy"] for s in r.get("seeds", []) if column in s] for r in (first, second)
    ]
    if min(map(len, repeats)) < 2:
        return 0.0
    variance = sum(np.var(values, ddof=1) / len(values) for values in repeats)
    return float(stdtrit(sum(map(len, repeats)) - 2, 0.975) * variance**0.5)


def document(tables: Tables, domains: dict[str, Any], profile: Profile) -> list[Block]:
    summary, headings = tables["summary"], ["In-domain", "Out-of-domain", "Average"]
    best = next(name for name, result in tables["table2"].items() if result is summary["best_sdl"])
    synthetic = any(domain["origin"] == "synthetic" for domain in domains.values())

    def averages(title: str, corner: str, rows: dict[str, Result]) -> Table:
        body = [
            [NAMES.get(row, row), *(estimate_text(r[c]) for c in AVERAGES)]
            for row, r in rows.items()
        ]
        return Table(title, [corner, *headings], body)

    def by_domain(title: str, columns: dict[str, Result]) -> Table:
        body = [
            [d, *(estimate_text(r["per_domain"][d]) for r in columns.values())] for d in domains
        ]
        body.append(["Average", *(estimate_text(r["average"]) for r in columns.values())])
        return Table(title, ["Data set", *(NAMES.get(name, name) for name in columns)], body)

    def gain(row: str, column: str, names: list[str]) -> str:
        ours, theirs = summary["2l_meta"]["episodes"], summary[row]["episodes"]
        mean, half = stratified_mean(
            [a - b for a, b in zip(ours[d], theirs[d], strict=True)] for d in names
        )
        noise = _training_noise(summary["2l_meta"], summary[row], column)
        return f"{mean:+.3f} ± {np.hypot(half, noise):.3f}"

    columns = list(profile.seen), list(profile.unseen), list(domains)
    groups = dict(zip(AVERAGES, columns, strict=True))
    seeds = len(summary["2l_meta"].get("seeds", [None]))
    repeats = (
        f"MDL and 2L-Meta are means over {seeds} seeds, and their intervals cover training noise. "
        "The other rows have one seed, and theirs leave it out."
        if seeds > 1
        else "Each row has one seed, and its interval leaves out training noise."
    )
    return [
        Heading("2L-Meta across data sets" + (" (synthetic data)" if synthetic else ""), 1),
        Text(
            f"Profile {summary['mdl']['profile']}: ResNet-18 of width {profile.width} on "
            f"{profile.size}x{profile.size} images, {profile.joint.steps:,} steps. "
            f"Accuracy on {profile.episodes} variable-way, variable-shot episodes of held-out "
            "classes in each data set, with 95% intervals. "
            f"{repeats} Unless "
            "the data sets below are Meta-Dataset's own records, these figures are not comparable "
            "with published ones."
        ),
        averages("Summary", "Model", summary),
        Text(f"The best SDL, by its test average, is the one trained on {best}."),
        Table(
            "2L-Meta's gain, paired by episode",
            ["Over", *headings],
            [
                [NAMES[row], *(gain(row, *group) for group in groups.items())]
                for row in ("mdl", "mdl_adapted")
            ],
        ),
        Table(
            "Published, on the full Meta-Dataset",
            ["Model", *headings],
            [[name, *(f"{v:.3f}" for v in row)] for name, row in PUBLISHED.items()],
        ),
        by_domain("Each data set", summary),
        by_domain("Table 2: every SDL on every data set", tables["table2"]),
        averages(
            "Table 3: the rank of the subspace", "Share of the feature width", tables["table3"]
        ),
        averages("Table 4: steps of the lower level", "Steps", tables["table4"]),
        Table(
            "The data sets",
            [
                "Data set",
                "Role",
                "Read from",
                *(f"{display(split)} classes" for split in ("train", "validation", "test")),
            ],
            [
                [
                    name,
                    "seen" if name in profile.seen else "unseen",
                    d["origin"],
                    *map(str, d["classes"].values()),
                ]
                for name, d in domains.items()
            ],
        ),
    ]
