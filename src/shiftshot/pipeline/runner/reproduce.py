"""`shiftshot repro`: DVC's own graph, with independent stages side by side on Dask."""

import logging
import os
import re
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, LocalCluster, wait
from dvc.exceptions import DvcException
from dvc.repo import Repo
from tqdm import tqdm

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.pipeline.runner.worker import run_stage
from shiftshot.pipeline.stage import PARAMS, WORK, lookup, read_params

DEFAULT_MINUTES = 0.2
Environment = dict[str, str]
# Dask's profiler and monitors would otherwise take a twentieth of a core from the stages.
QUIET_DASK = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
}


@dataclass(frozen=True)
class Node:
    needs: frozenset[str]
    minutes: float
    is_stale: Callable[[], bool]
    is_target: bool


def read_graph(repo: Repo, targets: Sequence[str]) -> dict[str, Node]:
    """The targets and all that they depend on. Without targets, the root pipeline."""
    chosen = {stage for target in targets or ["dvc.yaml"] for stage in repo.stage.collect(target)}
    graph, nodes = repo.index.graph, {}
    waiting = list(chosen)
    while waiting:
        if (stage := waiting.pop()).addressing not in nodes:
            upstream = list(graph.successors(stage))
            minutes = (stage.meta or {}).get("minutes", DEFAULT_MINUTES)
            needs = frozenset(other.addressing for other in upstream)
            nodes[stage.addressing] = Node(needs, minutes, _staleness(stage), stage in chosen)
            waiting += upstream
    return nodes


def _staleness(stage: Any) -> Callable[[], bool]:
    # Not `stage.changed()`: it takes a lock that assumes no other stage is being run.
    return lambda: stage.changed_stage() or any(f.status() for f in (*stage.deps, *stage.outs))


def longest_first(nodes: dict[str, Node]) -> list[str]:
    """Stages by the length of the longest chain of work that starts with them."""

    @cache
    def chain(name: str) -> float:
        after = (chain(other) for other, node in nodes.items() if name in node.needs)
        return nodes[name].minutes + max(after, default=0)

    return sorted(nodes, key=lambda name: (-chain(name), name))


