"""The two copies of a study that a rehearsal runs: the old code's, and the new."""

import io
import multiprocessing
import os
import runpy
import shlex
import shutil
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Self

from dvc.utils.fs import remove
from ruamel.yaml import YAML
from threadpoolctl import threadpool_limits

from shiftshot.common import shortening
from shiftshot.common.digests import content_digest
from shiftshot.common.errors import InputError
from shiftshot.pipeline.git import git
from shiftshot.pipeline.graph import LAUNCHER
from shiftshot.pipeline.params import PARAMS, read_params
from shiftshot.pipeline.stamps import STAGES, STAMPS, carried

# The most that each of these params may be, by the end of its key. The first that matches counts.
# Training's budgets stay as they are, since its loop skips all but a few of their steps.
MOST = {
    ".analysis.episodes": 4,
    ".analysis.images": 1000,
    "episodes": 2,
    ".evaluation.queries": 4,
    ".seeds": 2,
    ".per_class": 8,
    ".mine.samples": 200,
    ".mine.fresh_steps": 5,
    ".omniglot_classes": 10,
}
# Importing these would otherwise take half of a rehearsal's time.
LIBRARIES = ["torch._dynamo", "scipy.ndimage", "transformers.models.dinov2.modeling_dinov2", "timm"]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__, *LIBRARIES])


@dataclass(frozen=True)
class Copy:
    folder: Path
    study: Path  # The original, where the user's own images and data are.

    @classmethod
    def of_revision(cls, study: Path, revision: str, folder: Path) -> Self:
        with tarfile.open(fileobj=io.BytesIO(git(study, "archive", "--", revision))) as archive:
            archive.extractall(folder, filter="data")
        return cls(folder, study)

    @classmethod
    def of_workspace(cls, study: Path, folder: Path) -> Self:
        """Without its record of rehearsals, so that its stamps are those of its own code."""
        listed = git(study, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in map(Path, os.fsdecode(listed).split("\0")):
            if (study / name).is_file() and name != carried.FILE:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(study / name, folder / name, follow_symlinks=False)
        return cls(folder, study)

    def stamps(self) -> dict[str, str]:
        git(self.folder, "init")
        self._shell("sh stages/run check", self.folder)
        files = (self.folder / STAMPS).iterdir()
        return {f.name: f.read_text("utf-8") for f in files if f.is_file() and not f.is_symlink()}

    def shrink(self) -> None:
        """Call this after `stamps`, which are those of the real settings."""
        sources = (file.read_bytes() for file in (self.folder / "src").rglob("[!.]*.py"))
        if not any(shortening.VARIABLE.encode() in source for source in sources):
            raise InputError("that revision is older than `rehearse`, so it cannot be shortened")
        yaml = YAML()
        for file in (self.folder / PARAMS, *(self.folder / STAGES).glob(f"*/{PARAMS}")):
            params = _shrunken(read_params(file))
            if "device" in params:
                params["device"] = "cpu"  # A GPU does not give the same bytes twice.
            yaml.dump(params, file)

    def run(self, stage: Any) -> dict[str, str]:
        """Run a DVC stage here, and return the digest of each of its outputs."""
        for path in outputs_of(stage):
            remove(str(self.folder / path))
        lines = stage.cmd.splitlines() if isinstance(stage.cmd, str) else stage.cmd or ()
        for line in lines:
            self._shell(line, self.folder / os.path.relpath(stage.wdir, stage.repo.root_dir))
        return {path: content_digest(self.folder / path) for path in outputs_of(stage)}

    def take_outputs(self, stage: Any, other: "Copy") -> None:
        for path in outputs_of(stage):
            source, target = other.folder / path, self.folder / path
            remove(str(target))
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, copy_function=os.link)
            elif source.exists():
                os.link(source, target)

    def _shell(self, line: str, folder: Path) -> None:
        with NamedTemporaryFile("r", errors="replace", dir=self.folder.parent) as log:
            process = FORKS.Process(target=self._forked, args=(line, folder, log.name))
            process.start()
            process.join()
            if process.exitcode:
                cause = (log.read().splitlines() or ["it was killed"])[-1].removeprefix("error: ")
                raise InputError(f"the {self.folder.name} code failed: {cause}")

    def _forked(self, line: str, folder: Path, log: str) -> None:
        """Do what `stages/run` does, in a process that has already imported the libraries."""
        os.chdir(folder)
        os.environ.pop("DVC_STAGE", None)
        os.environ |= {
            "DVC_ROOT": str(self.study),
            shortening.VARIABLE: "1",
            "OMP_NUM_THREADS": "1",
        }
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
        if not line.startswith(LAUNCHER):
            os.execvp("sh", ["sh", "-c", line])
        for name in [name for name in sys.modules if name.partition(".")[0] == "shiftshot"]:
            del sys.modules[name]  # This copy's own package takes its place.
        sys.path[:0], sys.argv = [str(self.folder), str(self.folder / "src")], shlex.split(line)[1:]
        with threadpool_limits(1):
            runpy.run_module("shiftshot.pipeline.launch", run_name="__main__")


def outputs_of(stage: Any) -> list[str]:
    return sorted(os.path.relpath(out.fs_path, stage.repo.root_dir) for out in stage.outs)


def _shrunken(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _shrunken(item, f"{key}.{name}") for name, item in value.items()}
    most = next((most for end, most in MOST.items() if key.endswith(end)), None)
    return min(value, most) if most and isinstance(value, int) else value
