"""Score the finished `robust` and Baseline LEO on the shifts that nothing was chosen on."""

from shiftshot.common.files import write_json
from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.thesis.few_shot import EpisodesPlan, episode_settings
from shiftshot.studies.training import model_file, open_data
from shiftshot.training.evaluation import evaluate_split

RUNS = ("baseline_leo", "robust")


def plan(params: ParamReader) -> EpisodesPlan:
    return EpisodesPlan(**episode_settings(params, *RUNS))


def main(stage: Stage, chosen: EpisodesPlan) -> None:
    shifts, store = open_data(stage, chosen.hardware, "shifts")
    protocol, results = chosen.protocol, {}
    for run in RUNS:
        model = load_model(stage.input(model_file(run))).to(store.device)
        results[run] = evaluate_split(
            model, shifts, store, protocol, "test", protocol.episodes, ("held_out",)
        )
    write_json("metrics/studies/held_out.json", results)
