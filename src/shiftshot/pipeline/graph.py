"""Reading the stages of dvc.yaml."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dvc.repo import Repo

from shiftshot.common.errors import InputError
from shiftshot.pipeline.receipts import RECEIPTS
from shiftshot.pipeline.stamps import STAMPS, Call

CACHED_FOLDERS = ("data", "models", RECEIPTS.name)
LAUNCHER = "sh stages/run "


def call_of(stage: Any) -> Call | None:
    """What a DVC stage runs, if it goes through `stages/run`."""
    if not (isinstance(stage.cmd, str) and stage.cmd.startswith(LAUNCHER)):
        return None
    target, *arguments = shlex.split(stage.cmd.removeprefix(LAUNCHER))
    return Call(target, arguments)


def stamped_stages(repo: Repo) -> Iterator[tuple[Any, Call]]:
    """The stages, of every pipeline, that depend on a stamp."""
    for stage in repo.index.stages:
        stamps = [dep.def_path for dep in stage.deps if Path(dep.def_path).parent == STAMPS]
        if stamps and (call := call_of(stage)):
            if stamps != [f"{STAMPS}/{call.name}"]:
                raise InputError(f"{stage.addressing}: its stamp is {STAMPS}/{call.name}")
            yield stage, call


def pipeline_of(stage: Any) -> str:
    """The folder of a stage's dvc.yaml, or `thesis` for the one at the top."""
    folder = Path(stage.path).parent
    return "thesis" if folder == Path(stage.repo.root_dir) else folder.name


def is_cheap(stage: Any) -> bool:
    """Whether it is quick, and reads and writes only what git keeps. Any clone can rerun it."""
    paths = (entry.def_path for entry in (*stage.deps, *stage.outs))
    cached = any(Path(path).parts[0] in CACHED_FOLDERS for path in paths)
    return not cached and "minutes" not in (stage.meta or {})


def writes_stamps(stage: Any) -> bool:
    return any(out.def_path == str(STAMPS) for out in stage.outs)


def locked_stamp(stage: Any) -> str | None:
    """The digest of the stamp that the lock says the stage last ran with."""
    return next((d.hash_info.value for d in stage.deps if Path(d.def_path).parent == STAMPS), None)
