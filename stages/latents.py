"""Correlations and linear probes on a DIVA's latents, with Figure 13 or 15; or Figure 20."""

from statistics import fmean

from shiftshot.common.files import write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.pretraining.diva import Diva
from shiftshot.report.names import display
from shiftshot.report.style import save
from shiftshot.studies.scoring import trained
from shiftshot.studies.thesis.analysis import latents
from shiftshot.studies.thesis.analysis.fidelity import decibels_by_fold, held_out_sample
from shiftshot.studies.thesis.analysis.latents import Encoded, disentanglement, encode
from shiftshot.studies.thesis.analysis.sheets import KEPT_LATENTS
from shiftshot.studies.thesis.pretraining import pretrained_imports
from shiftshot.studies.training import open_benchmark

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
    diva = Diva.load(stage.input(f"models/{model}.safetensors"))
    benchmark = open_benchmark(stage)
    encoded = encode_sample(diva, benchmark, chosen.images)
    unseen = held_out_sample(benchmark, ImageStore(benchmark), chosen.images // 8)
    fidelity = {kept: fmean(decibels_by_fold(diva, unseen, kept)) for kept in KEPT_LATENTS}
    found = disentanglement(encoded) | {"decibels_from": fidelity}
    write_json(f"metrics/studies/latents_{model}.json", found)
    if figure != MAPS:
        drawn = latents.correlation_figure(encoded, display(model), benchmark.index.source.name)
    else:
        images = chosen.images // diva.spec.domains
        few = encode(diva, benchmark, MAPPED_CLASSES, max(1, images // (5 * MAPPED_CLASSES)))
        drawn = latents.latent_maps(few, benchmark, display(model))
    save(drawn, f"plots/{figure}.png")


plan_repeats = plan_colour = plan


def repeats(stage: Stage, chosen: LatentsPlan, run: str) -> None:
    """The same measures on the models that `extra_seeds` gave."""
    benchmark = open_benchmark(stage)
    models = (Diva.load(file) for _, file in trained(stage, f"repeats/{run}"))
    found = [disentanglement(encode_sample(diva, benchmark, chosen.images)) for diva in models]
    write_json(f"metrics/repeats/latents_{run}.json", found)


def colour(stage: Stage, chosen: LatentsPlan) -> None:
    """How much of the class the colour DIVA's z_d and z_x hold, under each seed (section 5.2.6)."""
    benchmark = open_benchmark(stage, "colour")
    classes = len(benchmark.classes("train"))
    drawings = max(DRAWINGS, chosen.images // classes // len(benchmark.domains("train")))
    models = (Diva.load(file) for _, file in trained(stage, "colour_diva"))
    found = [latents.class_leak(encode(diva, benchmark, classes, drawings)) for diva in models]
    write_json("metrics/probes/colour_diva.json", found)
