"""Training noise: how far a quantity moves when only the seed changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import variance

from scipy.special import stdtrit


@dataclass(frozen=True)
class Noise:
    variance: float  # Of one run.
    freedom: int

    @classmethod
    def of(cls, *groups: Sequence[float]) -> "Noise":
        """Pooled over groups, each holding one recipe's values under several seeds."""
        freedom = sum(len(group) - 1 for group in groups)
        squares = sum((len(group) - 1) * variance(group) for group in groups if len(group) > 1)
        return cls(squares / freedom, freedom)


def half_width(*sides: tuple[Noise, int]) -> float:
    """Of the 95% interval that noise alone gives a sum or difference of means.

    Each side is a noise, and the number of seeds in its mean. Sides that share one estimate of
    noise share its degrees of freedom; otherwise those are Welch's.
    """
    shares: dict[int, tuple[float, int]] = {}
    for noise, seeds in sides:
        earlier, _ = shares.get(id(noise), (0.0, 0))
        shares[id(noise)] = earlier + noise.variance / seeds, noise.freedom
    if not (total := sum(share for share, _ in shares.values())):
        return 0.0
    freedom = total**2 / sum(share**2 / degrees for share, degrees in shares.values())
    return float(stdtrit(freedom, 0.975) * total**0.5)
