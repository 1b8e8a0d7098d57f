"""Errors that the user can act on. Commands and stages print them without a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, argument or parameter that cannot be used. The message names the cause."""


def unknown(key: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"{key}: {value!r} is not one of {', '.join(map(str, choices))}")
