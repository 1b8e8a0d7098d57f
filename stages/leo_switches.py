"""Add the parts of the original LEO to Baseline LEO one at a time (section 5.1.5)."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    original, results = stage.param("runs.train.leo_original", Run), {}
    for switch in stage.profile("leo_switches", list):
        settings = {switch: original.settings[switch]}
        if switch == "kl_weight":  # There is no KL term without a distribution.
            settings["stochastic"] = True
        run = original.model_copy(update={"settings": settings})
        result = MetaTraining(stage, switch, run).train().evaluate()
        results[switch] = {key: result[key] for key in ("train_domains", "test_domains")}
    write_json("metrics/studies/leo_switches.json", results)
