"""Reloading a pre-trained embedder."""

from dataclasses import replace

import pytest

from conftest import tiny_model
from shiftshot import InputError
from shiftshot.methods.base import method_names
from shiftshot.studies.thesis.embeddings import Embedding


@pytest.fixture
def embedding():
    embedder = (source := tiny_model(bn="naive")).embedder
    for weight in embedder.parameters():
        weight.data += 1
    domain_embedder = tiny_model(bn="naive", latent=3).embedder
    return Embedding.of(embedder, source.spec.trunk, oracle=False, domain_embedder=domain_embedder)


@pytest.mark.parametrize("bn", ["task_specific", "pretraining", "tasknorm"])
@pytest.mark.parametrize("method", method_names())
def test_every_filter_is_loaded_and_frozen(embedding, method, bn):
    model = tiny_model(method, bn)
    embedding.load_into(model, frozen=True)
    for name, weight in model.embedder.named_parameters("embedder"):
        if weight.ndim == 4:
            assert (weight == embedding.tensors[name]).all() and not weight.requires_grad


@pytest.mark.parametrize(
    "changed",
    [
        lambda tensors: {k.replace("embedder.", "trunk."): v for k, v in tensors.items()},
        lambda tensors: {k.replace("blocks.1.", "blocks.7."): v for k, v in tensors.items()},
        lambda tensors: {k: v for k, v in tensors.items() if "log_gain" not in k},
        lambda tensors: {k: v[:1] for k, v in tensors.items()},
    ],
    ids=["prefix", "block", "gains", "shapes"],
)
def test_an_embedding_that_does_not_fit_is_refused(embedding, changed):
    unfitting = replace(embedding, tensors=changed(embedding.tensors))
    with pytest.raises(InputError, match="does not fit the model: embedder"):
        unfitting.load_into(tiny_model(), frozen=True)
