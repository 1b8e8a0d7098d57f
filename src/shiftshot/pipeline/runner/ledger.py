"""DVC's bookkeeping for a stage, before and after its command: all of `dvc repro` but the command.

It stays in one process, which reads the graph once. A DVC process for each stage would spend
seconds on reading it again.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import get_active_graph
from dvc.rwlock import rwlock
from dvc.stage.cache import RunCacheNotFoundError

from shiftshot.common.errors import InputError
from shiftshot.pipeline.graph import writes_stamps
from shiftshot.pipeline.receipts import RECEIPTS
from shiftshot.pipeline.runner.costs import DEFAULT_MINUTES, planned_minutes
from shiftshot.pipeline.runner.worker import Command


@dataclass(frozen=True)
class Node:
    needs: frozenset[str]
    minutes: float = DEFAULT_MINUTES


class Ledger:
    """The targets and all that they depend on, by name. Without targets, the root pipeline."""

    def __init__(self, repo: Repo, targets: Sequence[str], allow_missing: bool) -> None:
        self.repo, self.root = repo, Path(repo.root_dir)
        chosen = {
            s for target in targets or [str(self.root / "dvc.yaml")] for s in self._collect(target)
        }
        graph = get_active_graph(repo.index.graph)  # A frozen stage needs nothing.
        stages = chosen.union(*(nx.descendants(graph, stage) for stage in chosen))
        self.targets = {stage.addressing for stage in chosen}
        self._stages = {stage.addressing: stage for stage in stages}
        self.nodes = {
            name: Node(frozenset(other.addressing for other in graph.successors(stage)))
            for name, stage in self._stages.items()
        }
        self._running, self._locks = set[str](), ExitStack()
        self._every_stage = list(repo.index.stages)
        self.flow = nx.DiGraph()  # From each stage to those that need it.
        self.flow.add_nodes_from(sorted(self.nodes))
        self.flow.add_edges_from((n, name) for name, node in self.nodes.items() for n in node.needs)
        self.stamper = next((n for n, stage in self._stages.items() if writes_stamps(stage)), None)
        # Without the stamps, no other stage could be known to be stale.
        self._may_be_missing = set(self.nodes) - {self.stamper} if allow_missing else set()

    def weigh(self) -> None:
        """Give each node its cost. The stamps tell it, so they should be current."""
        minutes = planned_minutes(self._every_stage)
        self.nodes = {name: Node(node.needs, minutes[name]) for name, node in self.nodes.items()}

    def is_stale(self, name: str) -> bool:
        upstream = [self._stages[other] for other in self.nodes[name].needs]
        with self._locked():
            return self._stages[name].changed(name in self._may_be_missing, upstream)

    def revive_inputs(self, name: str) -> set[str]:
        """The stages whose missing outputs this one reads. From now on they count as stale."""
        read = [Path(dep.fs_path) for dep in self._stages[name].deps]
        revived = set()
        for other in self.nodes[name].needs & self._may_be_missing:
            outs = [Path(out.fs_path) for out in self._stages[other].outs]
            used = [out for out in outs if any(_overlap(out, path) for path in read)]
            by_receipt = any(out.is_relative_to(self.root / RECEIPTS) for out in used)
            if not all(out.exists() for out in (outs if by_receipt else used)):
                revived.add(other)
        self._may_be_missing -= revived
        return revived

    def start(self, name: str, force: bool) -> Command | None:
        """Clear a stage's outputs. Return what to run, or None if DVC could finish it alone."""
        stage = self._stages[name]
        with self._locked():
            if stage.frozen or not stage.cmd:
                stage.run(force=force)
                _enter_in_lock(stage)
                return None
            self._hold_locks(self._running | {name})
            stage.remove_outs()
            if force or not self._restore(stage):
                stage.save_deps()  # It refuses a missing one.
                return self._command(stage)
        self.finish(name)
        return None

    def finish(self, name: str) -> None:
        """Hash and cache what a stage wrote, and enter it in the lock."""
        stage = self._stages[name]
        with self._locked():
            stage.save(run_cache=True)
            stage.commit()
            _enter_in_lock(stage)
        self.release(name)

    def release(self, *names: str) -> None:
        """Let other commands at the files of stages that have ended. Without names, of all."""
        if ended := self._running.intersection(names or self._running):
            with self._locked():
                self._hold_locks(self._running - ended)

    def refresh_stamps(self) -> None:
        """Run `check` if it is stale, and leave the lock alone."""
        if self.stamper and self.is_stale(self.stamper):
            command = self._command(self._stages[self.stamper])
            environment = os.environ | command.environment | {"SHIFTSHOT_PYTHON": sys.executable}
            for line in command.lines:
                ended = subprocess.run(
                    line, shell=True, cwd=command.folder, env=environment, stdout=subprocess.DEVNULL
                )
                if ended.returncode:
                    raise InputError(f"`{self.stamper}` failed")

    def forecast(self, done: Collection[str] = (), forced: Collection[str] = ()) -> dict[str, str]:
        """The stages that will or may run, each with the reason, given current stamps."""
        reasons: dict[str, str] = {}
        order = [n for n in nx.topological_sort(self.flow) if n not in done and n != self.stamper]
        for name in order:
            if name in forced or self.is_stale(name):
                reasons[name] = "stale"
            elif follows := sorted(self.nodes[name].needs & reasons.keys()):
                reasons[name] = f"if {follows[0]} changes its output"
        may_be_missing = set(self._may_be_missing)
        for name in reversed(order):
            if name in reasons and not reasons[name].startswith("if "):
                missing = (n for n in self.revive_inputs(name) if reasons.get(n) != "stale")
                reasons |= dict.fromkeys(missing, f"missing, and {name} needs it")
        self._may_be_missing = may_be_missing
        return {name: reasons[name] for name in order if name in reasons}

    def stale_entries(self) -> list[str]:
        for stage in self._stages.values():
            stage.always_changed = False  # Running every time does not make its entry wrong.
        order = nx.topological_sort(self.flow)
        return [name for name in order if name != self.stamper and self.is_stale(name)]

    def _hold_locks(self, running: set[str]) -> None:
        """DVC's read and write locks, by which any other command is refused these stages' files."""
        self._locks.close()
        try:
            self._locks.enter_context(self._lock_on(running))
            self._running = running
        except LockError:
            self._locks.enter_context(self._lock_on(self._running))
            raise

    def _lock_on(self, names: set[str]) -> AbstractContextManager[None]:
        read = [dep.fs_path for name in names for dep in self._stages[name].deps]
        written = [out.fs_path for name in names for out in self._stages[name].outs]
        command = " ".join(sys.argv)  # As DVC names it, so that its own work here is not refused.
        hardlink = self.repo.config["core"].get("hardlink_lock", False)
        lock = rwlock(self.repo.tmp_dir, self.repo.fs, command, read, written, hardlink)
        return lock if names else nullcontext()  # One that is open as Python exits can hang it.

    def _collect(self, target: str) -> list[Any]:
        return self.repo.stage.collect(target)

    def _restore(self, stage: Any) -> bool:
        try:
            self.repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            return False
        return True

    def _command(self, stage: Any) -> Command:
        root = os.environ.get("DVC_ROOT", str(self.root))
        lines = stage.cmd.splitlines() if isinstance(stage.cmd, str) else stage.cmd
        told = {"DVC_ROOT": root, "DVC_STAGE": stage.addressing, "SHIFTSHOT_RUNNER": "1"}
        return Command(lines, stage.wdir, told)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with lock_repo(self.repo), self.repo.scm_context(quiet=True):
            yield


@contextmanager
def open_ledger(targets: Sequence[str] = (), allow_missing: bool = False) -> Iterator[Ledger]:
    try:
        with Repo(Repo.find_root(), _wait_for_lock=True) as repo:
            ledger = Ledger(repo, targets, allow_missing)
            try:
                yield ledger
            finally:
                ledger.release()
    except DvcException as error:
        raise InputError(one_line(error)) from error


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _enter_in_lock(stage: Any) -> None:
    logging.getLogger("dvc.dvcfile").setLevel(logging.WARNING)  # It announces every update.
    stage.dump(update_pipeline=False)


def _overlap(first: Path, second: Path) -> bool:
    return first.is_relative_to(second) or second.is_relative_to(first)
