import hashlib
import json

import pytest
import torch
from safetensors.torch import save_file

import shiftshot
from conftest import ROOT
from shiftshot.common.modelfile import RELEASED, ModelFile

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
