"""Each family's own features and preprocessing, on tiny random networks."""

import json
import shutil

import pytest
import timm
import torch
import transformers as hf
from torch.testing import assert_close

from shiftshot import InputError
from shiftshot.training.loop import seeded
from shiftshot.transfer.base import Recogniser, open_backbone
from shiftshot.transfer.encoders.base import FINAL
from shiftshot.transfer.encoders.hub import DEFAULT_BACKBONE, locate

VIT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32}
VIT |= {"patch_size": 8, "intermediate_size": 16}
TEXT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 9}
TEXT |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "image_size": 32, "window_size": 4}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
IMAGES = torch.randint(256, (4, 3, 32, 32), generator=torch.Generator().manual_seed(0)).byte()


def class_and_patches(skipped):
    return lambda o: torch.cat(
        [o.last_hidden_state[:, 0], o.last_hidden_state[:, skipped:].mean(1)], 1
    )


def pooled(output):
    return output.pooler_output.flatten(1)


FAMILIES = {
    "dinov2": (hf.Dinov2Config(**VIT), class_and_patches(1)),
    "registers": (hf.Dinov2WithRegistersConfig(**VIT, num_register_tokens=4), class_and_patches(5)),
    "dinov3": (hf.DINOv3ViTConfig(**VIT, num_register_tokens=2), class_and_patches(3)),
    "vit": (hf.ViTConfig(**VIT), class_and_patches(1)),
    "deit": (hf.DeiTConfig(**VIT), class_and_patches(2)),
    "mae": (hf.ViTMAEConfig(**VIT), class_and_patches(1)),
    "beit": (hf.BeitConfig(**VIT), pooled),
    "swin": (hf.SwinConfig(**SWIN), pooled),
    "siglip": (hf.SiglipConfig(vision_config=VIT, text_config=TEXT), pooled),
    "clip": (hf.CLIPConfig(vision_config=VIT, text_config=TEXT), pooled),
    "convnext": (hf.ConvNextConfig(**STAGES, num_stages=2), pooled),
    "resnet": (hf.ResNetConfig(**STAGES, embedding_size=8), pooled),
}


def written(folder, family, processor=None):
    with seeded(0):
        network = hf.AutoModel.from_config(FAMILIES[family][0]).eval()
    network.save_pretrained(folder)
    (processor or hf.ViTImageProcessor(size={"height": 32, "width": 32})).save_pretrained(folder)
    network.config.mask_ratio = 0.0
    return getattr(network, "vision_model", network)


def final(folder, images=IMAGES):
    encoder = open_backbone(str(folder), "cpu", None if images is IMAGES else 48, "float32")
    return encoder(images)[:, encoder.parts[FINAL]]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_gets_its_own_features_at_any_size(family, tmp_path):
    expected = FAMILIES[family][1](written(tmp_path, family)(pixel_values=IMAGES / 127.5 - 1))
    for _ in range(2):
        assert_close(final(tmp_path), expected, atol=1e-4, rtol=1e-4)
    assert final(tmp_path, torch.zeros(4, 3, 48, 48).byte()).shape == expected.shape


@pytest.mark.parametrize("head", ["finetune", "adapters"])
@pytest.mark.parametrize("family", ["dinov2", "dinov3", "clip", "resnet", "convnext"])
def test_a_backbone_cut_in_two_computes_what_it_did_whole(family, head, tmp_path):
    written(tmp_path, family)
    encoder = open_backbone(str(tmp_path), "cpu", None, "float32")
    tail = Recogniser.of(encoder, head, {"blocks": 1}).encoder
    tail.dtype = torch.float32
    assert_close(tail.features(tail(IMAGES), tail.weights()), final(tmp_path), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("processor", "pixels"),
    [
        (hf.ViTImageProcessor(size=32, do_normalize=False), IMAGES / 255),
        (hf.ViTImageProcessor(size=32, do_rescale=False), IMAGES * 2.0 - 1),
        (hf.MobileViTImageProcessor(crop_size={"height": 32, "width": 32}), IMAGES.flip(1) / 255),
    ],
)
def test_the_processor_is_followed(processor, pixels, tmp_path):
    network = written(tmp_path, "resnet", processor)
    assert_close(final(tmp_path), pooled(network(pixel_values=pixels)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_timm_s_models_get_their_own_normalisation(name, tmp_path):
    with seeded(0):
        network = timm.create_model(name, pretrained_cfg_overlay={"mean": (0.1, 0.2, 0.3)}).eval()
    timm.models.save_for_hf(network, tmp_path, safe_serialization=True)
    encoder = open_backbone(str(tmp_path), "cpu", None, "float32")
    images = IMAGES.repeat(1, 1, 5, 5)
    mean, spread = (torch.tensor(network.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    own = network.forward_head(network.forward_features((images / 255 - mean) / spread), True)
    assert_close(encoder(images)[:, : own.shape[1]], own, atol=1e-4, rtol=1e-4)
    assert len(encoder.parts) > 2 and len(final(tmp_path, torch.zeros(1, 3, 48, 48).byte())) == 1


def test_only_safetensors_are_asked_of_the_hub_at_a_pinned_revision(
    backbone, tmp_path, monkeypatch
):
    def download(repository, **options):
        asked.append(options)
        return str(folder)

    asked, folder = [], shutil.copytree(backbone, tmp_path / "snapshot")
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: None)
    monkeypatch.setattr(hf.AutoModel, "from_pretrained", lambda *_, **__: pytest.fail("opened"))
    locate(DEFAULT_BACKBONE)
    assert len(asked[0]["revision"]) == 40 and "bin" not in json.dumps(asked)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no safetensors weights.*pytorch_model\.bin"):
        open_backbone("example/pickled")
