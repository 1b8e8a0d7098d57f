"""Add the parts of the original LEO to Baseline LEO one at a time (section 5.1.5)."""

from pathlib import Path

from shiftshot.common.files import read_json, write_json
from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.receipts import write_receipt
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.few_shot import EpisodesPlan, MetaPlan
from shiftshot.studies.training import open_data

FOLDER = Path("models/leo_switches")


class SwitchesPlan(Plan):
    runs: dict[str, MetaPlan]


def plan_fit(params: ParamReader) -> SwitchesPlan:
    runs = {}
    for switch in params.profile("leo_switches", list):
        original = few_shot.find_run(params, "leo_original")
        settings = {switch: original.settings[switch]}
        if switch == "kl_weight":  # There is no KL term without a distribution.
            settings["stochastic"] = True
        runs[switch] = few_shot.plan_run(params, original.model_copy(update={"settings": settings}))
    return SwitchesPlan(runs=runs, imports=next((run.imports for run in runs.values()), ()))


def fit(stage: Stage, plan: SwitchesPlan) -> None:
    for switch, run in plan.runs.items():
        learner = few_shot.Learner(stage, run, run.seeds[0])
        learner.fit(switch)
        learner.model.save(FOLDER / f"{switch}.safetensors")
    write_json(FOLDER / "switches.json", list(plan.runs))
    write_receipt("leo_switches", FOLDER)


def plan_score(params: ParamReader) -> EpisodesPlan:
    scoring = EpisodesPlan(**few_shot.episode_settings(params))
    return scoring.model_copy(update={"imports": plan_fit(params).imports})


def score(stage: Stage, plan: EpisodesPlan) -> None:
    benchmark, images = open_data(stage, plan.hardware, "benchmark")
    results = {}
    for switch in read_json(stage.input(FOLDER) / "switches.json"):
        model = load_model(FOLDER / f"{switch}.safetensors")
        result = few_shot.score_model(model, benchmark, images, plan.protocol)
        results[switch] = {key: result[key] for key in ("train_domains", "test_domains")}
    write_json("metrics/studies/leo_switches.json", results)
