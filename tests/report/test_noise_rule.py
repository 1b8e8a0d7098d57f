"""The rule for training noise, on simulated runs whose true difference is known."""

import numpy as np
import pytest
from scipy import stats

from shiftshot.common.statistics import estimate
from shiftshot.report.comparison import Difference, seeds_needed
from shiftshot.report.head_to_head import compare
from shiftshot.report.noise import Noise
from shiftshot.report.rule import Side, accuracy_difference, with_borrowed_noise
from shiftshot.studies.results import with_repeats

TEST, QUERIES, EPISODES, TRIALS = "test_domains", 300, 30, 1000
SPLITS = ("train", "test")


def scored(accuracies, seed=0, **recipe):
    cell, correct = estimate([accuracies]), list(QUERIES * accuracies)
    return {
        **{"seed": seed, "training_images": 100, "embedding": "scratch", "frozen": False},
        "final_training": {"loss": float(np.sum(accuracies))},
        **{"train_domains": cell, "test_domains": cell},
        "per_domain": [{"domain": s, "split": s, **cell} for s in SPLITS],
        "episodes": {"digest": "", "out_of": QUERIES, "correct": dict.fromkeys(SPLITS, correct)},
    } | recipe


def side(name, seeds):
    return Side.of(name, with_repeats(seeds[0], seeds) if len(seeds) > 1 else seeds[0])


def steady(name, *accuracies, **recipe):
    return side(name, [scored(np.full(3, a), n, **recipe) for n, a in enumerate(accuracies)])


def simulated(rng, name, mean, seeds, noise, hardness, shared=(0, 0, 0), **recipe):
    """An accuracy varies by seed, by episode for all runs, by episode for this one, and by both."""
    taste = rng.normal(0, 0.02, EPISODES)
    levels = mean + rng.normal(0, noise, seeds) + np.array(shared)[:seeds]
    runs = levels[:, None] + hardness + taste + rng.normal(0, 0.01, (seeds, EPISODES))
    return side(name, [scored(run, seed, **recipe) for seed, run in enumerate(runs)])


@pytest.mark.parametrize(
    ("seeds", "noises", "pretraining"),
    [
        ((3, 3), (0.01, 0.01), 0),
        ((3, 3), (0.02, 0.004), 0),
        ((3, 1), (0.01, 0.01), 0),
        ((1, 1), (0.01, 0.01), 0),
        ((3, 3), (0.01, 0.01), 0.03),
    ],
)
def test_95_percent_intervals_cover_95_percent(seeds, noises, pretraining):
    rng, covered = np.random.default_rng(0), []
    recipe = {"embedding": "diva_features", "frozen": True} if pretraining else {}
    for _ in range(TRIALS):
        common = rng.normal(0, 0.05, EPISODES), rng.normal(0, pretraining, 3)
        first, second, lender = (
            simulated(rng, *run, *common, **recipe)
            for run in zip("xyz", (0.7, 0.68, 0.5), (*seeds, 3), (*noises, 0.01), strict=True)
        )
        low, high = accuracy_difference(first, second, TEST, [lender]).interval
        covered.append(low < 0.02 < high)
    # With so few seeds the rule errs a little on the wide side.
    assert 0.935 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    "other", [{"training_images": 800}, {"frozen": True}, {"embedding": "vae"}, {"oracle": True}]
)
def test_noise_is_borrowed_only_from_the_same_kind_and_budget(other):
    first, second = steady("x", 0.7), steady("y", 0.6)
    unlike, alike = steady("unlike", 0.5, 0.6, **other), steady("alike", 0.5, 0.51, 0.52)
    assert compare(first, second, unlike)[TEST]["verdict"] == "unknown"
    assert compare(first, second, unlike, alike)["training_noise_from"] == {"alike": 3}


def test_the_compared_run_s_seeds_come_before_a_reference_s():
    found = compare(steady("x", 0.7), steady("y", 0.6, 0.61), steady("z", 0.5, 0.51, 0.52))
    assert found["training_noise_from"] == {"y": 2}


def test_heads_on_the_same_pretrainings_are_paired_by_seed():
    first, second = [0.5, 0.62, 0.57], [0.49, 0.6, 0.54]
    sides = steady("x", *first, embedding="diva_features"), steady("y", *second, embedding="diva")
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert accuracy_difference(*sides, TEST).interval == pytest.approx(expected)


def test_the_same_weights_have_no_training_noise_between_them():
    repeated = steady("x", 0.5, 0.6, 0.7)
    rescored = scored(np.full(3, 0.51), final_training=repeated.twins[0]["final_training"])
    found = compare(Side.of("y", rescored), repeated)
    assert found["same_weights"] and found[TEST]["interval"] == pytest.approx([0.01, 0.01])


def test_a_cell_of_one_seed_borrows_as_a_comparison_does():
    cell = with_borrowed_noise(steady("x", 0.7).result, [steady("y", 0.5, 0.51, 0.52)])[TEST]
    assert cell == pytest.approx({"accuracy": 0.7, "ci95": 0.01 * stats.t(2).ppf(0.975)})


def test_repeats_of_an_earlier_result_do_not_count():
    earlier, now = [scored(np.full(3, 0.5), seed) for seed in range(3)], scored(np.full(3, 0.9))
    assert with_repeats(now, earlier) == now


def test_the_seeds_that_a_claim_needs_are_the_fewest_that_decide_it():
    found = Difference(0.01, 0.0).with_noise(*((Noise(0.01**2, 2), 3) for _ in range(2)))
    enough = [n for n in range(2, 50) if stats.t(2 * n - 2).ppf(0.975) * (2 / n) ** 0.5 < 1]
    assert seeds_needed("positive", found) == enough[0]
    assert seeds_needed("positive", Difference(0.01, 0.02).with_noise((Noise(1e-4, 2), 3))) is None
