"""`shiftshot rehearse`, with harmless edits and with mutants, on a study with real results."""

import shutil

import pytest

from conftest import editing_params, tiny_study
from shell import edit, run, shiftshot
from shiftshot.commands.scaffold import commit
from shiftshot.common.files import read_json
from shiftshot.common.shortening import VARIABLE, steps_to_take

pytestmark = pytest.mark.xdist_group("rehearsal")
FIT, SCORE = "fit_train@protonet", "train@protonet"
LOOP = "src/shiftshot/training/loop.py"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = tiny_study(tmp_path_factory.mktemp("finished") / "study", pipelines=())
    with editing_params(study) as params:
        params["profiles"]["demo"]["meta"]["total_images"] = 24 * 200  # Half of that: 100 steps.
    shiftshot(study, "repro", SCORE)
    commit(study, "Run it")
    return study


@pytest.fixture
def study(finished, tmp_path):
    """A clone, which has no trained model."""
    run(tmp_path, "git", "clone", finished, "study")
    return tmp_path / "study"


def still_stale(study):
    printed = shiftshot(study, "rehearse", "--only", SCORE)
    return [
        line.split(": ")[0].strip() for line in printed.split("Still stale")[1].splitlines()[1:]
    ]


def test_harmless_edits_retrain_nothing_until_the_code_or_a_setting_changes_again(study):
    package, lock = study / "src/shiftshot", (study / "dvc.lock").read_text()
    edit(study / LOOP, "the loss stopped being finite", "the loss is no longer finite")
    edit(study / LOOP, "last_saved", "saved_at", count=-1)
    shutil.move(package / "common/seeds.py", package / "common/hashing.py")
    for file in package.rglob("*.py"):
        file.write_text(file.read_text().replace("common.seeds", "common.hashing"))

    assert still_stale(study) == []
    assert "The lock is current" in shiftshot(study, "repro", "--check", SCORE)
    assert (study / "dvc.lock").read_text() == lock and not (study / "models").exists()
    assert read_json(study / ".stamps/carried/thesis.json") == ["data", FIT, SCORE]

    edit(study / LOOP, "saved_at", "written_at", count=-1)
    with editing_params(study) as params:
        params["profiles"]["demo"]["evaluation"]["episodes"] = 3
    refused = shiftshot(study, "repro", "--check", SCORE, succeeds=False)
    assert refused.strip().endswith(f"stale for {FIT}, {SCORE}")
    assert read_json(study / ".stamps/carried/thesis.json") == ["data"]


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        (LOOP, "optimiser.step(step.progress)", "optimiser.step(min(step.progress, 0.9))", FIT),
        (
            LOOP,
            "    prepare(model, job.h",
            "    steps = min(steps, 99)\n    prepare(model, job.h",
            FIT,
        ),
        (
            "src/shiftshot/training/evaluation.py",
            "s.accuracies for d",
            "s.accuracies / 2 for d",
            SCORE,
        ),
    ],
    ids=["late in training", "the number of steps", "only in scoring"],
)
def test_a_mutant_stays_stale(study, file, old, new, stale):
    edit(study / file, old, new)
    assert still_stale(study) == [stale]


def test_a_rehearsal_takes_real_steps_from_first_to_last(monkeypatch):
    assert steps_to_take(range(3, 1000)) == range(3, 1000)
    monkeypatch.setenv(VARIABLE, "1")
    assert steps_to_take(range(1000)) == [0, *range(49, 1000, 50)]
    assert steps_to_take(range(7)) == list(range(7))
