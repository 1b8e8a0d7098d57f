"""Two runs, compared overall and by domain, against the noise of training them."""

from typing import Any

from shiftshot.report.cells import COLUMNS
from shiftshot.report.comparison import Difference, accuracy_gap
from shiftshot.report.document import Block, Table, Text
from shiftshot.report.names import display
from shiftshot.report.rule import Side, accuracy_difference, accuracy_in, comparable, same_weights

WORDS = {
    "better": "{a} is better than {b} on {where}, by {gap:.3f}. That is beyond training noise.",
    "worse": "{a} is worse than {b} on {where}, by {gap:.3f}. That is beyond training noise.",
    "within_noise": "On {where}, the difference of {gap:.3f} is within training noise.",
    "unknown": "On {where} they differ by {gap:.3f}, which may or may not be training noise.",
}


def compare(
    first: Side, second: Side, reference: Side | None = None, *more_references: Side
) -> dict[str, Any]:
    """`first` less `second`. A side of one seed may borrow its noise from a reference."""
    first, second = comparable(first, second)
    references = [side for side in (reference, *more_references) if side]

    def entry(column: str) -> dict[str, Any]:
        whole = accuracy_difference(first, second, column, references)
        return {
            "accuracies": [accuracy_in(column)(side.result) for side in (first, second)],
            "difference": whole.value,
            "interval": list(whole.interval),
            "episodes_interval": list(accuracy_gap(first.result, second.result, column).interval),
            "verdict": _verdict(whole),
        }

    # A pre-trained classifier has no episodes, and keeps its classes' scores only by split.
    domains = first.result["per_domain"] if "episodes" in first.result else []
    return {
        "runs": [first.name, second.name],
        "training_noise_from": accuracy_difference(first, second, COLUMNS[0], references).sources,
        "same_weights": same_weights(first.result, second.result),
        **{column: entry(column) for column in COLUMNS},
        "per_domain": {d["domain"]: {"split": d["split"], **entry(d["domain"])} for d in domains},
    }


def describe(comparison: dict[str, Any]) -> list[Block]:
    first, second = comparison["runs"]
    rows = []
    for column in COLUMNS:
        rows.append(_row(display(column), comparison[column]))
        for domain, entry in comparison["per_domain"].items():
            if column == f"{entry['split']}_domains":
                rows.append(_row(f"- {domain}", entry))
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
    if comparison["same_weights"]:
        return "Both have the same weights, so the intervals cover only the choice of episodes."
    if not sources:
        return (
            "The intervals cover only the choice of episodes: one of the two has a single seed, "
            "and no run of its kind and budget has more. To measure its noise, give it `seeds: 3`."
        )
    measured = " and ".join(f"{count} seeds of {name}" for name, count in sources.items())
    borrowed = [name for name in comparison["runs"] if name not in sources]
    note = ""
    if borrowed:
        note = f" It is borrowed for {' and '.join(borrowed)}; `seeds: 3` measures a run's own."
    return (
        "The runs are paired episode by episode. The intervals also cover training noise, measured "
        f"on {measured}.{note} Those of single domains are not corrected for their number."
    )


def _row(label: str, entry: dict[str, Any]) -> list[str]:
    verdict = entry["verdict"] if entry["verdict"] in ("better", "worse") else ""
    accuracies = (f"{accuracy:.3f}" for accuracy in entry["accuracies"])
    interval = "{:+.3f} to {:+.3f}".format(*entry["interval"])
    return [label, *accuracies, f"{entry['difference']:+.3f}", interval, verdict]


def _verdict(difference: Difference) -> str:
    low, high = difference.interval
    if low <= 0 <= high:
        return "within_noise"
    if not difference.has_training_noise:
        return "unknown"
    return "better" if low > 0 else "worse"
