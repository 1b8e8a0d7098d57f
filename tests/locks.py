"""The committed locks, which may be stale while a pipeline is being run anew."""

import hashlib

import pytest
from ruamel.yaml import YAML

from conftest import ROOT


def skip_if_stale(lock, stage, stamp):
    """The tests of the tiny studies check freshly made results at any time."""
    deps = YAML(typ="safe").load(ROOT / lock)["stages"][stage]["deps"]
    locked = {entry["path"]: entry["md5"] for entry in deps}
    if locked.get(stamp) != hashlib.md5((ROOT / stamp).read_bytes()).hexdigest():
        pytest.skip(f"the committed outputs of {stage} are stale in {lock}")
