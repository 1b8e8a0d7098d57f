"""Reading the stages of dvc.yaml."""

import shlex
from typing import Any

from dvc.repo import Repo

from shiftshot.common.errors import InputError
from shiftshot.pipeline.stamps import STAMPS, Call

LAUNCHER = "sh stages/run "


def call_of(stage: Any) -> Call | None:
    """What a DVC stage runs, if it goes through `stages/run`."""
    if not (isinstance(stage.cmd, str) and stage.cmd.startswith(LAUNCHER)):
        return None
    target, *arguments = shlex.split(stage.cmd.removeprefix(LAUNCHER))
    return Call(target, arguments)


def stamped_calls(repo: Repo) -> list[Call]:
    """The stages, of every pipeline, that depend on a stamp."""
    calls = []
    for stage in repo.index.stages:
        stamps = [d.def_path for d in stage.deps if d.def_path.startswith(f"{STAMPS}/")]
        if stamps and (call := call_of(stage)):
            if stamps != [f"{STAMPS}/{call.name}"]:
                raise InputError(f"{stage.addressing}: its stamp is {STAMPS}/{call.name}")
            calls.append(call)
    return calls
