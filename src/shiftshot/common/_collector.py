"""Python's garbage collector, set for a process that imports torch."""

import atexit
import gc


def collect_seldom() -> None:
    """By default, a quarter of a short command goes to searching torch's modules for cycles."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
