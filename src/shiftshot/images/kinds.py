"""The kinds of picture, and of ink, that a user can name, and how a picture was framed."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from shiftshot.common.config import Config

Content = Literal["drawings", "photos"]
Ink = Literal["auto", "dark", "light"]
Bands = Annotated[tuple[PositiveInt, ...], Field(max_length=3)]  # Of an image, counted from 1.


LATEST_READING = 2


class TrainedFraming(Config):
    """How a user's pictures were framed for training, and so must be for the trained model."""

    whole: bool = True  # Whether a photograph is squashed into the square, and not cropped to it.
    reading: int = Field(default=LATEST_READING, ge=1, le=LATEST_READING)  # Which ink finder.
    bands: Bands = ()


# It is left out of a file that has none, such as one of Omniglot, which comes framed.
MaybeFraming = Annotated[TrainedFraming | None, Field(exclude_if=lambda framing: framing is None)]
