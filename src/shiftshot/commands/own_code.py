"""A study has its own copy of the package, and its models may need the methods in there."""

import filecmp
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from safetensors import SafetensorError, safe_open

from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.stamps import PACKAGE

# Options of `predict`, `evaluate` and `review` that may name something of a study's own.
OWN_OPTIONS = ("--model", "--classifier", "--head")
READING = ("images", "own_images", "transfer")


def switch_to_study_code(arguments: Sequence[str]) -> None:
    """Start the command again on the source of the study that we are in, if it needs that."""
    try:
        source = study_root() / "src"
    except InputError:
        return
    own = source / PACKAGE.name
    is_another = (own / "__main__.py").is_file() and own.resolve() != PACKAGE.resolve()
    if not (is_another and _needs_study(_values(arguments), own)):
        return
    if any(_code(own / package) != _code(PACKAGE / package) for package in READING):
        print(
            f"notice: this runs the study's own copy of shiftshot, in {own}, which reads and "
            "recognises images otherwise than the installed one. For the installed one's, run it "
            "from outside the study.",
            file=sys.stderr,
            flush=True,
        )
    path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    # -P: the current folder must not come before that source.
    command = [sys.executable, "-P", "-m", PACKAGE.name, *arguments]
    os.execve(sys.executable, command, os.environ | {"PYTHONPATH": path})


def _values(arguments: Sequence[str]) -> dict[str, str]:
    words = [w for a in arguments for w in (a.split("=", 1) if a.startswith("--") else [a])]
    return {option: value for option, value in pairwise(words) if option in OWN_OPTIONS}


def _needs_study(values: dict[str, str], own: Path) -> bool:
    head = values.get("--head")
    if saved := values.get("--classifier"):
        with suppress(OSError, SafetensorError, KeyError, TypeError, ValueError):
            with safe_open(saved, "numpy") as file:
                params = json.loads(file.metadata()["shiftshot"])["spec"]["params"]
            if params["model"]:
                return True
            head = params.get("head")
    theirs, ours = (package / f"transfer/heads/{head}.py" for package in (own, PACKAGE))
    is_own = theirs.is_file() and not (ours.is_file() and filecmp.cmp(theirs, ours, shallow=False))
    return "--model" in values or is_own


def _code(package: Path) -> dict[Path, str]:
    files = (file for file in package.rglob("*.py") if file.is_file())
    return {f.relative_to(package): f.read_text("utf-8") for f in files if f.parent.name != "heads"}
