"""`shiftshot release`."""

import shutil
from pathlib import Path

import pytest

from conftest import ROOT, tiny_study
from shell import shiftshot
from shiftshot.commands import release


def test_the_card_is_never_written_from_stale_scores(tmp_path):
    study = tiny_study(tmp_path / "study")
    card = study / "src/shiftshot/released/MODEL_CARD.md"
    before = card.read_text()
    message = shiftshot(study, "release", succeeds=False)
    stale = message.removeprefix("error: ").partition(" must be")[0].split(", ")
    assert {"robust@robust", "held_out@robust"} <= set(stale)
    assert card.read_text() == before


@pytest.mark.parametrize("name", ["robust", "any_pen"])
def test_releasing_the_bundled_model_again_writes_its_card_again(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(release, "study_root", Path.cwd)
    monkeypatch.setattr(release, "stale_stages", lambda *_, **__: {})
    Path("metrics").symlink_to(ROOT / "metrics")
    run, _, card = release.MODELS[name]
    (trained := Path(f"models/{run}.safetensors")).parent.mkdir(parents=True)
    shutil.copyfile(ROOT / release.RELEASED / trained.name, trained)
    release.release(name)
    card = release.RELEASED / card
    assert card.read_text() == (ROOT / card).read_text()
