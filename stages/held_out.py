"""Score the finished `robust` and Baseline LEO on the shifts that nothing was chosen on."""

from shiftshot.common.files import write_json
from shiftshot.methods.base import load_model
from shiftshot.pipeline.jobs import open_benchmark
from shiftshot.pipeline.stage import Stage
from shiftshot.training.evaluation import Protocol, evaluate_split


def main(stage: Stage) -> None:
    shifts, store = open_benchmark(stage, "shifts")
    protocol, results = stage.profile("evaluation", Protocol), {}
    for run in ("baseline_leo", "robust"):
        model = load_model(stage.input(f"models/{run}.safetensors")).to(store.device)
        results[run] = evaluate_split(
            model, shifts, store, protocol, "test", protocol.episodes, ("held_out",)
        )
    write_json("metrics/studies/held_out.json", results)
