"""Score `Inspector` on one set."""

from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.scoring import scoring_settings
from shiftshot.studies.transfer.inputs import DESCRIBED, EncoderSource
from shiftshot.studies.transfer.inspection import InspectionSource, score_inspection
from shiftshot.studies.transfer.settings import read_settings


class InspectionPlan(Plan):
    source: InspectionSource
    encoder: EncoderSource
    draws: int
    hardware: Hardware


def plan(params: ParamReader, name: str) -> InspectionPlan:
    settings = read_settings()
    return InspectionPlan(
        source=InspectionSource.named(params, name),
        encoder=EncoderSource.named(params, next(iter(settings.encoders))),
        draws=settings.budget(params).inspection_draws,
        hardware=scoring_settings(params)["hardware"],
    )


def main(stage: Stage, chosen: InspectionPlan, name: str) -> None:
    chosen.hardware.claim()
    stage.input(DESCRIBED / "inspection" / f"{name}.json")
    found = score_inspection(
        chosen.source, chosen.encoder.located(), chosen.hardware.device, chosen.draws
    )
    synthetic = chosen.encoder.is_random() or chosen.source.is_generated()
    about = {"encoder": chosen.encoder.source, "synthetic": synthetic, "draws": chosen.draws}
    write_json(f"metrics/transfer/inspection/{name}.json", about | found)