def reproduce(
    targets: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    force: bool = False,
    on_done: Callable[[str], None] = lambda stage: None,
    first: Sequence[str] = (),
) -> list[str]:
    """Bring `targets` up to date, `first` before the rest, and return the stages that failed."""
    try:
        root = Path(Repo.find_root())
        threads = parse(int, lookup(read_params(root / PARAMS), "threads"), "threads")
        repo = Repo(str(root))
        nodes = read_graph(repo, targets)
    except DvcException as error:
        raise InputError(" ".join(str(error).split())) from error
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    jobs = jobs or (len(nodes) if scheduler else max(1, cores // max(1, threads)))
    if not scheduler and jobs * threads > cores:
        print(f"warning: {jobs} jobs of {threads} threads on {cores} cores", file=sys.stderr)
    # A cluster's own workers know their GPUs.
    slots = divide(jobs, jobs * threads, []) if scheduler else divide(jobs, cores, visible_gpus())
    order = list(dict.fromkeys([*first, *longest_first(nodes)]))
    with repo, ExitStack() as stack:
        # Connected only when a stage is stale, so that an up-to-date study answers at once.
        connect = cache(lambda: stack.enter_context(_client(scheduler, jobs)))
        return _Schedule(root, nodes, order, slots, force, connect, on_done).run()


class _Schedule:
    def __init__(
        self,
        root: Path,
        nodes: dict[str, Node],
        order: list[str],
        slots: list[Environment],
        force: bool,
        connect: Callable[[], Client],
        on_done: Callable[[str], None],
    ) -> None:
        self.root, self.nodes, self.waiting = root, nodes, order
        self.free_slots, self.force = slots, force
        self.connect, self.on_done = connect, on_done
        self.done: set[str] = set()
        self.failed: list[str] = []
        self.running: dict[Future[int], tuple[str, float, Environment]] = {}
        self.stop_file = root / WORK / f"stop-{uuid.uuid4().hex}"
        self.bar = tqdm(total=len(nodes), unit="stage", disable=None, leave=False)
        (root / WORK / "logs").mkdir(parents=True, exist_ok=True)

    def run(self) -> list[str]:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            while self._start_ready():
                self.bar.set_postfix_str(", ".join(name for name, *_ in self.running.values()))
                for future in wait(list(self.running), return_when="FIRST_COMPLETED").done:
                    self._finish(future)
        finally:
            signal.signal(signal.SIGTERM, previous)
            self.bar.close()
            self._stop_running()
        summary = f"{len(self.done)} of {len(self.nodes)} stages are up to date"
        if self.failed:
            summary += f"; failed: {', '.join(self.failed)}; not run: {len(self.waiting)}"
        print(summary)
        return self.failed

    def _start_ready(self) -> bool:
        """Fill the free jobs, and tell whether any stage is running."""
        while self.free_slots:
            name = next((n for n in self.waiting if self.nodes[n].needs <= self.done), None)
            if name is None:
                break
            self.waiting.remove(name)
            force = self.force and self.nodes[name].is_target
            if not force and not self.nodes[name].is_stale():
                self._succeed(name)
                continue
            self._log(name).write_text("")
            arguments = str(self.root), name, str(self._log(name)), str(self.stop_file), force
            slot = self.free_slots.pop()
            future = self.connect().submit(
                run_stage, *arguments, slot, pure=False, priority=len(self.waiting)
            )
            self.running[future] = name, time.monotonic(), slot
        return bool(self.running)

    def _finish(self, future: "Future[int]") -> None:
        name, started, slot = self.running.pop(future)
        self.free_slots.append(slot)
        if future.status == "finished" and future.result() == 0:
            tqdm.write(f"done    {name} ({time.monotonic() - started:.0f} s)")
            self._succeed(name)
            return
        self.failed.append(name)
        lines = self._log(name).read_text(errors="replace").splitlines()
        cause = [line for line in lines if line.startswith("error: ")] or lines[-6:]
        if future.status == "error":
            cause = [repr(future.exception())]
        tqdm.write(
            "\n        ".join([f"FAILED  {name}; see {self._log(name)}", *cause]), sys.stderr
        )

    def _succeed(self, name: str) -> None:
        self.done.add(name)
        self.bar.update()
        self.on_done(name)

    def _stop_running(self) -> None:
        if self.running:
            print(
                "stopping; finished work is kept, and training resumes next time", file=sys.stderr
            )
            self.stop_file.touch()
            try:
                wait(list(self.running), timeout=45)
                self.stop_file.unlink()
            except TimeoutError:
                pass  # The file stays, for tasks that no worker has started yet.

    def _log(self, name: str) -> Path:
        return self.root / WORK / "logs" / (re.sub(r"[^\w@.-]", "-", name) + ".log")


@contextmanager
def _client(scheduler: str | None, jobs: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(QUIET_DASK))
        try:
            cluster = scheduler or stack.enter_context(_local_cluster(jobs))
            client = stack.enter_context(Client(cluster, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {scheduler or 'localhost'}: {error}"
            ) from error
        yield client


def _local_cluster(jobs: int) -> LocalCluster:
    # Threads are enough: a task only watches the process that DVC runs in.
    return LocalCluster(
        n_workers=1,
        threads_per_worker=jobs,
        processes=False,
        memory_limit=0,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return list(filter(None, os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
    return [str(index) for index, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]


def divide(jobs: int, cores: int, gpus: Sequence[str]) -> list[Environment]:
    """Each job's share of this machine."""
    threads = {"OMP_NUM_THREADS": str(max(1, cores // jobs))}
    if not gpus:
        return [threads] * jobs
    return [threads | {"CUDA_VISIBLE_DEVICES": gpus[job % len(gpus)]} for job in range(jobs)]
