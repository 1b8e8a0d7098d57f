"""The lines of a journal. A picture is known by the digest of its file's content."""

from typing import Literal, NamedTuple

from shiftshot.common.config import Config

# `given` came from a folder or a file, `asked` answered a question, and `kept` was confirmed.
# In format 1, `checked` answered a random check.
How = Literal["given", "chosen", "asked", "kept", "checked"]
BY_PATH = "path:"  # Starts the key of a picture of format 1 that has not been found since.


class Mark(NamedTuple):
    label: str
    how: How = "chosen"
    guess: str | None = None  # What the page suggested, if anything.


class Check(NamedTuple):
    """The answer for a picture that was drawn at random."""

    label: str  # Empty if it was skipped.
    among: int  # The pictures that it was drawn from.


class Place(NamedTuple):
    """Where a picture was. While a file there has this size and time, it is not hashed again."""

    path: str  # Within the collection's folder, or else whole.
    size: int
    changed: int  # In nanoseconds.


class Change(Config):
    # `lost` stands for a damaged line, so that an undo after it undoes nothing else.
    do: Literal["start", "label", "add", "rename", "remove", "undo", "redo", "read", "lost"]
    marks: dict[str, Mark | None] = {}  # None takes a label away.
    checks: dict[str, Check | None] = {}
    places: dict[str, Place] = {}
    name: str = ""
    to: str = ""
