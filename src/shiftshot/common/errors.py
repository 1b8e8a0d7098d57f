"""Errors that the user can act on. Commands and stages print them without a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, argument or parameter that cannot be used. The message names the cause.

    Example:
        >>> try:
        ...     shiftshot.load("missing.safetensors")
        ... except InputError as error:
        ...     print("missing.safetensors" in str(error))
        True
    """


def unknown(key: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"{key}: {value!r} is not one of {', '.join(map(str, choices))}")
