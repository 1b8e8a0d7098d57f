"""What the claims are judged on: the runs' results, under each of their seeds."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.report.cells import Result
from shiftshot.report.rule import REFERENCES, Side


class NotRunError(LookupError):
    """params.yaml has no such run, or a choice has no stand-in for it."""


@dataclass(frozen=True)
class Evidence:
    read: Callable[[str], Any]  # A file under metrics/, without its extension.
    runs: Collection[str] | None = None  # Those of params.yaml. By default, any.
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    keep_others: bool = True  # Whether a run with no stand-in stands for itself.

    def under(self, stand_ins: Mapping[str, str], *, keep_others: bool) -> "Evidence":
        return replace(self, stand_ins=stand_ins, keep_others=keep_others)

    def has(self, name: str) -> bool:
        return self.runs is None or name in self.runs

    def resolve(self, name: str) -> tuple[str, str]:
        """The run that answers to this name, and the part of its result with the scores, if any."""
        chosen = self.stand_ins.get(name, name if self.keep_others else "")
        run, _, part = chosen.partition(".")
        if not run or not self.has(run):
            raise NotRunError(name)
        return run, part

    def run(self, name: str) -> Result:
        run, part = self.resolve(name)
        result = self.read(f"runs/{run}")
        return _scored_by(result, part) if part else result

    def side(self, name: str) -> Side:
        return Side.of(self.resolve(name)[0], self.run(name))

    def analysis(self, prefix: str, name: str) -> Any:
        """What another stage found on a run's models. Not every stand-in is analysed."""
        run, part = self.resolve(name)
        try:
            if not part:
                return self.read(prefix + run)
        except InputError:
            if run == name:
                raise
        raise NotRunError(name)

    def references(self) -> list[Side]:
        own = self.under({}, keep_others=True)
        return [own.side(name) for name in REFERENCES if own.has(name)]


def _scored_by(result: Result, part: str) -> Result:
    scored = result | result.get(part, {})
    if "seeds" in result:
        scored["seeds"] = [_scored_by(seed, part) for seed in result["seeds"]]
    if "first_seed" in result:
        scored["first_seed"] = _scored_by(result["first_seed"], part)
    return scored
