"""What the claims are judged on: the runs' results, and the training noise of each quantity."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from shiftshot.report.comparison import Difference, repeats
from shiftshot.report.noise import Noise
from shiftshot.report.tables import Result

Quantity = Callable[[Result], float]


class NotRunError(LookupError):
    """params.yaml has no such run."""


@dataclass(frozen=True)
class Evidence:
    read: Callable[[str], Result]  # A file under metrics/, without its extension.
    baseline_seeds: list[Result]
    runs: Collection[str] | None = None  # Those of params.yaml. By default, any.

    def has(self, name: str) -> bool:
        return self.runs is None or name in self.runs

    def run(self, name: str) -> Result:
        if not self.has(name):
            raise NotRunError(name)
        return self.read(f"runs/{name}")

    def seeds_of(self, *names: str) -> list[list[Result]]:
        """Each run's results by seed, for those runs that there are."""
        return [repeats(self.run(n)) for n in names if self.has(n)]


def with_noise(
    difference: Difference,
    quantity: Quantity,
    groups: Sequence[Sequence[Result]],
    sides: Sequence[Result],
) -> Difference:
    """Widen by the spread of `quantity` within `groups` of seeds, once for each of `sides`."""
    values = [[quantity(result) for result in group] for group in groups if len(group) > 1]
    if not values:
        return difference
    noise = Noise.of(*values)
    return difference.with_noise(*((noise, len(repeats(side))) for side in sides))
