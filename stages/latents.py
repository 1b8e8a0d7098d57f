"""Correlations and linear probes on a DIVA's latents, with Figure 13 or 15; or Figure 20."""

import torch

from shiftshot.common.files import read_json, write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.pretraining.diva import Diva
from shiftshot.report.names import display
from shiftshot.report.style import save
from shiftshot.studies.thesis.analysis.latents import (
    Encoded,
    correlation_figure,
    disentanglement,
    encode,
    latent_maps,
)
from shiftshot.studies.thesis.pretraining import pretrained_imports
from shiftshot.studies.training import model_file, records_file

MAPS = "figure20"
DRAWINGS = 20
MAPPED_CLASSES = 20


class LatentsPlan(Plan):
    images: int


def plan(params: ParamReader, *_: str) -> LatentsPlan:
    images = params.profile("analysis.images", int)
    return LatentsPlan(imports=pretrained_imports(params), images=images)


def encode_sample(diva: Diva, benchmark: Benchmark, images: int) -> Encoded:
    return encode(diva, benchmark, max(2, images // diva.spec.domains // DRAWINGS), DRAWINGS)


def main(stage: Stage, chosen: LatentsPlan, figure: str, model: str) -> None:
    torch.set_num_threads(1)
    diva = Diva.load(stage.input(f"models/{model}.safetensors"))
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    encoded = encode_sample(diva, benchmark, chosen.images)
    write_json(f"metrics/studies/latents_{model}.json", disentanglement(encoded))
    if figure != MAPS:
        drawn = correlation_figure(encoded, display(model), benchmark.index.source.name)
    else:
        images = chosen.images // diva.spec.domains
        few = encode(diva, benchmark, MAPPED_CLASSES, max(1, images // (5 * MAPPED_CLASSES)))
        drawn = latent_maps(few, benchmark, display(model))
    save(drawn, f"plots/{figure}.png")


plan_by_seed = plan


def by_seed(stage: Stage, chosen: LatentsPlan, run: str) -> None:
    """The same measures under each seed of a repeated DIVA, to give their training noise."""
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    count = len(read_json(stage.input(records_file(run))))
    models = (Diva.load(stage.input(model_file(run, n))) for n in range(count if count > 1 else 0))
    found = [disentanglement(encode_sample(diva, benchmark, chosen.images)) for diva in models]
    write_json(f"metrics/seeds/latents_{run}.json", found)


class RepeatsPlan(LatentsPlan):
    seeds: tuple[int, ...]


def plan_of_repeats(params: ParamReader, run: str) -> RepeatsPlan:
    first = params.param("seed", int)
    seeds = tuple(seed for seed in params.param("extra_seeds", list) if seed != first)
    return RepeatsPlan(**dict(plan(params)), seeds=seeds)


def of_repeats(stage: Stage, chosen: RepeatsPlan, run: str) -> None:
    """The same measures on the models that `extra_seeds` gave."""
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    models = (Diva.load(stage.input(model_file(f"repeats/{run}/{n}"))) for n in chosen.seeds)
    found = [disentanglement(encode_sample(diva, benchmark, chosen.images)) for diva in models]
    write_json(f"metrics/repeats/latents_{run}.json", found)
