"""Build the benchmark that all other stages share."""

import os
from pathlib import Path

from shiftshot.data.build import build_corrupted
from shiftshot.data.folders import build_from_folder
from shiftshot.data.glyphs import load_glyphs
from shiftshot.data.omniglot import load_omniglot
from shiftshot.data.settings import DataSettings
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    settings, target = stage.param("data", DataSettings), Path("data/benchmark")
    folder, dataset = stage.input(settings.folder), stage.profile("dataset", str)
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    if settings.source == "folder":
        build_from_folder(folder, settings, target, threads)
        return
    clean = load_glyphs() if dataset == "glyphs" else load_omniglot()
    clean = clean.with_rotations() if settings.rotations else clean
    build_corrupted(clean, target, seed=settings.seed, threads=threads)
