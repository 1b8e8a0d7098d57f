"""What gradient reversal does at each weight, on validation classes in training domains.

Each weight trains GR LEO at the short budget. Run it after `dvc repro data`.
"""

import argparse

from tabulate import tabulate

from shiftshot.methods.gr_leo import GrLeo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.thesis.analysis.adversary import read_domains
from shiftshot.studies.thesis.entries import Run
from shiftshot.studies.thesis.few_shot import Learner, plan_run
from shiftshot.training.evaluation import Protocol, evaluate_split

EPISODES = 15  # In each domain.


def measure(stage: Stage, weight: float) -> list[float]:
    run = Run(method="gr_leo", budget="short", settings={"adversary_weight": weight})
    trained = Learner(stage, plan := plan_run(ParamReader(), run), plan.seeds[0])
    trained.fit(f"weight_{weight}")
    model, benchmark, shape = (
        trained.model,
        trained.benchmark,
        ParamReader().profile("evaluation", Protocol),
    )
    assert isinstance(model, GrLeo)
    scored = evaluate_split(model, benchmark, trained.store, shape, "val", EPISODES, ("train",))
    named = read_domains(model, benchmark, "val", shape, EPISODES)[0]["accuracy"]
    accuracy = scored["train_domains"]["accuracy"]
    return [weight, accuracy, named["discriminator"], named["query_embedding"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=float, nargs="*", default=[0, 0.01, 0.1, 1, 10])
    stage = Stage("reversal_weight")
    rows = [measure(stage, weight) for weight in parser.parse_args().weights]
    header = ["Weight", "Few-shot accuracy", "Its own discriminator", "A fresh probe"]
    print(tabulate(rows, header, "github", ["g", ".3f", ".3f", ".3f"]))
