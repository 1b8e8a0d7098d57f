"""Running commands in a study as its user would."""

import os
import re
import subprocess
import sys


def run(study, *command, succeeds=True):
    # No activated environment, and Python free to write __pycache__, as for most users.
    unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    environment["SHIFTSHOT_PYTHON"] = sys.executable
    result = subprocess.run(command, cwd=study, env=environment, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout + result.stderr


def dvc(study, *arguments, **options):
    return run(study, sys.executable, "-m", "dvc", *arguments, **options)


def shiftshot(study, *arguments, **options):
    return run(study, sys.executable, "-m", "shiftshot", *arguments, **options)


def stages_run(output):
    """By either `dvc repro` or `shiftshot repro`."""
    return re.findall(r"(?m)^(?:Running stage '|done +)([^\s']+)", output)


def edit(file, old, new, count=1):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new, count))
