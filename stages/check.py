"""Check params.yaml, and write every other stage's stamp. All of them wait for this one."""

from dvc.repo import Repo

from shiftshot.pipeline.params import PARAMS, ParamReader
from shiftshot.pipeline.shipped import offer_to_cache
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps.writing import write_stamps
from shiftshot.studies.thesis.embeddings import SCRATCH, Embedding
from shiftshot.studies.thesis.settings import check_params


def main(stage: Stage) -> None:
    stage.input(PARAMS)
    check_params(stage.values)
    with Repo(".") as repo:
        write_stamps(repo, ParamReader(stage.values), stage.source)
        offer_to_cache(repo)
    # So that `experiment` has a file to depend on, whichever embedding is chosen.
    Embedding.scratch().write(SCRATCH)
