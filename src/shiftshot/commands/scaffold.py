"""`shiftshot init`: a complete, editable study in a new folder."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from shiftshot.common.errors import InputError, unknown
from shiftshot.pipeline.git import git
from shiftshot.pipeline.params import PARAMS, read_params
from shiftshot.pipeline.stage import WORK
from shiftshot.pipeline.stamps import PACKAGE, carried

STUDY_FILES = (
    *("params.yaml", "dvc.yaml", "stages", "images/README.md"),
    *(".gitattributes", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"),
)
LEFT_OUT = shutil.ignore_patterns("__pycache__", "_study", "dvc.lock", carried.FILE.name, ".#*")


def template() -> Path:
    """The checkout that this code runs from, or else the copy that a wheel carries."""
    checkout = PACKAGE.parents[1]
    is_checkout = PACKAGE.parent.name == "src" and (checkout / "dvc.yaml").exists()
    return checkout if is_checkout else PACKAGE / "_study"


def create_study(folder: Path, profile: str | None = None) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder")
    if not shutil.which("git"):
        raise InputError("a study needs git, which is not installed")
    if profile and profile not in (profiles := read_params(template() / PARAMS)["profiles"]):
        raise unknown("profile", profile, profiles)
    folder.mkdir(parents=True, exist_ok=True)
    # Built aside and moved in, so that a failure leaves the folder empty.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        _write_study(Path(scratch), profile)
        for entry in Path(scratch).iterdir():
            entry.rename(folder / entry.name)


def _write_study(folder: Path, profile: str | None) -> None:
    shutil.copytree(PACKAGE, folder / "src" / "shiftshot", ignore=LEFT_OUT)
    for name in STUDY_FILES:
        source, target = template() / name, folder / name
        target.parent.mkdir(exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=LEFT_OUT)
        else:
            shutil.copyfile(source, target)
    if profile:
        text = (folder / PARAMS).read_text(encoding="utf-8")
        text = re.sub(r"(?m)^profile: *\S+", f"profile: {profile}", text)
        (folder / PARAMS).write_text(text, encoding="utf-8")
    (folder / WORK).mkdir()
    (folder / WORK / "python").write_text(sys.executable)  # For stages/run.

    git(folder, "init", "--initial-branch=main")
    # DVC's experiments are commits, so they need an identity too.
    for key, value in (("user.name", "shiftshot"), ("user.email", "shiftshot@localhost")):
        if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
            git(folder, "config", key, value)
    commit(folder, "Start a shiftshot study")


def commit(folder: Path, message: str) -> None:
    """Commit everything, if anything has changed."""
    git(folder, "add", "--all")
    if git(folder, "status", "--porcelain"):
        git(folder, "commit", "--no-gpg-sign", "--no-verify", "--message", message)
