"""Pre-train DIVA with convolutional latents (section 5.2.4)."""

from shiftshot.pipeline.pretraining import Pretraining
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.diva import Diva


def main(stage: Stage) -> None:
    settings = stage.param("pretraining.diva", dict) | {"convolutional": True}
    run = Pretraining(stage, "diva_conv", Diva, settings)
    run.train()
    run.write()
