import contextlib
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image
from ruamel.yaml import YAML

from photos import LABELS, photographs, write_backbone
from shiftshot import cli
from shiftshot.commands.scaffold import commit, create_study
from shiftshot.data.build import build_corrupted
from shiftshot.data.glyphs import load_glyphs
from shiftshot.methods.base import Spec, build
from shiftshot.training.loop import seeded

ROOT = Path(__file__).parents[1]
TINY_TRUNK = {"widths": [4, 6, 8], "residual_after": []}
TINY_SCHEDULE = {"rate": 0.03, "weight_decay": 0.001, "period": 2, "batch": 4, "steps": 3}
TINY_PROFILE = {
    "dataset": "glyphs",
    "trunk": TINY_TRUNK | {"tail": "flat"},
    "meta": {
        "way": 3,
        "shot": 1,
        "queries": 1,
        "tasks": 4,
        "total_images": 96,
        "turned": True,
        "both_ways": True,
    },
    "large": {"trunk": TINY_TRUNK | {"widths": [4, 6, 10]}, "total_images": 120},
    "pretrain": {"batch": 16, "total_images": 48, "turned": True},
    "validation": {"times": 1, "episodes": 1, "keep": "best"},
    "evaluation": {"way": 3, "shot": 1, "queries": 2, "episodes": 2, "train_class_episodes": 2},
    "mine": {"total_images": 48, "samples": 100, "fresh_steps": 2},
    "colour": {"dataset": "generated", "per_class": 2, "total_images": 32},
    "analysis": {"images": 100, "episodes": 4},
    "robust": {
        "trunk": dict(TINY_TRUNK),
        "total_images": {"final": 48, "baseline": 48, "ablation": 48},
    },
    "leo_switches": ["kl_weight"],
    "bilevel": {
        "folder": "generated",
        "size": 16,
        "width": 2,
        "seen": {"amber": TINY_SCHEDULE, "slate": dict(TINY_SCHEDULE)},
        "unseen": ["moss"],
        "joint": dict(TINY_SCHEDULE),
        "first_batch": 6,
        "rate_factors": [1, 0.5],
        "episodes": 2,
        "validation_episodes": 1,
    },
}

KEPT_RUNS = {"diva", "baseline_leo", "protonet", "twbn_leo", "robust"}

torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHIFTSHOT_FEATURE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@contextlib.contextmanager
def editing_params(study):
    yaml = YAML()
    params = yaml.load(study / "params.yaml")
    yield params
    yaml.dump(params, study / "params.yaml")


def tiny_study(folder, whole=False, pipelines=("bilevel",), few_glyphs=True):
    """A real study whose stages train for a few steps. With fewer runs, DVC starts much sooner."""
    create_study(folder, "demo")
    for pipeline in folder.glob("stages/*/dvc.yaml"):
        if pipeline.parent.name not in pipelines:
            shutil.rmtree(pipeline.parent)
    with editing_params(folder) as params:
        params["profiles"]["demo"] = TINY_PROFILE
        params["device"] = "cpu"
        for group in [] if whole else [*params["runs"].values(), params["bilevel"]["variants"]]:
            for name in set(group) - KEPT_RUNS:
                del group[name]
    # Only stages in a process of their own see this. Corrupting the glyphs is most of their work.
    if few_glyphs:
        with (folder / "src/shiftshot/data/glyphs.py").open("a") as glyphs:
            glyphs.write("\n\nCLASSES = {split: count // 5 for split, count in CLASSES.items()}\n")
    commit(folder, "Shrink the demo")
    return folder


def tiny_model(method="leo", bn="task_specific", settings=None, **spec):
    spec = {"trunk": TINY_TRUNK, "classes": 200, "domain_latent": 3} | spec
    with seeded(0):
        return build(Spec(method=method, bn=bn, settings=settings or {}, **spec))


@pytest.fixture(scope="session")
def glyphs():
    return load_glyphs()


@pytest.fixture(scope="session")
def benchmark_folder(glyphs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    build_corrupted(glyphs, folder)
    return folder


@pytest.fixture(scope="session")
def benchmark(benchmark_folder):
    from shiftshot.data.benchmark import Benchmark

    return Benchmark.open(benchmark_folder)


@pytest.fixture
def run(monkeypatch, capsys):
    """The `shiftshot` command in this process: its exit status or message, and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shiftshot", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("SHIFTSHOT_DATA", "missing"))
    if not (folder / "omniglot").exists():
        pytest.skip("needs Omniglot under $SHIFTSHOT_DATA")
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def as_default(backbone, monkeypatch):
    monkeypatch.setattr("shiftshot.own_images.choosing.DEFAULT_BACKBONE", str(backbone))


@pytest.fixture
def album(tmp_path):
    for place, (image, label) in enumerate(zip(photographs(), LABELS, strict=True)):
        (tmp_path / "album" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "album" / label / f"{place}.jpg")
    return tmp_path / "album"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "needs chromium"
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_context(viewport={"width": 1100, "height": 700})
        browser.close()
