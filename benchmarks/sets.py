"""What the benchmarks on folders of pictures share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate
from torch import Tensor

from shiftshot.common.hardware import keep_freed_memory
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.transfer.base import Encoder, Recogniser
from shiftshot.transfer.episodes import Episode
from shiftshot.transfer.sets import EncodedSet, Members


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


def draw_task(members: Members, counts: Sequence[int], seed: int, queries: int = 15) -> Episode:
    """Random classes with those numbers of examples, as far as each keeps a quarter for queries."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(sorted(members))[: len(counts)].tolist()
    shuffled = [rng.permutation(members[name]) for name in classes]
    cuts = [min(count, 3 * len(rows) // 4) for count, rows in zip(counts, shuffled, strict=False)]
    examples = [rows[:cut] for rows, cut in zip(shuffled, cuts, strict=True)]
    asked = [rows[cut:][:queries] for rows, cut in zip(shuffled, cuts, strict=True)]
    return task_of(classes, examples, asked)


def task_of(
    classes: list[str], examples: Sequence[np.ndarray], asked: Sequence[np.ndarray]
) -> Episode:
    def labelled(parts: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return torch.from_numpy(np.concatenate(parts)), torch.from_numpy(labels)

    return Episode(classes, *labelled(examples), *labelled(asked))


def recalls(recogniser: Recogniser, rows: Tensor, task: Episode) -> Tensor:
    said = recogniser.learn(rows[task.examples], task.labels).scores(rows[task.queries]).argmax(1)
    return task.answers.bincount((said == task.answers).float()) / task.answers.bincount()


def balanced_accuracy(recogniser: Recogniser, rows: Tensor, task: Episode) -> float:
    return float(recalls(recogniser, rows, task).mean())
