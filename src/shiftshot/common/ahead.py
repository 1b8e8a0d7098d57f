"""Reading on other threads, while the model works on what was read before."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

MOST_DECODERS = 16  # Each holds a whole item.

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(
    read: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result, None, None]:
    """Like `map(read, items)`, but `threads` further items are read while one is in use.

    By default there is a thread for each core of this job. Pillow decodes and resizes without
    Python's lock, so they run in parallel. Close the generator to stop early.

    >>> list(read_ahead(len, ["a", "bb", "ccc"]))
    [1, 2, 3]
    """
    threads = threads or min(MOST_DECODERS, job_cores())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def job_cores() -> int:
    # torch's own count would not do: a job that trains on a GPU keeps that at one.
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
