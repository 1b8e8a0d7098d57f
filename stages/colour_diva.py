"""Pre-train DIVA on C-CIFAR PT (section 5.2.6)."""

from shiftshot.pipeline.pretraining import Pretraining
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva


def main(stage: Stage) -> None:
    settings = stage.param("pretraining.diva", dict)
    run = Pretraining(stage, "colour_diva", Diva, settings, benchmark="colour")
    run.budget = run.budget.model_copy(
        update={"total_images": stage.profile("colour.total_images", int)}
    )
    run.train()
    run.write()
