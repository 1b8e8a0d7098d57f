"""Write the empty embedding, so that `experiment` has a file to depend on whatever is chosen."""

from shiftshot.pipeline.embeddings import SCRATCH, Embedding
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    Embedding.scratch().write(SCRATCH)
