"""One encoder's features of one set, in float32."""

from shiftshot.common.hardware import Hardware
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.scoring import scoring_settings
from shiftshot.studies.transfer import inputs
from shiftshot.studies.transfer.inputs import EncoderSource, SetSource


class EmbedPlan(Plan):
    encoder: EncoderSource
    set: SetSource
    hardware: Hardware


def plan(params: ParamReader, encoder: str, name: str) -> EmbedPlan:
    source = EncoderSource.named(params, encoder)
    return EmbedPlan(
        imports=source.imports(),
        encoder=source,
        set=SetSource.named(params, name),
        hardware=scoring_settings(params)["hardware"],
    )


def main(stage: Stage, chosen: EmbedPlan, encoder_name: str, name: str) -> None:
    chosen.hardware.claim()
    stage.input(inputs.DESCRIBED / "encoders" / f"{encoder_name}.json")
    stage.input(inputs.DESCRIBED / "sets" / f"{name}.json")
    encoder = chosen.encoder.open(chosen.hardware.device)
    found = inputs.encoded(chosen.set, encoder)
    synthetic = chosen.encoder.is_random() or chosen.set.is_generated()
    inputs.write_features(
        inputs.features_file(encoder_name, name),
        found,
        encoder,
        synthetic,
        chosen.set.groups(found.files),
    )
