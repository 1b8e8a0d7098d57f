"""Which stage starts next, and what happens when one ends."""

import contextlib
import re
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import networkx as nx
from distributed import CancelledError, Client, Future, wait
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from dvc.exceptions import DvcException
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.common.processor import processor_name
from shiftshot.pipeline.runner.cluster import Environment
from shiftshot.pipeline.runner.estimate import Pace, duration
from shiftshot.pipeline.runner.ledger import Ledger, Node, one_line
from shiftshot.pipeline.runner.worker import run_command
from shiftshot.pipeline.stage import WORK

POLL_SECONDS = 1
QUICK_MINUTES = 1


@dataclass(frozen=True)
class _Job:
    name: str
    started: float
    slot: Environment


def longest_first(nodes: Mapping[str, Node]) -> list[str]:
    """Stages by the length of the longest chain of work that starts with them."""

    @cache
    def chain(name: str) -> float:
        after = (chain(other) for other, node in nodes.items() if name in node.needs)
        return nodes[name].minutes + max(after, default=0)

    return sorted(nodes, key=lambda name: (-chain(name), name))


def starting_order(nodes: Mapping[str, Node]) -> list[str]:
    """Quick stages go first, so that a run that is cut short has scored what it trained."""
    return sorted(longest_first(nodes), key=lambda name: nodes[name].minutes >= QUICK_MINUTES)


