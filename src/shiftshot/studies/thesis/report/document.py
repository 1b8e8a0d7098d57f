"""What the report on the thesis says, in order."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from shiftshot.report.cells import COLUMNS
from shiftshot.report.comparison import MARGIN
from shiftshot.report.document import Block, Heading, Picture, Table, Text
from shiftshot.report.names import display
from shiftshot.studies.thesis.report import gap
from shiftshot.studies.thesis.report.captions import captions
from shiftshot.studies.thesis.report.overview import at_a_glance
from shiftshot.studies.thesis.report.own_runs import own_table
from shiftshot.studies.thesis.report.published import published_cells
from shiftshot.studies.thesis.report.sections import (
    TABLES,
    Read,
    ablations_table,
    baselines_table,
    candidates_table,
    choices_table,
    claims_table,
    grid,
    open_claims_table,
    premises_table,
    thesis_table,
)
from shiftshot.studies.thesis.report.tables import HELD_OUT, ROWS, RUNS
from shiftshot.studies.thesis.report.verdicts import LEAST_SETTINGS

STUDIES = {
    "seeds": "Training noise: Baseline LEO with each seed",
    "leo_ablations": "LEO's parts, at the short budget (5.1.5)",
    "leo_switches": "The original LEO's parts, added one at a time (5.1.5)",
    "mine": "MINE refinement (5.2.5), with bounds in nats from freshly trained critics",
    "colour": "DIVA on colour images (5.2.6)",
    "unfrozen": (
        "Meta-training from a pre-trained Classifier (5.3.3), at the short budget but for the last "
        "two rows"
    ),
    "domain_information": "Giving LEO Oracle DIVA's domain latent (5.4.3)",
    "adversaries": (
        "Domain adversaries (6.2.2, 6.2.4); a control has weight 0, entropy and pair LEO have the "
        "short budget, and the pairs' chance is 0.5"
    ),
    "alignment": "Discriminator prediction alignment (6.2.3), at the short budget",
    "pseudo_unseen": "Pseudo-unseen domains, at the short budget (6.2.4)",
    "weighted_norms": "Weighted normalisation (6.3.2), with entropies in nats",
    "proposals": (
        "What the thesis proposes next, at the short budget, after its two controls. The gain from "
        "adapting is over the same weights with the adaptation turned off, and its interval is "
        "over the seeds"
    ),
}


NOISE = (
    "Intervals are 95%, and one rule adds training noise to them here, in the claims and in "
    "shiftshot compare. A run with several seeds gives their mean, and its noise is their spread. "
    "A repeated frozen row's seeds include its pre-training's. A run with one seed borrows the "
    "noise of a repeated run of the same kind and budget; if there is none, as for robust, its "
    "interval covers only the episodes. Two rows with the same weights have no training noise "
    "between them."
)


def _frozen_share(read: Read) -> float:
    head, pretraining, whole = (
        read(f"runs/{run}")["training_images"]
        for run in ("diva_features_naive", "diva", "baseline_leo")
    )
    return (head + pretraining) / whole


def _vae_images(read: Read) -> str:
    runs = (read(f"runs/vae_{part}_naive") for part in ("features", "latents"))
    return " and ".join(f"{run['training_images']:,}" for run in runs)


def scope(read: Read) -> str:
    baseline = read("runs/baseline_leo")
    return f"Profile {baseline['profile']}, on {baseline['data']['name']}."


def arithmetic(read: Read) -> str:
    """A study that moved between machines may have trained its rows in several precisions."""
    runs = [read(f"runs/{n}") for n in {RUNS.get(r, r) for table in TABLES for r in ROWS[table]}]
    kinds = Counter(f"in {run['precision']} on the {run['device']}" for run in runs)
    if len(kinds) == 1:
        return f"The runs of Tables 1-8 were trained {next(iter(kinds))}."
    counts = ", and ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    return (
        f"The runs of Tables 1-8 were not all trained alike: {counts}. Each run's file in "
        "metrics/runs says which."
    )


def thesis_report(
    read: Read, picture: Callable[[str], Path], own_runs: Sequence[str] = ()
) -> list[Block]:
    baseline = read("runs/baseline_leo")
    data, protocol = baseline["data"], baseline["protocol"]
    warning = (
        "These are synthetic data: the figures show that the pipeline runs, and nothing about the "
        "thesis."
    )
    return [
        Heading("Results" + (" (synthetic data)" if data["synthetic"] else ""), 1),
        *([Text(warning)] if data["synthetic"] else []),
        *at_a_glance(read, picture),
        Heading("How it was measured"),
        Text(
            f"{scope(read)} Split: {data['split']}; digest {data['digest']}. Budget: "
            f"{baseline['training_images']:,} images of meta-training and "
            f"{read('runs/diva')['training_images']:,} of pre-training, with seed "
            f"{baseline['seed']}. {arithmetic(read)} Few-shot cells are "
            f"{protocol['way']}-way, {protocol['shot']}-shot accuracy on test classes, over "
            f"{protocol['episodes']} fixed episodes of {protocol['queries']} queries a class in "
            "each domain. A frozen row's head saw "
            f"{read('runs/diva_features_naive')['training_images']:,} images, so with its "
            f"pre-training it saw {_frozen_share(read):.0%} as many as a meta-trained row. The "
            "VAE's two heads are the exception: their training is doubled while validation still "
            f"rises, which took them to {_vae_images(read)} images."
        ),
        Text(NOISE),
        *_own(read, own_runs),
        Heading("The thesis's tables"),
        Text(
            "Published figures are De Angeli's, on Corrupted-Omniglot, at a budget that the "
            "thesis does not state."
        ),
        *_tables(read),
        Heading("Its claims"),
        *_claims(read),
        Heading("The gap that remains"),
        *_gap(read, picture),
        Heading("Beyond the thesis"),
        *_beyond(read, picture),
        Heading("Other studies"),
        Text(f"The short budget is {read('runs/baseline_leo_short')['training_images']:,} images."),
        baselines_table(read),
        *(Text(sentence) for sentence in gap.leo_against_controls(read)),
        *(
            grid(title, rows)
            for name, title in STUDIES.items()
            if (rows := read(f"studies/{name}"))
        ),
        *_representations(read),
        Heading("Figures"),
        *(Picture(picture(name), caption) for name, caption in captions(read).items()),
    ]


def _own(read: Read, names: Sequence[str]) -> Iterator[Block]:
    if names:
        yield Heading("Your runs")
        yield Text(
            "The experiment stage, and every run that you add to params.yaml. With several "
            "seeds, a cell is their mean, and its interval covers their spread too."
        )
        yield own_table(names, lambda name: read(f"runs/{name}"))


def _tables(read: Read) -> Iterator[Block]:
    published, distances = published_cells(), []
    for name, title in TABLES.items():
        yield thesis_table(read, name)
        ours = read(name)
        gaps = (fmean(ours[r][c] - published[name, r, c] for r in ours) for c in COLUMNS)
        distances.append([title.partition(":")[0], *(f"{gap:+.3f}" for gap in gaps)])
    yield Table(
        "Distance from the thesis: ours minus published, averaged over rows",
        ["", *map(display, COLUMNS)],
        distances,
    )


def _claims(read: Read) -> Iterator[Block]:
    yield Text(next(iter(read("claims").values()))["scope"])
    yield Text(
        "Each claim is about one quantity, most often a paired difference. A claim of an effect "
        f"needs it above zero; a claim of no gain needs it below {MARGIN}, and one of no "
        f"difference within {MARGIN} of zero. The claim is replicated if its whole 95% interval "
        "meets that, and contradicted if none of it does. Otherwise it is not replicated if the "
        "interval includes zero and excludes the published effect, and else inconclusive. It is "
        "untested if its premise fails, as when an intervention did not act. There is no "
        "correction for the number of claims."
    )
    yield Text(
        "A claim replicates in direction if its interval excludes the published effect. That is "
        "blank where the thesis states a finding without a figure. Where it reports only that an "
        "attempt failed, a success here contradicts nothing, and the verdict is works here."
    )
    yield Text(
        "A failure may say more about our choices than about the thesis. A claim is therefore "
        f"called contradicted or not replicated only if it fails under {LEAST_SETTINGS} settings "
        "or more, and for a claim about DIVA those of the original DIVA must be among them. If it "
        "is replicated under one setting and fails under another, it depends on our choices."
    )
    yield claims_table(read)
    if (under_choices := choices_table(read)).rows:
        yield under_choices
    if (undecided := open_claims_table(read)).rows:
        yield undecided
    yield premises_table(read)


def _gap(read: Read, picture: Callable[[str], Path]) -> Iterator[Block]:
    yield Picture(
        picture("budgets"),
        "Baseline LEO at each budget, with 95% intervals. The last point also has a wider and "
        "deeper trunk.",
    )
    yield grid("Baseline LEO by budget, and without turned classes", read("studies/budgets"))
    yield Text(
        "A model that scores well on its training classes, and less on test classes, lacks "
        "variety in its classes. One that scores poorly on both lacks training."
    )
    yield grid("Few-shot accuracy on training classes and on test classes", gap.by_classes(read))
    yield gap.distant_rows(read)
    yield Text("For the cpu profile, docs/choices.md says what was tried for each distant row.")


def _beyond(read: Read, picture: Callable[[str], Path]) -> Iterator[Block]:
    yield candidates_table(read)
    yield Text(
        "robust has a trunk of its own, more training images and several views at test time. The "
        "like-for-like row has none of these. Every count of images includes those that the "
        "cleaner draws. Of the held-out shifts, show-through resembles the "
        "training shift clutter, so their mean is given without it too."
    )
    yield Picture(picture("beyond"), "Accuracy in each domain, with 95% intervals.")
    held_out = {
        run: {entry["domain"]: entry for entry in read(f"held_out/{run}")["per_domain"]}
        for run in HELD_OUT
    }
    yield grid("The held-out shifts, on test classes", held_out, across=False)
    yield ablations_table(read)


def _representations(read: Read) -> Iterator[Block]:
    latents = {
        model: read(f"studies/latents_{model}") for model in ("diva", "diva_conv", "oracle_diva")
    }
    rows = {
        model: {"mean_absolute_correlation": study["mean_absolute_correlation"]}
        | {
            f"{label} from {z}": value
            for z, probes in study["probe_accuracy"].items()
            for label, value in probes.items()
        }
        | {f"{label} by chance": value for label, value in study["probe_chance"].items()}
        for model, study in latents.items()
    }
    yield grid(
        "Disentanglement: correlation between latents, and linear probes' accuracy (5.2.4)", rows
    )
    first = {run: read(f"probes/{run}")[0] for run in ("baseline_leo", "gr_leo", "entropy_leo")}
    probes = {run: found["accuracy"] | {"chance": found["chance"]} for run, found in first.items()}
    yield grid("Linear probes' accuracy at naming a task's domain (6.2.2)", probes)
    reversal = {
        run: {
            label: fmean(seed["accuracy"][key] for seed in seeds)
            for label, key in (
                ("own_discriminator", "discriminator"),
                ("fresh_probe", "query_embedding"),
            )
        }
        | {"chance": seeds[0]["chance"], "seeds": len(seeds)}
        for run in ("gr_leo_short_control", "gr_leo_weak", "gr_leo_short")
        if (seeds := read(f"probes/{run}"))
    }
    yield grid("Naming a task's domain under reversal, and at weight 0: test classes", reversal)
