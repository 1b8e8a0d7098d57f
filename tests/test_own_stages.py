"""Training from a stage script of the user's own."""

import pytest

from conftest import tiny_study
from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.saving import load_model
from shiftshot.bilevel.settings import Adaptation
from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.bilevel_study import Study
from shiftshot.pipeline.recipes.bilevel import DOMAINS
from shiftshot.pipeline.stage import Stage


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_study(tmp_path / "study"))
    with Stage("mine") as stage:
        yield stage


def test_a_bilevel_study_chooses_on_validation_classes_and_writes_its_result(stage):
    write_json(DOMAINS, {})
    study = Study(stage)
    study.finish("mine", study.candidates("mine", MultiDomain), Adaptation(steps=1, rates=(0.1, 1)))
    result = read_json("metrics/bilevel/runs/mine.json")
    best = max(result["tuning"], key=lambda tried: tried["validation"])
    assert len(result["tuning"]) == 4 and set(result["per_domain"]) == {"amber", "slate", "moss"}
    assert (result["rate"], result["adaptation_rate"]) == (best["rate"], best["adaptation_rate"])
    assert load_model("models/bilevel/mine.safetensors").size == 16
