import hashlib
import json

import pytest
import torch
from safetensors.torch import save_file

import shiftshot
from conftest import ROOT, tiny_model
from shiftshot.common.modelfile import RELEASED, ModelFile
from shiftshot.methods.base import method_class
from shiftshot.pipeline.params import read_params
from shiftshot.studies.thesis.pretraining import MODELS
from shiftshot.transfer.base import open_model

# Never regenerate these: every release must open them, and get these logits.
FORMAT_1 = ROOT / "tests/fixtures/format1"
LOGITS = json.loads((FORMAT_1 / "logits.json").read_text())


@pytest.mark.parametrize("method", LOGITS)
def test_format_1_files_open_whole(method):
    images = (torch.arange(5 * 28 * 28).view(5, 1, 28, 28) ** 2 % 251) / 250
    model = shiftshot.load(FORMAT_1 / f"{method}.safetensors")
    logits = model.predict(model.adapt(images[:3], torch.arange(3)), images[3:])
    torch.testing.assert_close(logits, torch.tensor(LOGITS[method]), atol=2e-3, rtol=1e-3)


def test_the_bundled_model_is_small_and_is_the_one_on_its_card():
    content = (RELEASED / "robust.safetensors").read_bytes()
    assert shiftshot.load().spec.method == "robust" and len(content) <= 5_000_000
    assert (
        hashlib.sha256(content).hexdigest()
        in (RELEASED / "robust.safetensors").with_name("MODEL_CARD.md").read_text()
    )


def test_loading_leaves_the_caller_s_random_state_alone():
    before = torch.get_rng_state()
    shiftshot.load(FORMAT_1 / "leo.safetensors")
    assert torch.equal(torch.get_rng_state(), before)


def good():
    return ModelFile.read(FORMAT_1 / "leo.safetensors", "few-shot")


def declaring(path, **changes):
    ModelFile("few-shot", good().spec | changes, good().tensors).write(path)


FAULTS = {
    "no such model file": lambda path: None,
    "truncated": lambda path: path.write_bytes((FORMAT_1 / "leo.safetensors").read_bytes()[:-9]),
    "not a safetensors file": lambda path: torch.save({"a": torch.zeros(1)}, path),
    "not a shiftshot model": lambda path: save_file({"a": torch.zeros(1)}, path),
    "format 2 is newer": lambda path: save_file({}, path, {"shiftshot": '{"format": 2}'}),
    "kind 'diva'": lambda path: ModelFile("diva", {}, {}).write(path),
    "Missing key": lambda path: ModelFile("few-shot", good().spec, {}).write(path),
    "NaN or infinite": lambda path: ModelFile(
        "few-shot", good().spec, {name: torch.nan * x for name, x in good().tensors.items()}
    ).write(path),
    "widths.*4096": lambda path: declaring(path, trunk={"widths": [8000] * 4}),
    "far larger model": lambda path: declaring(path, trunk={"widths": [4000] * 4}),
    "size.*512": lambda path: declaring(path, size=4000),
    "size.* 8": lambda path: declaring(path, size=2),
    "'os' is not one of": lambda path: ModelFile(
        "few-shot", good().spec | {"method": "os"}, {}
    ).write(path),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_gets_a_clear_refusal(tmp_path, message):
    FAULTS[message](tmp_path / "model")
    with pytest.raises(shiftshot.InputError, match=f"model: .*{message}"):
        shiftshot.load(tmp_path / "model")


def test_the_code_s_defaults_are_the_study_s():
    params = read_params(ROOT / "params.yaml")
    kinds = {method_class(name): entry for name, entry in params["methods"].items()}
    kinds |= {MODELS.find(n): params["pretraining"][n] for n in ("classifier", "vae", "diva")}
    for kind, entry in kinds.items():
        assert kind.Settings(**entry) == kind.Settings(), kind


def test_an_old_model_of_photographs_goes_on_cropping_them(tmp_path):
    model = tiny_model(content="photos")
    model.save(new := tmp_path / "new.safetensors")
    spec = model.spec.model_dump(mode="json", exclude={"framing"})
    ModelFile("few-shot", spec, model.state_dict()).write(old := tmp_path / "old.safetensors")
    assert [open_model(file).framing.whole for file in (old, new)] == [False, True]
