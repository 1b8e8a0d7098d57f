"""What is wrong with a user's files, gathered so that one run names all of it."""

import sys

from tqdm import tqdm

from shiftshot.common.errors import InputError


class Faults:
    """An error is something that had to be left out. A warning is something worth a look.

    With `as_they_come`, each is printed on standard error at once, and only counted.
    """

    def __init__(self, as_they_come: bool = False) -> None:
        self.as_they_come = as_they_come
        self.failures = 0
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def error(self, message: str) -> None:
        self.failures += 1
        self._note("error", message, self.errors)

    def warn(self, message: str) -> None:
        self._note("warning", message, self.warnings)

    def raise_all(self) -> None:
        if len(self.errors) > 1:
            raise InputError("\n  ".join([f"{len(self.errors)} faults:", *self.errors]))
        if self.errors:
            raise InputError(self.errors[0])

    def _note(self, kind: str, message: str, kept: list[str]) -> None:
        if self.as_they_come:
            tqdm.write(f"{kind}: {message}", sys.stderr)
        else:
            kept.append(message)
