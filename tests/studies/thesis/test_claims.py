"""Each claim points the way that the thesis does."""

import pytest

from shiftshot.studies.thesis.report.claims import CLAIMS, check_claims
from shiftshot.studies.thesis.report.evidence import Evidence
from shiftshot.studies.thesis.report.published import published_accuracy
from shiftshot.studies.thesis.report.sections import verdict_text

TRAIN, TEST = "train_domains", "test_domains"
# A made-up study in which the thesis is right. Runs that it gives no figure for, as it ranks them:
RANKED = {
    **{"leo_original": 0.7, "leo_constant_code": 0.7, "baseline_leo_short": 0.7},
    **{"diva_mine": 0.8, "diva_mine_control": 0.8, "diva_short": 0.7},
    **{"unfrozen_early": 0.7, "unfrozen_identity": 0.7, "unfrozen_late": 0.6},
    **{"joined_domain": 0.5, "film_domain": 0.8, "aligned_leo": 0.75},
    **{"pseudo_unseen": 0.6, "pseudo_unseen_control": 0.7},
}
OWN = dict.fromkeys(("gr_leo_control", "gr_leo_short_control", "pseudo_unseen_control"), 0.9)
PRETRAINED = ("diva", "classifier", "oracle_diva", "oracle_classifier", "diva_conv", "diva_short")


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
        "sigmoid_bounds": {"xy": [0.1 if name == "diva_mine" else 0.9] * 3},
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
    return {"accuracy": accuracies, "correct": hits}


def latents(correlation):
    return {
        "correlation_by_fold": [correlation] * 3,
        "mean_absolute_correlation": correlation,
        "nats": {"z_x": 5.0},
        "probe_accuracy": {"z_d": {"domain": 1.0}},
    }


def findings(changes=(), runs=None):
    files = {
        "studies/probes": {
            "baseline_leo": (open_ := probes(embedding=1.0, code=0.3, query_embedding=1.0))
            | {"other_seeds": [open_]}
        },
        "studies/reversal": {
            "gr_leo_short_control": [probes(query_embedding=1.0, discriminator=0.9)] * 2,
            "gr_leo_short": [probes(query_embedding=0.4, discriminator=0.1)] * 2,
        },
        "studies/latents_diva": latents(0.05),
        "studies/latents_oracle_diva": latents(0.05),
        "studies/latents_diva_conv": latents(0.2),
        "repeats/latents_diva": [latents(0.05)],
        "repeats/latents_diva_conv": [latents(0.2)],
    } | dict(changes)

    def read(name):
        return files[name] if name in files else run(name.removeprefix("runs/"))

    return check_claims(Evidence(read, runs))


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
    assert findings({f"runs/{name}": run(name) | change})[claim]["verdict"] == "contradicted"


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
