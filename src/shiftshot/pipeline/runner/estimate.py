"""How long the rest of a run will take, on the machine at hand."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Pace:
    """Machines and profiles differ manyfold, so dvc.yaml's minutes serve only as proportions."""

    planned_minutes: float = 0.0
    seconds: float = 0.0

    def note(self, planned_minutes: float, seconds: float) -> None:
        self.planned_minutes += planned_minutes
        self.seconds += seconds

    def seconds_left(self, left: Iterable[tuple[float, float]], jobs: int) -> float | None:
        """From each unfinished stage's planned minutes and the seconds that it has run."""
        if self.planned_minutes < 1:  # Short stages are mostly start-up, and tell nothing.
            return None
        rate = self.seconds / self.planned_minutes
        rests = [max(0.0, minutes * rate - elapsed) for minutes, elapsed in left]
        return max(sum(rests) / jobs, *rests) if rests else None


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
