"""Whether a wider VAE, or a longer-trained head, closes the gap in the VAE Features row.

It scores validation classes in training domains. Run it after `dvc repro data`.
"""

from collections.abc import Iterator

from tabulate import tabulate

from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import WORK, Stage
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.studies.thesis.entries import PretrainingRun, Run
from shiftshot.studies.thesis.few_shot import Learner, plan_run
from shiftshot.studies.thesis.pretraining import Pretraining, plan_run_of
from shiftshot.training.evaluation import Protocol, evaluate_split

PRETRAINING_SHARE = 0.25  # Of the profile's budget, so that all of this takes under an hour.
WIDENINGS, HEAD_BUDGETS = (1, 2), (1, 4)
EPISODES = 15  # In each domain.


def measure(stage: Stage, widening: int) -> Iterator[str | float]:
    name = f"vae_times_{widening}"
    plan = plan_run_of(ParamReader(), "vae", PretrainingRun(budget=PRETRAINING_SHARE))
    trunk = plan.trunk.model_copy(update={"widths": tuple(widening * w for w in plan.trunk.widths)})
    settings = plan.settings | {"latent": widening * plan.settings["latent"]}
    plan = plan.model_copy(update={"trunk": trunk, "settings": settings})
    vae = Pretraining(stage, plan, plan.seeds[0])
    vae.fit(name, WORK / f"{name}.safetensors")
    Embedding.of(vae.model.class_embedder(), trunk, oracle=False).write(Embedding.path(name))

    yield f"{', '.join(map(str, trunk.widths))}; latent {settings['latent']}"
    for budget in HEAD_BUDGETS:
        run = Run(embedding=name, bn="naive", budget=budget)
        head = Learner(stage, plan_run(ParamReader(), run), plan.seeds[0])
        head.fit(f"{name}_head_{budget}")
        scored = evaluate_split(
            head.model,
            head.benchmark,
            head.store,
            ParamReader().profile("evaluation", Protocol),
            "val",
            EPISODES,
            ("train",),
        )
        yield scored["train_domains"]["accuracy"]
    Embedding.path(name).unlink()


if __name__ == "__main__":
    stage = Stage("vae_width")
    images = ParamReader().profile("head.total_images", int)
    header = ["Widths", *(f"Head of {budget * images:,} images" for budget in HEAD_BUDGETS)]
    print(tabulate([list(measure(stage, w)) for w in WIDENINGS], header, "github", ".3f"))
