"""`shiftshot rehearse`: carrying results over a change to the code that does not change them.

The old code and the new both run each stage on a shrunken schedule, and on the same inputs. If
their outputs are the same bytes, the stage's result is carried over.
"""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
from dvc.repo import Repo

from shiftshot.common.errors import InputError
from shiftshot.pipeline.graph import is_cheap, locked_stamp, stamped_stages, writes_stamps
from shiftshot.pipeline.params import ParamReader, study_root
from shiftshot.pipeline.rehearsal.copies import Copy, outputs_of
from shiftshot.pipeline.runner import reproduce
from shiftshot.pipeline.runner.cluster import share_machine
from shiftshot.pipeline.runner.estimate import duration
from shiftshot.pipeline.runner.ledger import open_ledger
from shiftshot.pipeline.stage import WORK
from shiftshot.pipeline.stamps import STAGES
from shiftshot.pipeline.stamps.carried import FILE, Carried, stamp_digest


def rehearse(revision: str, targets: Sequence[str] = (), jobs: int | None = None) -> dict[str, str]:
    """Rehearse `targets`, or every pipeline. Return the stages that stay stale, with the reason."""
    with contextlib.chdir(root := study_root()):
        WORK.mkdir(exist_ok=True)
        targets = targets or ["dvc.yaml", *map(str, sorted(STAGES.glob("*/dvc.yaml")))]
        with open_ledger(targets) as ledger, TemporaryDirectory(dir=root / WORK) as scratch:
            old = Copy.of_revision(root, revision, Path(scratch, "old"))
            new = Copy.of_workspace(root, Path(scratch, "new"))
            rehearsal = Rehearsal(old, new, len(share_machine(ParamReader(), jobs, None)))
            rehearsal.find_changes(ledger.repo, set(ledger.nodes))
            rehearsal.run()
        stale = _rerun_cheap_stages(targets, jobs, rehearsal.refused)
    carried = rehearsal.changes.keys() - rehearsal.refused.keys()
    print(f"Carried over: {len(carried)}." + (f" Commit {FILE} with the code." if carried else ""))
    return stale


class Rehearsal:
    def __init__(self, old: Copy, new: Copy, jobs: int) -> None:
        self.old, self.new, self.jobs = old, new, jobs
        with ThreadPoolExecutor(jobs) as pool:
            self.old_stamps, self.new_stamps = pool.map(Copy.stamps, (old, new))
        with contextlib.chdir(old.folder), Repo(".") as repo:
            self.stages = {stage.addressing: stage for stage in repo.index.stages}
            self.graph = nx.relabel_nodes(repo.index.graph, lambda stage: stage.addressing)
        self.carried = Carried(new.study)
        self.changes: dict[str, str] = {}  # The stages to rehearse, each with its stamp's name.
        self.refused: dict[str, str] = {}

    def find_changes(self, repo: Repo, among: set[str]) -> None:
        for stage, call in stamped_stages(repo):
            name, new = stage.addressing, self.new_stamps[call.name]
            locked = locked_stamp(stage)
            is_current = locked == stamp_digest(self.carried.applied(call.name, new))
            if is_current or name not in among or is_cheap(stage):
                continue
            old = self.old_stamps.get(call.name, "")
            if name not in self.stages or _definition(stage) != _definition(self.stages[name]):
                self.refused[name] = "its entry in dvc.yaml is new, or has changed"
            elif locked != stamp_digest(old):
                self.refused[name] = "it was not current at that revision either"
            elif json.loads(old).get("plan") != json.loads(new).get("plan"):
                self.refused[name] = "its settings have changed"
            else:
                self.changes[name] = call.name

    def run(self) -> None:
        if not self.changes:
            return
        self.old.shrink()
        self.new.shrink()
        needed = set(self.changes).union(*(nx.descendants(self.graph, n) for n in self.changes))
        needed = {name for name in needed if not writes_stamps(self.stages[name])}
        print(f"Rehearsing {len(self.changes)} stages, {self.jobs} at a time.", flush=True)
        for count, (name, fault, seconds) in enumerate(self._in_order(needed), 1):
            stamp, outcome = self.changes.get(name), "input"
            if stamp and fault:
                self.refused[name], outcome = fault, "STALE"
            elif stamp:
                self.carried.add(stamp, self.old_stamps[stamp], self.new_stamps[stamp])
                outcome = "same"
            line = f"[{count}/{len(needed)}] {outcome:5} {name} ({duration(seconds)})"
            print(f"{line}: {fault}" if fault else line, flush=True)

    def _in_order(self, names: set[str]) -> Iterator[tuple[str, str | None, float]]:
        order = TopologicalSorter({n: names & set(self.graph[n]) for n in self.graph if n in names})
        order.prepare()
        running: dict[Future[tuple[str | None, float]], str] = {}
        with contextlib.ExitStack() as stack:
            pool = ThreadPoolExecutor(self.jobs)
            stack.callback(pool.shutdown, cancel_futures=True)
            while order.is_active():
                running |= {pool.submit(self._compare, name): name for name in order.get_ready()}
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    order.done(name := running.pop(future))
                    yield name, *future.result()

    def _compare(self, name: str) -> tuple[str | None, float]:
        """What is wrong with the stage, if anything, and the seconds that this took."""
        stage, started, fault = self.stages[name], time.monotonic(), None
        try:
            old = self.old.run(stage)
            new = self.new.run(stage) if name in self.changes else old
            if differing := [path for path in old if old[path] != new[path]]:
                fault = f"{differing[0]} differs"
        except InputError as error:
            fault = str(error)
        # Later stages get the old code's inputs, so that each is judged by its own code alone.
        self.new.take_outputs(stage, self.old)
        return fault, time.monotonic() - started


def _definition(stage: Any) -> tuple[Any, ...]:
    return stage.cmd, sorted(dep.def_path for dep in stage.deps), outputs_of(stage)


def _rerun_cheap_stages(
    targets: Sequence[str], jobs: int | None, reasons: dict[str, str]
) -> dict[str, str]:
    """Those that wait for no costly stage. Return the costly ones that are stale."""
    with open_ledger(targets, allow_missing=True) as ledger:
        ledger.refresh_stamps()
        stale = ledger.stale_entries()
        cheap = {stage.addressing for stage in ledger.repo.index.stages if is_cheap(stage)}
        costly = [name for name in stale if name not in cheap]
        waiting = set(costly).union(*(nx.descendants(ledger.flow, name) for name in costly))
    if ready := [name for name in stale if name not in waiting]:
        costly += reproduce(ready, jobs, allow_missing=True)
    return {name: reasons.get(name, "its inputs or outputs have changed") for name in costly}
