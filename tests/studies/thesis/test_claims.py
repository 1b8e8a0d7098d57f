"""Each claim points the way that the thesis does."""

import pytest

from shiftshot.common.errors import InputError
from shiftshot.studies.thesis.entries import Choice
from shiftshot.studies.thesis.report.claims import CLAIMS
from shiftshot.studies.thesis.report.evidence import Evidence
from shiftshot.studies.thesis.report.published import published_accuracy
from shiftshot.studies.thesis.report.sections import verdict_text
from shiftshot.studies.thesis.report.verdicts import across_choices, check_claims

TRAIN, TEST = "train_domains", "test_domains"
# A made-up study in which the thesis is right. Runs that it gives no figure for, as it ranks them:
RANKED = {
    **{"leo_original": 0.7, "leo_constant_code": 0.7, "baseline_leo_short": 0.7},
    **{"diva_mine": 0.8, "diva_mine_control": 0.8, "diva_short": 0.7},
    **{"unfrozen_early": 0.7, "unfrozen_identity": 0.7, "unfrozen_late": 0.6},
    **{"joined_domain": 0.5, "film_domain": 0.8, "aligned_leo": 0.75},
    **{"gr_leo_weak": 0.75, "unfrozen_full": 0.6},
    **{"pseudo_unseen": 0.6, "pseudo_unseen_control": 0.7},
}
OWN = dict.fromkeys(("gr_leo_control", "gr_leo_short_control", "pseudo_unseen_control"), 0.9)
PRETRAINED = (
    "diva",
    "classifier",
    "oracle_diva",
    "oracle_classifier",
    "diva_conv",
    "diva_short",
    "colour_diva",
    "oracle_classifier_short",
)


def run(name):
    accuracy = {c: published_accuracy(name, c) or RANKED.get(name, 0.7) for c in (TRAIN, TEST)}
    if name == "pseudo_unseen":
        accuracy[TRAIN] = 0.8
    counts = {column: [round(100 * value)] * 30 for column, value in accuracy.items()}
    result = {column: {"accuracy": value} for column, value in accuracy.items()} | {
        "profile": "made-up",
        "data": {"name": "nothing"},
        "trained_on": "a b",
        "protocol": {"way": 20},
        "per_domain": [
            {"domain": c, "split": c.removesuffix("_domains"), "moved": 0.1, "domain_entropy": 0.0}
            | {"accuracy": accuracy[c], "ci95": 0.0}
            for c in accuracy
        ],
        "sigmoid_bounds": {"xy": [0.1 if name.endswith("_mine") else 0.9] * 3},
        "decibels_by_fold": [21.0 if name.endswith("_mine") else 20.0] * 3,
        "unbounded_bounds": {"xy": [0.0] * 3},
        "final_training": {"discriminator_accuracy": OWN.get(name, 0.5), "loss": name},
        "classified_domains": 0,
        "weighted_share_by_layer": [0.9, 0.7, 0.3, 0.1],
        "seeds": [{}, {}],
    }
    if name in PRETRAINED or "mine" in name:
        return result | {
            "classes": {c: {"correct": counts[c], "out_of": [100] * 30} for c in counts}
        }
    return result | {"episodes": {"digest": "same", "out_of": 100, "correct": counts}}


def probes(**accuracies):
    hits = {k: [1] * round(100 * a) + [0] * round(100 - 100 * a) for k, a in accuracies.items()}
    return {"accuracy": accuracies, "correct": hits, "chance": 0.1}


def latents(correlation):
    return {
        "correlation_by_fold": [correlation] * 3,
        "mean_absolute_correlation": correlation,
        "nats": {"z_x": 5.0},
        "probe_accuracy": {"z_d": {"domain": 1.0}},
    }


def findings(changes=(), runs=None, choices=()):
    files = {
        "probes/baseline_leo": [open_ := probes(embedding=1.0, code=0.3, query_embedding=1.0)],
        "probes/repeats/baseline_leo": [open_],
        "probes/gr_leo_short_control": [probes(query_embedding=1.0, discriminator=0.9)] * 2,
        "probes/gr_leo_short": [probes(query_embedding=0.4, discriminator=0.1)] * 2,
        "probes/colour_diva": [probes(z_d_and_z_x=0.4)] * 2,
        "probes/dme_fc_short": [probes(**{"class": 0.5})] * 2,
        "studies/latents_diva": latents(0.05),
        "studies/latents_oracle_diva": latents(0.05),
        "studies/latents_diva_conv": latents(0.2),
        "repeats/latents_diva": [latents(0.05)],
        "repeats/latents_diva_conv": [latents(0.2)],
    } | dict(changes)

    def read(name):
        if name not in files and not name.startswith("runs/"):
            raise InputError(f"{name} does not exist")
        return files[name] if name in files else run(name.removeprefix("runs/"))

    return check_claims(Evidence(read, runs), dict(choices))


def test_on_the_thesis_s_own_results_every_claim_replicates():
    found = findings()
    assert {name for name in CLAIMS if found[name]["verdict"] != "replicated"} == set()
    for name, claim in found.items():
        assert claim["published"] in (None, pytest.approx(claim["difference"], abs=1e-9)), name
    assert found["wbn_hurts"]["published"] == 0.14


