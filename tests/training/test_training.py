import errno
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from conftest import ROOT, tiny_model
from shiftshot import InputError
from shiftshot.common.errors import exiting_on_errors
from shiftshot.common.hardware import Hardware
from shiftshot.common.statistics import stratified_mean
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.build import build_corrupted
from shiftshot.data.episodes import ImageStore, TaskShape, fixed_episodes
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.training import loop
from shiftshot.training.evaluation import score
from shiftshot.training.features import FeatureStore
from shiftshot.training.loop import Job, Validation, train
from shiftshot.training.meta import MetaBudget, meta_train, store_for
from shiftshot.training.optimiser import MuonAdamW, Rates, orthogonalise

SHAPE = TaskShape(way=5, shot=1, queries=3)
CPU = Hardware(device="cpu")


def run(model, benchmark, steps, checkpoint=None, store=None):
    budget = MetaBudget(way=10, shot=1, queries=1, tasks=2, total_images=40 * steps)
    job = Job("test", 0, CPU, Validation(times=2, episodes=1, keep="best"), checkpoint)
    store = store or ImageStore(benchmark)
    return meta_train(
        model, benchmark, store, benchmark.domains("train"), budget, Rates(), SHAPE, job
    )


def noisy_model():
    return tiny_model(bn="naive", settings={"stochastic": True, "dropout": 0.1})


def train_until_killed(benchmark_folder, checkpoint):
    """Run in a child process."""
    real_step, loop.CHECKPOINT_SECONDS = loop.take_step, 0

    def take_step(model, losses, optimiser, step):
        if step.index == 57:  # After the first validation, and in the middle of a curve's row.
            signal.raise_signal(signal.SIGKILL)
        return real_step(model, losses, optimiser, step)

    loop.take_step = take_step
    run(noisy_model(), Benchmark.open(benchmark_folder), 80, Path(checkpoint))


def test_a_killed_run_resumes_to_bit_identical_results(
    benchmark, benchmark_folder, tmp_path, capsys
):
    checkpoint = tmp_path / "run.pt"
    code = "import sys; sys.path.append('training'); import test_training; "
    code += "test_training.train_until_killed(*sys.argv[1:])"
    child = subprocess.run(
        [sys.executable, "-c", code, benchmark_folder, checkpoint], cwd=ROOT / "tests"
    )
    assert child.returncode == -signal.SIGKILL

    resumed, whole = noisy_model(), noisy_model()
    resumed_curve = run(resumed, benchmark, 80, checkpoint)
    assert "resuming after step 57 of 80" in capsys.readouterr().err
    assert resumed_curve == run(whole, benchmark, 80)
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("damage", [lambda b: b[:-99], lambda b: b[:900] + bytes(900) + b[1800:]])
def test_a_damaged_checkpoint_starts_anew_and_says_so(benchmark, tmp_path, capsys, damage):
    first = run(tiny_model(), benchmark, 3, checkpoint := tmp_path / "run.pt")
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    assert run(tiny_model(), benchmark, 3, checkpoint) == first
    assert "truncated or damaged; starting anew" in capsys.readouterr().err


def test_a_full_disk_is_named_as_the_cause(benchmark, glyphs, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(SystemExit) as raised, exiting_on_errors():
        run(tiny_model(), benchmark, 1, tmp_path / "run.pt")
    assert raised.value.code == "error: No space left on device"
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10_000))
    with pytest.raises(SystemExit) as raised, exiting_on_errors():
        build_corrupted(glyphs, tmp_path)
    assert raised.value.code == f"error: {tmp_path}: No space left on device"
    assert not list(tmp_path.iterdir())


def test_training_beats_the_untrained_model_on_new_classes(benchmark):
    model, store = tiny_model(trunk={"widths": [8, 16, 32, 32]}), ImageStore(benchmark)
    episodes = fixed_episodes(benchmark, "val", 0, SHAPE, 40)
    before = score(model.eval(), store, episodes).accuracies.mean()
    run(model, benchmark, 150)
    assert score(model, store, episodes).accuracies.mean() > before + 0.2


def test_a_non_finite_loss_stops_the_run_and_saves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    model, job = nn.Linear(1, 1), Job("broken", hardware=CPU, checkpoint=tmp_path / "run.pt")
    with pytest.raises(
        InputError, match="broken: the loss stopped being finite between steps 1 and 1"
    ):
        train(
            model,
            lambda step: {"loss": model.weight.sum() / 0},
            MuonAdamW(model, Rates()),
            400,
            job,
            None,
        )
    assert not job.checkpoint.exists()


def test_keeping_the_best_restores_the_weights_that_validated_best():
    model, seen, scores = nn.Linear(1, 1), [], iter([0.2, 0.9, 0.5])

    def validate():
        seen.append(model.weight.item())
        return next(scores)

    job = Job("best", hardware=CPU, validation=Validation(times=3, keep="best"))
    train(
        model,
        lambda step: {"loss": model.weight.sum()},
        MuonAdamW(model, Rates()),
        9,
        job,
        validate,
    )
    assert model.weight.item() == seen[1] != seen[2]


def frozen(bn):
    model, pretrained = tiny_model(bn=bn), tiny_model(bn="naive")
    Embedding.of(pretrained.embedder, pretrained.spec.trunk, oracle=False).load_into(
        model, frozen=True
    )
    return model


def test_fixed_moments_embed_each_image_once_and_change_no_result(benchmark):
    class Counting(ImageStore):
        def __getitem__(self, rows):
            reads.extend(rows.flatten().tolist())
            return super().__getitem__(rows)

    reads, model = [], frozen("pretraining")
    store = store_for(model, Counting(benchmark))
    assert isinstance(store, FeatureStore)
    run(model, benchmark, 100, store=store)
    assert len(reads) == len(set(reads)) > 0
    episodes = fixed_episodes(benchmark, "test", 3, SHAPE, 10)
    assert score(model, store, episodes) == score(model, ImageStore(benchmark), episodes)


@pytest.mark.parametrize("bn", ["naive", "task_specific"])
def test_other_frozen_embedders_keep_no_graph_and_no_cache(benchmark, bn):
    model, images = frozen(bn).train(), ImageStore(benchmark)
    assert store_for(model, images) is images
    assert model.embedder.adapt(torch.rand(2, 3, 1, 28, 28))[0].grad_fn is None


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_orthogonalising_evens_the_singular_values_and_keeps_the_vectors(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    core = u.T @ orthogonalise(matrix) @ v.T
    assert_close(core, core.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < core.diag().min() <= core.diag().max() < 1.25


def test_stratified_intervals_cover_the_truth_95_times_in_100():
    rng, centres = np.random.default_rng(0), np.array([0.2, 0.5, 0.9])[:, None]
    estimates = [stratified_mean(rng.normal(centres, 0.05, (3, 30))) for _ in range(2000)]
    assert np.mean([abs(m - centres.mean()) < half for m, half in estimates]) == pytest.approx(
        0.95, abs=0.015
    )
