"""Two runs, compared overall and by domain, against the noise of training them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.report.comparison import Difference, accuracy_gap, repeats
from shiftshot.report.document import Block, Table, Text
from shiftshot.report.names import display
from shiftshot.report.noise import Noise
from shiftshot.report.tables import COLUMNS, Result, cells

WORDS = {
    "better": "{a} is better than {b} on {where}, by {gap:.3f}. That is beyond training noise.",
    "worse": "{a} is worse than {b} on {where}, by {gap:.3f}. That is beyond training noise.",
    "within_noise": "On {where}, the difference of {gap:.3f} is within training noise.",
    "unknown": "On {where} they differ by {gap:.3f}, which may or may not be training noise.",
}


@dataclass(frozen=True)
class Side:
    name: str
    result: Result
    twins: Sequence[Result]  # The same recipe under each seed that it was trained with.

    @classmethod
    def of(cls, name: str, result: Result, twins: Sequence[Result] = ()) -> "Side":
        if not all(column in result for column in COLUMNS):
            raise InputError(f"{name} has no accuracy to compare")
        return cls(name, result, max(repeats(result), twins, key=len))


def compare(first: Side, second: Side, reference: Side | None = None) -> dict[str, Any]:
    """`first` less `second`. A side of one seed borrows the other's noise, or `reference`'s."""
    seeded = [side for side in (first, second, reference) if side and len(side.twins) > 1]
    lenders = [side if side in seeded else seeded[0] for side in (first, second) if seeded]

    def entry(column: str) -> dict[str, Any]:
        gap = accuracy_gap(first.result, second.result, column)
        noises = {side.name: _noise(side, column) for side in lenders}
        counts = (len(repeats(side.result)) for side in (first, second))
        sides = [(noises[side.name], count) for side, count in zip(lenders, counts, strict=False)]
        whole = gap.with_noise(*sides) if sides else gap
        return {
            "accuracies": [_accuracy(side.result, column) for side in (first, second)],
            "difference": whole.value,
            "interval": list(whole.interval),
            "episodes_interval": list(gap.interval),
            "verdict": _verdict(whole),
        }

    # A pre-trained classifier has no episodes, and keeps its classes' scores only by split.
    domains = first.result["per_domain"] if "episodes" in first.result else []
    return {
        "runs": [first.name, second.name],
        "training_noise_from": {side.name: len(side.twins) for side in lenders},
        **{column: entry(column) for column in COLUMNS},
        "per_domain": {d["domain"]: {"split": d["split"], **entry(d["domain"])} for d in domains},
    }


def describe(comparison: dict[str, Any]) -> list[Block]:
    first, second = comparison["runs"]
    rows = []
    for column in COLUMNS:
        rows.append(_row(display(column), comparison[column]))
        for domain, entry in comparison["per_domain"].items():
            rows += [_row(f"- {domain}", entry)] * (column == f"{entry['split']}_domains")
    header = ["", "A", "B", "A - B", "95% interval", ""]
    sentences = [
        WORDS[comparison[column]["verdict"]].format(
            a=first,
            b=second,
            where=display(column).lower(),
            gap=abs(comparison[column]["difference"]),
        )
        for column in COLUMNS
    ]
    title = f"A is {first}, and B is {second}"
    return [Table(title, header, rows), *map(Text, sentences), Text(_method(comparison))]


def _method(comparison: dict[str, Any]) -> str:
    sources = comparison["training_noise_from"]
    if not sources:
        return (
            "The intervals cover only the choice of episodes, since neither run has been repeated. "
            "To measure training noise, set `seeds: 3` on one of them."
        )
    measured = " and ".join(f"{count} seeds of {name}" for name, count in sources.items())
    borrowed = [name for name in comparison["runs"] if name not in sources]
    note = f" It is taken to be the same for {' and '.join(borrowed)}." if borrowed else ""
    return (
        "The runs are paired episode by episode. The intervals also cover training noise, measured "
        f"on {measured}.{note} Those of single domains are not corrected for their number."
    )


def _row(label: str, entry: dict[str, Any]) -> list[str]:
    verdict = entry["verdict"] if entry["verdict"] in ("better", "worse") else ""
    accuracies = (f"{accuracy:.3f}" for accuracy in entry["accuracies"])
    interval = "{:+.3f} to {:+.3f}".format(*entry["interval"])
    return [label, *accuracies, f"{entry['difference']:+.3f}", interval, verdict]


def _accuracy(result: Result, column: str) -> float:
    return cells(result, by_domain=True)[column]["accuracy"]


def _noise(side: Side, column: str) -> Noise:
    return Noise.of([_accuracy(twin, column) for twin in side.twins])


def _verdict(difference: Difference) -> str:
    low, high = difference.interval
    if low <= 0 <= high:
        return "within_noise"
    if not difference.has_training_noise:
        return "unknown"
    return "better" if low > 0 else "worse"
