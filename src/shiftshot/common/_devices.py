"""What a device cannot do, as an error that says so."""

from collections.abc import Iterator
from contextlib import contextmanager

from shiftshot.common.errors import InputError


@contextmanager
def naming_gaps() -> Iterator[None]:
    """Apple's GPUs lack some of torch's operations, such as those that turn and resize images."""
    try:
        yield
    except RuntimeError as error:
        if "MPS" not in (cause := str(error).partition("\n")[0]):
            raise
        raise InputError(
            f"device: this torch cannot run that on mps; use cpu, or a newer torch ({cause})"
        ) from error
