"""Check params.yaml, and write every other stage's stamp. All of them wait for this one."""

from dvc.repo import Repo

from shiftshot.common.files import write_text
from shiftshot.pipeline.params import PARAMS, ParamReader
from shiftshot.pipeline.shipped import offer_to_cache
from shiftshot.pipeline.stage import WORK, Stage
from shiftshot.pipeline.stamps.writing import write_stamps
from shiftshot.studies.thesis.outlook import outlook
from shiftshot.studies.thesis.settings import check_params


def main(stage: Stage) -> None:
    stage.input(PARAMS)
    params = ParamReader()
    profile = check_params(params.values).profile
    with Repo(".") as repo:
        write_stamps(repo, params, stage.source)
        offer_to_cache(repo)
        if notice := outlook(repo, profile):
            print(notice, flush=True)
    # Git does not keep this output, so that this stage runs in every new clone.
    write_text(WORK / "checked", "The params are sound.\n")
