"""What the claims are judged on: the runs' results, under each of their seeds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from shiftshot.report.cells import Result
from shiftshot.report.rule import REFERENCES, Side


class NotRunError(LookupError):
    """params.yaml has no such run."""


@dataclass(frozen=True)
class Evidence:
    read: Callable[[str], Result]  # A file under metrics/, without its extension.
    runs: Collection[str] | None = None  # Those of params.yaml. By default, any.

    def has(self, name: str) -> bool:
        return self.runs is None or name in self.runs

    def run(self, name: str) -> Result:
        if not self.has(name):
            raise NotRunError(name)
        return self.read(f"runs/{name}")

    def side(self, name: str) -> Side:
        return Side.of(name, self.run(name))

    def references(self) -> list[Side]:
        return [self.side(name) for name in REFERENCES if self.has(name)]
