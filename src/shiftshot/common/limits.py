"""Limits on settings: far above any real use, and low enough to catch a slip of the hand."""

from typing import Annotated

from pydantic import Field

Width = Annotated[int, Field(gt=0, le=4096)]  # Of a layer, a code or a latent.
Count = Annotated[int, Field(gt=0, le=1000)]  # Of tasks, ways, shots or queries in one step.
Steps = Annotated[int, Field(ge=0, le=1000)]  # Of an inner loop.
Threads = Annotated[int, Field(gt=0, le=256)]
Side = Annotated[int, Field(ge=8, le=512)]  # Of an image, in pixels.
Labels = Annotated[int, Field(gt=0, le=1_000_000)]  # The classes or domains of a data set.
Images = Annotated[int, Field(gt=0, le=10_000_000_000)]  # In a whole run.

MOST_EPISODES = 100_000  # In one domain.
MOST_IMAGES_AT_ONCE = 100_000  # In one training step, or one episode.
