"""What is wrong with a user's files, gathered so that one run names all of it."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from shiftshot.common.errors import InputError

MOST_ALIKE, MOST_LISTED = 10, 100


def printable(text: str) -> str:
    """With escapes for control characters, which a file's name may hold and a terminal obeys."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


class ImageWarning(UserWarning):
    """An image was used, but is worth a look."""


class Faults:
    """An error is something that had to be left out. A warning is something worth a look.

    With `as_they_come`, each is printed on standard error at once, and only counted.
    """

    def __init__(self, as_they_come: bool = False) -> None:
        self.as_they_come = as_they_come
        self.failures = 0
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self._noted: Counter[str] = Counter()

    def error(self, message: str) -> None:
        self.failures += 1
        self._note("error", message, self.errors)

    def warn(self, message: str) -> None:
        self._note("warning", message, self.warnings)

    def note(self, name: str, note: str | None) -> None:
        """Warn of an image. What holds for a whole collection is said of its first few only."""
        if note:
            self._noted[kind := re.sub(r"[-+.e]*\d", "", note)] += 1
            if self._noted[kind] <= MOST_ALIKE:
                last = (
                    " (No more of these will be named.)" if self._noted[kind] == MOST_ALIKE else ""
                )
                self.warn(f"{name}: {note}{last}")

    def raise_all(self) -> None:
        if len(self.errors) > 1:
            more = len(self.errors) - MOST_LISTED
            lines = [*self.errors[:MOST_LISTED], *([f"... and {more:,} more"] if more > 0 else [])]
            raise InputError("\n  ".join([f"{len(self.errors):,} faults:", *lines]))
        if self.errors:
            raise InputError(self.errors[0])

    def finish(self) -> None:
        """For a library call: pass the warnings to Python's, and raise the errors."""
        for message in self.warnings:
            warnings.warn(message, ImageWarning, stacklevel=3)
        self.raise_all()

    def _note(self, kind: str, message: str, kept: list[str]) -> None:
        message = printable(message)
        if self.as_they_come:
            tqdm.write(f"{kind}: {message}", sys.stderr)
        else:
            kept.append(message)


@contextmanager
def warnings_on_stderr() -> Iterator[None]:
    """For a command: print a library call's warnings as plain lines."""
    with warnings.catch_warnings(action="always", category=ImageWarning):
        warnings.showwarning = lambda message, *_, **__: print(
            f"warning: {message}", file=sys.stderr
        )
        yield
