"""A stage's view of the study. It notes all that the stage reads: params, files and code.

That record keys its checkpoints, and lets it fail if an input changes while it runs. DVC hashes
inputs afterwards, and would record the new ones as if they had been used.
"""

import hashlib
import json
import os
import resource
import shutil
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout
from ruamel.yaml import YAML, YAMLError

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError, unknown
from shiftshot.common.files import write_json

PARAMS = Path("params.yaml")
WORK = Path(".work")
PACKAGE = Path(__file__).parents[1]
LARGE_FILE_BYTES = 1 << 26

T = TypeVar("T")


def read_params(path: Path = PARAMS) -> dict[str, Any]:
    """Read with DVC's own parser, for which `1e-5` is a number."""
    try:
        params = YAML(typ="safe").load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(params, dict):
        raise InputError(f"{path} should hold keys and values")
    return params


def lookup(params: dict[str, Any], key: str) -> Any:
    value: Any = params
    for part in key.split("."):
        if not isinstance(value, dict) or part not in value:
            raise unknown(key, part, value if isinstance(value, dict) else ["(no keys)"])
        value = value[part]
    return value


def fingerprint(path: Path) -> str:
    """A digest of a file or a folder. Large files are known by their size and time alone."""
    if not path.exists():
        return "missing"
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        status = file.stat()
        digest.update(os.fsencode(file.relative_to(path)))
        large = status.st_size > LARGE_FILE_BYTES
        digest.update(
            f"{status.st_size}/{status.st_mtime_ns}".encode() if large else file.read_bytes()
        )
    return digest.hexdigest()


class Stage:
    def __init__(self, name: str, script: Path | None = None) -> None:
        self.name, self._script = name, script
        self._params = read_params()
        self._used_params: dict[str, Any] = {}
        self._inputs: dict[Path, str] = {}
        code = [*PACKAGE.rglob("*.py"), *filter(None, [script])]
        self._code = {file: fingerprint(file) for file in code}
        self._checkpoints = WORK / "checkpoints" / name
        self._started = time.monotonic()

    def param(self, key: str, kind: type[T]) -> T:
        """The value at a dotted `key` of params.yaml."""
        self._used_params[key] = lookup(self._params, key)
        return parse(kind, self._used_params[key], key)

    def profile(self, key: str, kind: type[T]) -> T:
        """The value at `key` of the chosen profile."""
        return self.param(f"profiles.{self.param('profile', str)}.{key}", kind)

    def input(self, path: Path | str) -> Path:
        """Declare a file or folder that the stage is about to read."""
        path = Path(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path not in self._inputs:
            self._inputs[path] = fingerprint(path)
        return path

    def checkpoint(self, run: str) -> Path:
        """Where `run` resumes from. Any change to what the stage has read gives another path."""
        files = [*self._inputs.values(), *self._used_code().values()]
        key = json.dumps([self._used_params, files, version("torch")], sort_keys=True)
        return self._checkpoints / f"{run}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.pt"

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
                shutil.rmtree(self._checkpoints, ignore_errors=True)
                write_json(WORK / "records" / f"{self.name}.json", self._record())
        finally:
            self._lock.release()

    def _used_code(self) -> dict[Path, str]:
        loaded = {
            vars(m).get("__file__") for m in list(sys.modules.values()) if hasattr(m, "__dict__")
        }
        used = (file for file in self._code if str(file) in loaded or file == self._script)
        return {file: self._code[file] for file in sorted(used)}

    def _check_unchanged(self) -> None:
        now, files = read_params(), self._inputs | self._used_code()
        changed = [key for key, value in self._used_params.items() if lookup(now, key) != value]
        changed += [str(path) for path, digest in files.items() if fingerprint(path) != digest]
        if changed:
            raise InputError(f"{', '.join(changed)} changed while {self.name} ran; run it again")

    def _record(self) -> dict[str, Any]:
        """What the stage read and cost. Not a metric, so that reruns show no diff."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {
            "seconds": time.monotonic() - self._started,
            "core_seconds": time.process_time(),
            "peak_megabytes": peak // (1 << (20 if sys.platform == "darwin" else 10)),
            "params": sorted(self._used_params),
            "inputs": sorted(map(str, self._inputs)),
        }
