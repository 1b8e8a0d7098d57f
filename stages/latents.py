"""Correlations and linear probes on a DIVA's latents, with Figure 13 or 15; or Figure 20."""

from shiftshot.common.files import write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.pretraining.diva import Diva
from shiftshot.report.names import display
from shiftshot.report.style import save
from shiftshot.studies.scoring import trained
from shiftshot.studies.thesis.analysis import latents
from shiftshot.studies.thesis.analysis.latents import Encoded, disentanglement, encode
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
    write_json(f"metrics/studies/latents_{model}.json", disentanglement(encoded))
    if figure != MAPS:
        drawn = latents.correlation_figure(encoded, display(model), benchmark.index.source.name)
    else:
        images = chosen.images // diva.spec.domains
        few = encode(diva, benchmark, MAPPED_CLASSES, max(1, images // (5 * MAPPED_CLASSES)))
        drawn = latents.latent_maps(few, benchmark, display(model))
    save(drawn, f"plots/{figure}.png")


plan_repeats = plan


def repeats(stage: Stage, chosen: LatentsPlan, run: str) -> None:
    """The same measures on the models that `extra_seeds` gave."""
    benchmark = open_benchmark(stage)
    models = (Diva.load(file) for _, file in trained(stage, f"repeats/{run}"))
    found = [disentanglement(encode_sample(diva, benchmark, chosen.images)) for diva in models]
    write_json(f"metrics/repeats/latents_{run}.json", found)