class Schedule:
    def __init__(
        self,
        ledger: Ledger,
        slots: list[Environment],
        client: Callable[[], Client],
        scheduler: str | None,
        forced: set[str],
        first: Sequence[str],
        on_done: Callable[[str], None],
    ) -> None:
        self.ledger, self.client, self.scheduler = ledger, client, scheduler
        self.jobs, self.free_slots = len(slots), list(slots)
        self.forced, self.on_done = set(forced), on_done
        self.urgent = {
            n
            for name in ledger.nodes.keys() & first
            for n in (name, *nx.ancestors(ledger.flow, name))
        }
        self.order = self._ordered()
        self.waiting = set(self.order)
        self.done: set[str] = set()
        self.failed: list[str] = []
        self.running: dict[Future[int], _Job] = {}
        self.pace, self.expected = Pace(), set[str]()
        self.started: set[str] = set()
        self.interrupted, self.has_workers = False, True
        self.stop_file = ledger.root / WORK / f"stop-{uuid.uuid4().hex}"
        self.bar = tqdm(total=len(self.order), unit="stage", disable=None, leave=False)
        (ledger.root / WORK / "logs").mkdir(parents=True, exist_ok=True)

    def run(self) -> list[str]:
        """Return the stages that failed."""
        with self._noting_interrupts(), self.bar:
            try:
                self._work()
                self._settle_stamps()
            except (CommClosedError, CancelledError, ClosedClientError, ConnectionError):
                self.stop_file.touch()  # For workers that are still running a stage.
                self.running.clear()
                raise InputError(
                    f"lost the Dask scheduler at {self.scheduler or 'localhost'}; finished stages "
                    "are kept, so run the same command again"
                ) from None
            finally:
                self._stop_running()
        if self.interrupted:
            raise KeyboardInterrupt
        summary = f"{len(self.done)} of {len(self.order)} stages are up to date"
        if self.failed:
            summary += f"; failed: {', '.join(self.failed)}; not run: {len(self.waiting)}"
        print(summary)
        return self.failed

    def _ordered(self) -> list[str]:
        self.ledger.weigh()
        return sorted(starting_order(self.ledger.nodes), key=lambda name: name not in self.urgent)

    def _work(self) -> None:
        while not self.interrupted and self._start_ready():
            self.bar.n = len(self.done)
            self.bar.set_postfix_str(", ".join(job.name for job in self.running.values()))
            try:
                for future in wait(list(self.running), POLL_SECONDS, "FIRST_COMPLETED").done:
                    self._finish(future)
            except TimeoutError:
                self._watch_workers()

    def _settle_stamps(self) -> None:
        """`check` depends on stages/, and the second pipeline's lock is in there."""
        name, elsewhere = self.ledger.stamper, any(".yaml:" in name for name in self.started)
        if name and name in self.done and elsewhere:
            self._requeue({name})
            self._work()

    def _start_ready(self) -> bool:
        """Fill the free jobs, and tell whether any stage is running."""
        while self.free_slots and not self.interrupted and (name := self._next_ready()):
            self.waiting.remove(name)
            try:
                self._start(name)
            except DvcException as error:
                self._fail(name, [one_line(error)])
        return bool(self.running)

    def _next_ready(self) -> str | None:
        nodes = self.ledger.nodes
        being_read = {name for job in self.running.values() for name in nodes[job.name].needs}
        ready = (name for name in self.order if name in self.waiting and name not in being_read)
        return next((name for name in ready if nodes[name].needs <= self.done), None)

    def _start(self, name: str) -> None:
        if name not in self.forced and not self.ledger.is_stale(name):
            self._succeed(name)
        elif revived := self.ledger.revive_inputs(name):
            self._requeue({name, *revived})
        elif command := self.ledger.start(name, name in self.forced):
            if not self.started and not self.scheduler:
                tqdm.write(f"Running stages on {processor_name()}, up to {self.jobs} at a time.")
            self.started.add(name)
            self._log(name).write_text("")
            slot = self.free_slots.pop()
            arguments = command, slot, str(self._log(name)), str(self.stop_file)
            future = self.client().submit(
                run_command, *arguments, pure=False, priority=len(self.waiting)
            )
            self.running[future] = _Job(name, time.monotonic(), slot)
        else:
            tqdm.write(f"kept    {name}, whose outputs DVC has")
            self._changed(name)

    def _finish(self, future: "Future[int]") -> None:
        job = self.running.pop(future)
        self.free_slots.append(job.slot)
        name, seconds = job.name, time.monotonic() - job.started
        if future.status == "cancelled":
            raise CancelledError
        if future.status != "finished":
            return self._fail(name, [repr(future.exception())])
        if status := future.result():
            lines = self._log(name).read_text(errors="replace").splitlines()
            cause = [line for line in lines if line.startswith("error: ")]
            return self._fail(name, cause or [*lines[-6:], _describe(status)])
        try:
            self.ledger.finish(name)
        except DvcException as error:
            return self._fail(name, [one_line(error)])
        if name == self.ledger.stamper and (notice := self._log(name).read_text(errors="replace")):
            tqdm.write(notice.strip())
        self.pace.note(self.ledger.nodes[name].minutes, seconds)
        tqdm.write(f"done    {name} ({duration(seconds)}){self._time_left(name)}")
        self._changed(name)

    def _time_left(self, finished: str) -> str:
        if finished == self.ledger.stamper or not self.expected:
            self.expected = {finished, *self.ledger.forecast(self.done | {finished}, self.forced)}
        elapsed = {job.name: time.monotonic() - job.started for job in self.running.values()}
        elapsed |= dict.fromkeys(self.waiting & self.expected, 0.0)
        left = ((self.ledger.nodes[name].minutes, seconds) for name, seconds in elapsed.items())
        seconds = self.pace.seconds_left(left, self.jobs)
        return f"; about {duration(seconds)} left" if seconds and seconds > 30 else ""

    def _changed(self, name: str) -> None:
        self.forced.discard(name)
        # Those that were passed over while this stage's outputs were missing may now be stale.
        if name != self.ledger.stamper:
            self._requeue(nx.descendants(self.ledger.flow, name) & self.done)
        self._succeed(name)

    def _succeed(self, name: str) -> None:
        if name == self.ledger.stamper:
            self.order = self._ordered()
        self.done.add(name)
        self.on_done(name)

    def _requeue(self, names: set[str]) -> None:
        self.done -= names
        self.waiting |= names

    def _fail(self, name: str, cause: list[str]) -> None:
        self.failed.append(name)
        self.ledger.release(name)
        where = f"; see {self._log(name)}" if self._log(name).exists() else ""
        tqdm.write("\n        ".join([f"FAILED  {name}{where}", *cause]), sys.stderr)

    def _watch_workers(self) -> None:
        if self.scheduler:
            if self.client().status != "running":
                raise ConnectionError
            had_workers, self.has_workers = self.has_workers, bool(self.client().nthreads())
            if had_workers and not self.has_workers:
                tqdm.write(
                    f"waiting for a worker to join {self.scheduler}; "
                    f"`dask worker {self.scheduler} --nthreads 1` starts one",
                    sys.stderr,
                )

    def _stop_running(self) -> None:
        if self.running:
            print(
                "stopping; finished work is kept, and training resumes next time", file=sys.stderr
            )
            self.stop_file.touch()
            # On a timeout the file stays, for tasks that no worker has started yet.
            with contextlib.suppress(TimeoutError):
                wait(list(self.running), timeout=10)
                self.stop_file.unlink()
            for future, job in self.running.items():
                if future.status == "finished" and future.result() == 0:
                    self.ledger.finish(job.name)

    @contextlib.contextmanager
    def _noting_interrupts(self) -> Iterator[None]:
        """DVC writes its lock in place, so Ctrl-C must wait until it has."""

        def note(*_: object) -> None:
            self.interrupted = True

        previous = {kind: signal.signal(kind, note) for kind in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for kind, handler in previous.items():
                signal.signal(kind, handler)

    def _log(self, name: str) -> Path:
        return self.ledger.root / WORK / "logs" / (re.sub(r"[^\w@.-]", "-", name) + ".log")


def _describe(status: int) -> str:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "it was killed, which most often means that memory ran out; try fewer --jobs"
    return f"it exited with status {status}"
