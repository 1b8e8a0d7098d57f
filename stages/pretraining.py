"""Pre-train a Classifier, a VAE or a DIVA; score it; and cut out its embeddings (5.2, 5.3.1)."""

from pathlib import Path

from shiftshot.data.batches import LabelledImages
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.receipts import write_receipt
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.cells import Result
from shiftshot.studies.scoring import score_seeds, trained
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.analysis.discriminant import class_values, fit_discriminant
from shiftshot.studies.thesis.embeddings import Embedding, cut_out
from shiftshot.studies.thesis.pretraining import MODELS, HeldOutPlan, PretrainingPlan
from shiftshot.studies.thesis.repeats import original, write_results
from shiftshot.studies.training import Domains, open_data
from shiftshot.training.supervised import evaluate_held_out


def plan_fit(params: ParamReader, name: str) -> PretrainingPlan:
    return pretraining.plan_named(params, name)


def fit(stage: Stage, plan: PretrainingPlan, name: str) -> None:
    pretraining.fit_run(stage, plan, name)


class ReadoutPlan(HeldOutPlan):
    domains: Domains  # Those that it was trained on.


def plan_score(params: ParamReader, name: str) -> ReadoutPlan:
    fitted = plan_fit(params, name)
    return ReadoutPlan(**pretraining.held_out_settings(params, fitted), domains=fitted.domains)


def score(stage: Stage, plan: ReadoutPlan, name: str) -> None:
    benchmark, store = open_data(stage, plan.hardware, plan.data)

    def held_out(file: Path) -> Result:
        if plan.model == "vae":  # It has no classifier, so its result says only how it was trained.
            return {}
        model = MODELS.find(plan.model).load(file).to(store.device)
        own = evaluate_held_out(model, benchmark, store)
        if plan.domains == "first":
            return own
        domains = benchmark.domains("train", *(["test"] if plan.domains == "all" else []))
        images = LabelledImages(benchmark, store, domains, held_out=False)
        batches = (images[part] for part in images.in_order())
        values = ((class_values(model, batch.images), batch.classes) for batch in batches)
        read = fit_discriminant(values, model.spec.classes)
        other = evaluate_held_out(model, benchmark, store, lambda x: read(class_values(model, x)))
        return own | {"discriminant": other}

    write_results(stage, name, score_seeds(stage, plan, name, held_out))


class EmbedPlan(Plan):
    model: str


def plan_embed(params: ParamReader, name: str) -> EmbedPlan:
    return EmbedPlan(**plan_fit(params, name).model_dump(include={"imports", "model"}))


def embed(stage: Stage, plan: EmbedPlan, name: str) -> None:
    """Of a run's first seed, or of each of its repeats. A shipped DIVA is thus one file."""
    kind, run = MODELS.find(plan.model), original(name)
    for place, (record, file) in enumerate(trained(stage, name)):
        embeddings = cut_out(kind.load(file), run, record["oracle"])
        if (early := pretraining.early_file(file, name)).exists():
            embeddings |= cut_out(kind.load(stage.input(early)), f"{run}_early", record["oracle"])
        for key, embedding in embeddings.items():
            if name != run:
                embedding.write(path := Embedding.path(key, place))
                write_receipt(f"embeddings/{name}", path.parent)
            elif place == 0:
                embedding.write(path := Embedding.path(key))
                write_receipt(f"embeddings/{key}", path)
