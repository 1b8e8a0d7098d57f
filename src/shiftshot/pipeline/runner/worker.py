"""Run one DVC stage for the parallel runner, and never outlive whoever asked for it."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

GRACE_SECONDS = 30


def run_stage(
    root: str, stage: str, log: str, stop_file: str, force: bool, share: dict[str, str]
) -> int:
    """A Dask task. It returns the stage's exit status, early if `stop_file` appears."""
    if Path(stop_file).exists():
        return 130
    environment = os.environ | share | {"SHIFTSHOT_PYTHON": sys.executable}
    command = [sys.executable, "-m", __name__, *["--force"] * force, stage]
    with (
        open(log, "a") as output,
        subprocess.Popen(
            command,
            cwd=root,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C must not reach DVC, which may be writing its lock.
        ) as child,
    ):
        while child.poll() is None and not Path(stop_file).exists():
            time.sleep(0.2)
    return child.returncode


def _stop_when_abandoned() -> None:
    """Standard input closes when the task stops, and also when its worker is killed."""
    os.read(0, 1)
    # Kill the stage and let DVC notice: it writes dvc.lock in place, so it must end by itself.
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.1)
    os._exit(130)


if __name__ == "__main__":
    from dvc.cli import main

    threading.Thread(target=_stop_when_abandoned, daemon=True).start()
    sys.exit(main(["--wait-for-lock", "repro", "--single-item", *sys.argv[1:]]))
