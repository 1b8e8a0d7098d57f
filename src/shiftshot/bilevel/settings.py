"""The params of the second pipeline."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from shiftshot.common.config import Config


class Schedule(Config):
    """One row of the supplement's Table 1."""

    rate: PositiveFloat
    weight_decay: NonNegativeFloat
    period: PositiveInt  # Of the cosine, in steps.
    batch: PositiveInt  # From each domain.
    steps: PositiveInt

    def at(self, rate: float) -> Self:
        return self.model_copy(update={"rate": rate})


class Collection(Config):
    """Which domains are read, from where, and at what size."""

    folder: str
    size: int
    seen: tuple[str, ...]
    unseen: tuple[str, ...] = ()


class Profile(Config):
    folder: str  # Under the data folder; or `generated`.
    size: int = Field(ge=16)
    width: PositiveInt  # Of ResNet-18's first stage. Features are eight times as wide.
    seen: dict[str, Schedule] = Field(min_length=1)  # With the schedule of each one's SDL.
    unseen: tuple[str, ...] = Field(min_length=1)
    joint: Schedule  # Of MDL and 2L-Meta.
    first_batch: PositiveInt  # Their batch from the first seen domain.
    rate_factors: tuple[PositiveFloat, ...] = Field(min_length=1)  # Tried on every `rate`.
    episodes: int = Field(ge=2)
    validation_episodes: PositiveInt

    @model_validator(mode="after")
    def _domains_are_distinct(self) -> Self:
        if both := set(self.seen) & set(self.unseen):
            raise ValueError(f"{', '.join(sorted(both))} cannot be both seen and unseen")
        return self

    def joint_batches(self) -> dict[str, int]:
        first, *others = self.seen
        return {first: self.first_batch} | dict.fromkeys(others, self.joint.batch)

    def collection(self) -> Collection:
        return Collection(
            folder=self.folder, size=self.size, seen=tuple(self.seen), unseen=self.unseen
        )


class Subspace(Config):
    rank: float = Field(default=0.75, gt=0, le=1)  # As a share of the feature width.
    lower_steps: PositiveInt = 2
    penalty: NonNegativeFloat = 0.3  # The supplement's lambda.


class Adaptation(Config):
    steps: PositiveInt
    rates: tuple[PositiveFloat, ...] = Field(min_length=1)  # Chosen on validation classes.


class Variant(Config):
    rank: float | None = Field(default=None, gt=0, le=1)
    lower_steps: PositiveInt | None = None


class Shared(Config):
    subspace: Subspace
    adaptation: Adaptation
    variants: dict[str, Variant]
    seeds: int = Field(default=1, ge=1, le=100)  # Of MDL and 2L-Meta, from `seed` on.