@pytest.mark.parametrize(
    ("claim", "name", "change"),
    [
        ("wbn_hurts", "wbn_leo", run("meta_oracle")),
        ("dme_does_not_help", "dme_fc", run("meta_oracle")),
        ("twbn_weights_early_layers", "twbn_leo_short", {"weighted_share_by_layer": [0.2, 0.8]}),
        (
            "pseudo_unseen_domains_gain",
            "pseudo_unseen",
            {"episodes": run("joined_domain")["episodes"]},
        ),
    ],
)
def test_the_opposite_result_contradicts_a_claim(claim, name, change):
    assert findings({f"runs/{name}": run(name) | change})[claim]["our_verdict"] == "contradicted"


def failing_wbn(*stand_ins):
    """The claim that WBN hurts, where ours does not, under a choice for each of `stand_ins`."""
    choices = {
        name: Choice(text=name, runs={"baseline_leo": "baseline_leo", "wbn_leo": name})
        for name in stand_ins
    }
    files = {f"runs/{name}": run("meta_oracle") for name in ("wbn_leo", "good", "as_good")}
    files["runs/poor"] = run("wbn_leo")
    return findings(files, choices=choices)


def test_a_claim_fails_only_under_three_settings():
    assert failing_wbn()["wbn_hurts"]["verdict"] == "inconclusive"
    assert failing_wbn("good")["wbn_hurts"]["verdict"] == "inconclusive"
    assert failing_wbn("good", "as_good")["wbn_hurts"]["verdict"] == "contradicted"


def test_a_claim_that_flips_depends_on_our_choices_and_says_on_which():
    found = failing_wbn("good", "as_good", "poor")
    assert verdict_text(found["wbn_hurts"]) == "depends on our choices"
    assert found["wbn_hurts"]["choices"]["poor"]["verdict"] == "replicated"
    assert not found["twbn_hurts_less"]["choices"]  # None has a stand-in for its twbn_leo.


@pytest.mark.parametrize(
    ("ours", "original", "other", "expected"),
    [
        ("contradicted", "contradicted", "contradicted", "contradicted"),
        ("contradicted", "not_replicated", "contradicted", "not_replicated"),
        ("not_replicated", "contradicted", "contradicted", "not_replicated"),
        ("contradicted", "inconclusive", "contradicted", "inconclusive"),
        ("contradicted", "untested", "contradicted", "inconclusive"),
        ("replicated", "contradicted", "replicated", "depends_on_choices"),
        ("replicated", "inconclusive", "untested", "replicated"),
        ("inconclusive", "replicated", "replicated", "inconclusive"),
    ],
)
def test_a_claim_about_diva_must_fail_under_the_original_s_settings(
    ours, original, other, expected
):
    others = {name: {"verdict": other, "original_diva": False} for name in "ab"}
    others["original"] = {"verdict": original, "original_diva": True}
    assert across_choices(ours, others, about_diva=True) == expected


def test_a_choice_may_take_its_scores_from_a_part_of_a_result():
    worse = {key: run("classifier")[key] for key in (TRAIN, TEST, "classes", "per_domain")}
    better = {key: run("diva")[key] for key in worse}
    files = {
        "runs/diva": run("diva") | {"other": worse},
        "runs/classifier": run("classifier") | {"other": better},
    }
    choice = Choice(text="", runs={"diva": "diva.other", "classifier": "classifier.other"})
    found = findings(files, choices={"other": choice})["diva_beats_classifier"]
    assert found["choices"]["other"]["difference"] == pytest.approx(-found["difference"])
    assert found["verdict"] == "depends_on_choices"


@pytest.mark.parametrize(
    ("claim", "name", "change"),
    [
        ("unbounded_critics_collapse", "diva_mine_control", {"unbounded_bounds": {"xy": [2, 2]}}),
        (
            "pair_discriminator_stays_at_chance",
            "pair_leo_control",
            {"final_training": {"discriminator_accuracy": 0.9}},
        ),
    ],
)
def test_what_the_thesis_only_failed_to_do_may_work_here(claim, name, change):
    assert findings({f"runs/{name}": run(name) | change})[claim]["verdict"] == "works_here"


@pytest.mark.parametrize(
    ("claim", "name"),
    [
        ("reversal_does_not_help", "gr_leo"),
        ("reversal_hides_domain", "gr_leo_short"),
        ("pseudo_unseen_hurts", "pseudo_unseen"),
        ("pseudo_unseen_domains_gain", "pseudo_unseen"),
    ],
)
def test_a_claim_is_untested_unless_its_reversal_acted(claim, name):
    idle = run(name) | {"final_training": {"discriminator_accuracy": 0.88}}
    found = findings({f"runs/{name}": idle})[claim]
    assert found["verdict"] == "untested"
    assert found["premise"]["found"] == pytest.approx(0.02)


def test_an_effect_of_another_size_replicates_in_direction():
    assert not findings()["wbn_hurts"]["in_direction"]
    found = findings({"runs/wbn_leo": run("joined_domain")})["wbn_hurts"]
    assert verdict_text(found) == "replicated in direction"


def test_a_claim_is_not_decided_without_a_measure_of_training_noise():
    alone = {k: v for k, v in run("wbn_leo").items() if k != "seeds"} | {"training_images": 1}
    assert findings({"runs/wbn_leo": alone})["wbn_hurts"]["verdict"] == "inconclusive"


def test_a_claim_whose_run_was_removed_is_untested():
    found = findings(runs={"baseline_leo", "wbn_leo", "diva", "diva_conv"})
    assert found["wbn_hurts"]["verdict"] == "replicated"
    assert found["twbn_hurts_less"]["verdict"] == "untested"
