"""Errors that the user can act on. Commands and stages print them without a traceback."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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


@contextmanager
def exiting_on_errors() -> Iterator[None]:
    """End with one line for bad input, or for what the system refused, such as a full disk."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def unsupported_operations_named() -> Iterator[None]:
    """Apple's GPUs lack some of torch's operations, such as those that turn and resize images."""
    try:
        yield
    except RuntimeError as error:
        if "MPS" not in (cause := str(error).partition("\n")[0]):
            raise
        raise InputError(
            f"device: this torch cannot run that on mps; use cpu, or a newer torch ({cause})"
        ) from error
