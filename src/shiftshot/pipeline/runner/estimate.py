"""How long the rest of a run will take, on the machine at hand."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import linear_regression


@dataclass
class Pace:
    """Machines and profiles differ manyfold, so dvc.yaml's minutes serve only as proportions."""

    planned_minutes: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def note(self, planned_minutes: float, seconds: float) -> None:
        self.planned_minutes.append(planned_minutes)
        self.seconds.append(seconds)

    def seconds_left(self, left: Iterable[tuple[float, float]], jobs: int) -> float | None:
        """From each unfinished stage's planned minutes and the seconds that it has run."""
        if max(self.planned_minutes, default=0) <= 1:  # Short stages tell nothing of long ones.
            return None
        rate, start_up = self._line()
        rests = [max(0.0, start_up + minutes * rate - elapsed) for minutes, elapsed in left]
        return max(sum(rests) / jobs, *rests) if rests else None

    def _line(self) -> tuple[float, float]:
        """Seconds for each planned minute, and those that every stage takes to start."""
        start_up = 0.0
        if min(self.planned_minutes) <= 1:  # Among long stages, a start is lost in their scatter.
            _, intercept = linear_regression(self.planned_minutes, self.seconds)
            start_up = max(0.0, min(intercept, *self.seconds))
        working = sum(self.seconds) - start_up * len(self.seconds)
        return working / sum(self.planned_minutes), start_up


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
