"""A running stage's view of the study. It notes all that the stage reads: settings, files and code.

That record keys its checkpoints, and lets it fail if an input changes while it runs. DVC hashes
inputs afterwards, and would record the new ones as if they had been used.
"""

import hashlib
import json
import resource
import shutil
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from shiftshot.common.digests import fingerprint
from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json, write_text
from shiftshot.pipeline.stamps import Plan, as_json, study_source

WORK = Path(".work")


class Stage:
    def __init__(self, name: str) -> None:
        self.name = name
        self.source = study_source()
        self._roots: list[str] = []
        self._plan: Plan | None = None
        self._inputs: dict[Path, str] = {}
        self._folder = WORK / "checkpoints" / name
        self._checkpoints: set[Path] = set()
        self._attempt = ""
        self._started = time.monotonic()

    def follow(self, plan: Plan | None, roots: list[str]) -> None:
        """Take the settings from `plan` alone, and count only the code that `roots` reach."""
        self._plan, self._roots = plan, roots

    def input(self, path: Path | str) -> Path:
        """Declare a file or folder that the stage is about to read."""
        path = Path(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path not in self._inputs:
            self._inputs[path] = fingerprint(path)
        return path

    def checkpoint(self, run: str) -> Path:
        """Where `run` resumes from. Any change to what the stage has read gives another path.

        The last checkpoints outlive the stage, so that asking for more seeds trains only the new
        ones. The very same stage again was forced, and starts anew.
        """
        if not self._attempt:
            self._attempt, finished = self._key(ignoring=set()), self._folder / "finished"
            if finished.exists() and finished.read_text() == self._attempt:
                shutil.rmtree(self._folder)
        path = self._folder / f"{run.replace('/', '-')}-{self._key(ignoring={'seeds'})}.pt"
        self._checkpoints.add(path)
        return path

    def __enter__(self) -> Self:
        # Killing DVC leaves its child running, and that child may still be on this stage.
        (WORK / "locks").mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(WORK / "locks" / self.name)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            print(f"{self.name}: waiting for an earlier run of this stage to end", file=sys.stderr)
            self._lock.acquire()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self._check_unchanged()
                if self._attempt:
                    for earlier in set(self._folder.glob("*.pt")) - self._checkpoints:
                        earlier.unlink()
                    write_text(self._folder / "finished", self._attempt)
                write_json(WORK / "records" / f"{self.name}.json", self._record())
        finally:
            self._lock.release()

    def _key(self, ignoring: set[str]) -> str:
        plan = self._plan and as_json(self._plan, without=ignoring)
        parts = [plan, [*self._inputs.values()], self.source.digest(self._roots)]
        text = json.dumps([*parts, version("torch")], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _check_unchanged(self) -> None:
        changed = [str(path) for path, seen in self._inputs.items() if fingerprint(path) != seen]
        source = study_source()
        if source.texts != self.source.texts or self.source.found_has_changed():
            before, after = self.source.reached(self._roots), source.reached(self._roots)
            changed += [name for name, code in before.items() if after.get(name) != code]
        if changed:
            raise InputError(f"{', '.join(changed)} changed while {self.name} ran; run it again")

    def _record(self) -> dict[str, Any]:
        """What the stage read and cost. Not a metric, so that reruns show no diff."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {
            "seconds": time.monotonic() - self._started,
            "core_seconds": time.process_time(),
            "peak_megabytes": peak // (1 << (20 if sys.platform == "darwin" else 10)),
            "inputs": sorted(map(str, self._inputs)),
        }
