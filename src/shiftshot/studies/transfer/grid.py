"""The benchmark's results, and the paired differences between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shiftshot.common.errors import InputError
from shiftshot.common.statistics import estimate

Run = dict[str, Any]
Estimate = dict[str, float]
WITHIN = "within"
CONDITIONS = {
    WITHIN: "within a domain",
    "within_skewed": "within a domain, skewed queries",
    "across": "across domains",
    "across_skewed": "across domains, skewed queries",
}


def cells(run: Run) -> Iterator[tuple[str, str, str]]:
    """Each set, condition and number of shots that a run was scored on."""
    for name, conditions in run["sets"].items():
        yield from (
            (name, condition, shots) for condition in conditions for shots in conditions[condition]
        )


def cell(run: Run, name: str, condition: str, shots: str) -> dict[str, Any] | None:
    return run["sets"].get(name, {}).get(condition, {}).get(shots)


def accuracy(
    run: Run, sets: Sequence[str], condition: str, shots: str, first: int | None = None
) -> Estimate | None:
    """The mean over `sets`, on their `first` episodes; None unless the run has them all."""
    found = [cell(run, name, condition, shots) for name in sets]
    return estimate(_scores(c)[:first] for c in found if c) if found and all(found) else None


def gain(run: Run, other: Run, sets: Sequence[str], condition: str, shots: str) -> Estimate | None:
    """`run` less `other`, paired on the episodes that both were scored on."""
    gaps = []
    for name in sets:
        if not (
            (a := cell(run, name, condition, shots)) and (b := cell(other, name, condition, shots))
        ):
            return None
        if a["digest"] != b["digest"]:
            raise InputError(f"the runs to compare were scored on different episodes of {name}")
        shared = min(len(a["correct"]), len(b["correct"]))
        gaps.append(_scores(a)[:shared] - _scores(b)[:shared])
    return estimate(gaps) if gaps else None


def _scores(found: dict[str, Any]) -> np.ndarray:
    return np.divide(found["correct"], found["out_of"])


@dataclass(frozen=True)
class Grid:
    runs: dict[tuple[str, str], Run]  # By encoder and head. The first of each is the reference.
    sets: list[str]
    targets: list[str]
    tuned: list[str]
    way: int
    patched: list[str] = field(default_factory=list)

    @property
    def slow(self) -> list[str]:
        """The heads that run the backbone themselves, and so get only the first few episodes."""
        return [*self.tuned, *self.patched]

    @property
    def encoders(self) -> list[str]:
        return list(dict.fromkeys(encoder for encoder, _ in self.runs))

    @property
    def reference(self) -> str:
        return next(iter(self.runs))[1]

    @property
    def shots(self) -> list[str]:
        found = {shots for run in self.runs.values() for *_, shots in cells(run)}
        return sorted(found, key=lambda shots: int(shots.removeprefix("shot")))

    @property
    def synthetic(self) -> bool:
        return any(run["synthetic"] for run in self.runs.values())

    def episodes(self, slow: bool = False) -> int:
        runs = (run for (_, head), run in self.runs.items() if (head in self.slow) == slow)
        found = (cell(run, *key) for run in runs for key in cells(run))
        return max((len(scores["correct"]) for scores in found if scores), default=0)

    def heads(self, encoder: str) -> dict[str, Run]:
        return {
            head: run for (its_encoder, head), run in self.runs.items() if its_encoder == encoder
        }

    def table(self, key: str) -> dict[str, Any]:
        """`{condition: {encoder: {head: {set: {shots: the estimate's key}}}}}`"""
        table: dict[str, Any] = {WITHIN: {}}
        for (encoder, head), run in self.runs.items():
            for name, condition, shots in cells(run):
                row = table.setdefault(condition, {}).setdefault(encoder, {}).setdefault(head, {})
                found = accuracy(run, [name], condition, shots)
                row.setdefault(name, {})[shots] = found and found[key]
        return table
