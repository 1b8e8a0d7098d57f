"""What the benchmarks on folders of pictures share."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from tabulate import tabulate

from shiftshot.common.hardware import keep_freed_memory
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.transfer.base import Encoder
from shiftshot.transfer.sets import EncodedSet


def parser(description: str | None, episodes: int) -> argparse.ArgumentParser:
    keep_freed_memory()
    result = argparse.ArgumentParser(description=description)
    result.add_argument("folders", type=Path, nargs="+", help="Each holds class folders.")
    result.add_argument("--episodes", type=int, default=episodes)
    return result


def encoded(folder: Path, encoder: Encoder) -> EncodedSet:
    """As the one domain "", through the feature cache."""
    return EncodedSet.read({"": list_classes(folder)}, encoder, encoder.framing, Faults())


def show(headings: Iterable[str], rows: Iterable[Iterable[object]], digits: int = 3) -> None:
    print(f"{tabulate(rows, list(headings), 'github', f'.{digits}f')}\n", flush=True)
