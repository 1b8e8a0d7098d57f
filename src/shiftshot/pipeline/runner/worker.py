"""Run one stage's command on a Dask worker, and never outlive whoever asked for it."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

STOPPED = 130
# Standard input closes when the task stops, and also when its worker is killed. The watcher then
# kills the command and all its children.
WATCHED = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) & "$@" 3<&-'


@dataclass(frozen=True)
class Command:
    lines: Sequence[str]
    folder: str
    environment: dict[str, str]


def run_command(command: Command, share: dict[str, str], log: str, stop_file: str) -> int:
    """A Dask task. It returns the exit status, early if `stop_file` appears."""
    environment = os.environ | command.environment | share | {"SHIFTSHOT_PYTHON": sys.executable}
    for line in command.lines:
        if Path(stop_file).exists():
            return STOPPED
        with (
            open(log, "a") as output,
            subprocess.Popen(
                ["sh", "-c", WATCHED, "sh", os.environ.get("SHELL") or "sh", "-c", line],
                cwd=command.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as child,
        ):
            while child.returncode is None and not Path(stop_file).exists():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0.2)
        if child.returncode:
            return child.returncode
    return 0
