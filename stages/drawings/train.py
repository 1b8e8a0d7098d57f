"""Train `any_pen`, or a trial of it, and score it on validation classes."""

from shiftshot.common.config import parse
from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.common.statistics import estimate
from shiftshot.methods.any_pen import AnyPen
from shiftshot.methods.base import Spec
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.drawings.corpus import Corpus
from shiftshot.studies.drawings.settings import CORPUS, FILE, read_settings
from shiftshot.studies.drawings.training import Schedule, episode_accuracies, train_on
from shiftshot.studies.training import read_hardware, trunk_imports, write_curve
from shiftshot.training.loop import Job, Validation, seeded
from shiftshot.training.optimiser import Rates


class TrainPlan(Plan):
    spec: Spec
    schedule: Schedule
    rates: Rates
    episodes: int
    seed: int
    hardware: Hardware


def plan(params: ParamReader, name: str) -> TrainPlan:
    settings = read_settings()
    run, profile = settings.runs[name], settings.profile(params)
    own = parse(AnyPen.Settings, run.settings, f"{FILE}: {name}.settings").model_dump()
    budget = {"total_images": profile.total_images.get(run.budget)}
    return TrainPlan(
        imports=trunk_imports(profile.trunk),
        spec=Spec(method="any_pen", settings=own, trunk=profile.trunk, bn=run.bn, size=run.size),
        schedule=parse(Schedule, settings.batch | budget, f"{FILE}: {name}"),
        rates=params.param("optimiser", Rates),
        episodes=profile.episodes,
        seed=params.param("seed", int),
        hardware=read_hardware(params),
    )


def main(stage: Stage, chosen: TrainPlan, name: str) -> None:
    chosen.hardware.claim()
    folder = stage.input(CORPUS)
    corpus, held_out = (Corpus.read(folder / f"{split}.safetensors") for split in ("train", "val"))
    with seeded(chosen.seed):
        model = AnyPen(chosen.spec).to(chosen.hardware.torch_device())
    validation = Validation(times=4, episodes=max(1, chosen.episodes // 10))
    job = Job(name, chosen.seed, chosen.hardware, validation, stage.checkpoint(name))
    curve = train_on(model, corpus, held_out, chosen.schedule, chosen.rates, job)
    model.save(f"models/drawings/{name}.safetensors")
    write_curve(f"drawings/{name}", curve)
    scores = episode_accuracies(model, held_out, chosen.episodes)
    result = {
        **chosen.spec.model_dump(include={"size", "bn"}),
        "training_images": chosen.schedule.total_images,
        "seed": chosen.seed,
        "precision": str(chosen.hardware.training_dtype()).removeprefix("torch."),
        "validation": {key: estimate([values.numpy()]) for key, values in scores.items()},
    }
    write_json(f"metrics/drawings/runs/{name}.json", result)
