"""`shiftshot compare` and `show`, and the statistics of repeated runs."""

import contextlib
import re

import numpy as np
import pytest
from scipy import stats

from conftest import ROOT, editing_params, tiny_study
from locks import skip_if_stale
from shiftshot import InputError
from shiftshot.commands.compare import compare_named
from shiftshot.commands.show import show_tables
from shiftshot.common.files import read_json, write_json
from shiftshot.common.statistics import estimate
from shiftshot.report.document import Table, to_text
from shiftshot.report.head_to_head import compare, describe
from shiftshot.report.noise import Noise, half_width
from shiftshot.report.rule import Side
from shiftshot.report.seeds import combine

HARDNESS = np.array([-100, 0, 100])  # Of three episodes, alike for every run.


def result(accuracy, seed=0, splits=("train", "test")):
    correct = dict.fromkeys("ab", round(1000 * accuracy) + HARDNESS)
    cell = estimate([correct["a"] / 1000])
    return {
        "seed": seed,
        "train_domains": cell,
        "test_domains": cell,
        "per_domain": [
            {"domain": d, "split": s, **cell} for d, s in zip("ab", splits, strict=True)
        ],
        "episodes": {
            "digest": "same",
            "out_of": 1000,
            "correct": {domain: counts.tolist() for domain, counts in correct.items()},
        },
    }


def repeated(*accuracies):
    return combine([result(accuracy, seed) for seed, accuracy in enumerate(accuracies)])


def test_a_repeated_run_has_the_mean_and_an_interval_over_its_seeds():
    seeds = [0.5, 0.52, 0.57]
    cell, episodes = repeated(*seeds)["test_domains"], result(0.5)["test_domains"]["ci95"]
    low, high = stats.ttest_1samp(seeds, 0).confidence_interval()
    assert cell == pytest.approx({"accuracy": 0.53, "ci95": np.hypot((high - low) / 2, episodes)})


def test_two_repeated_runs_get_welch_s_interval():
    first, second = [0.5, 0.52, 0.57], [0.4, 0.41, 0.43, 0.4]
    found = compare(Side.of("x", repeated(*first)), Side.of("y", repeated(*second)))
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert found["test_domains"]["interval"] == pytest.approx(list(expected))
    assert found["per_domain"]["a"]["interval"] == pytest.approx(list(expected))


def test_pooled_noise_gives_student_s_interval():
    first, second = [0.5, 0.52, 0.57], [0.4, 0.41, 0.43, 0.4]
    low, high = stats.ttest_ind(first, second).confidence_interval()
    pooled = Noise.of(first, second)
    assert half_width((pooled, 3), (pooled, 4)) == pytest.approx((high - low) / 2)


@pytest.mark.parametrize(
    ("accuracy", "seeds", "words"),
    [
        (0.7, [0.5, 0.51, 0.49], "x is better than y on test domains, by 0.200. That is beyond"),
        (0.3, [0.5, 0.51, 0.49], "x is worse than y on test domains, by 0.200. That is beyond"),
        (0.52, [0.5, 0.51, 0.49], "the difference of 0.020 is within training noise"),
        (0.52, [0.5], "may or may not be training noise"),
    ],
)
def test_the_words_follow_the_noise(accuracy, seeds, words):
    found = compare(Side.of("x", result(accuracy)), Side.of("y", repeated(*seeds)))
    assert words in " ".join(to_text(describe(found)).split())


def test_runs_that_hold_out_other_domains_are_not_compared():
    with pytest.raises(InputError, match="hold out different ones"):
        compare(Side.of("x", result(0.5)), Side.of("y", result(0.5, splits=("test", "train"))))


def test_compare_gives_the_interval_of_each_committed_claim():
    skip_if_stale("dvc.lock", "claims", ".stamps/tables.claims")
    claims = [c for c in read_json(ROOT / "metrics/claims.json").values() if c.get("compares")]
    with contextlib.chdir(ROOT / "docs"):
        for claim in claims:
            first, second, column = claim["compares"]
            found = compare_named(first, second)[column]["interval"]
            assert found == pytest.approx(claim["interval"], abs=1e-4), claim["claim"]
        with pytest.raises(InputError, match="'lio' is not a run"):
            compare_named("lio", "baseline_leo")
    assert claims


def test_each_of_your_runs_shows_its_own_profile_and_data(tmp_path, monkeypatch):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study"))
    with editing_params(study) as params:
        params["runs"]["train"]["mine"] = {}
    real = read_json(ROOT / "metrics/runs/experiment.json")
    demo = {"profile": "demo", "data": real["data"] | {"name": "glyphs", "synthetic": True}}
    write_json("metrics/runs/experiment.json", real)
    write_json("metrics/runs/mine.json", real | demo)
    text = show_tables(["own"])
    assert re.search("experiment .*cpu, Omniglot", text) and re.search("mine .*demo, glyphs", text)
    assert "Omniglot" not in show_tables(["mine"]) and "synthetic" in show_tables(["mine"])


def test_every_table_fits_a_terminal():
    with contextlib.chdir(ROOT):
        text = show_tables() + "\n" + show_tables(["transfer"])
        assert show_tables(["6"]).splitlines()[0] == "Table 6: the Disentangling Meta-Encoder"
        with pytest.raises(InputError, match="'table9' is not one of table1, "):
            show_tables(["9"])
    assert max(map(len, text.splitlines())) <= 100
    assert all(title in text for title in ("Table 1", "Table 8", "Ablations", "Your runs", "±"))


def test_a_wide_table_is_wrapped_between_words():
    words = [f"a_name_of_{length * 'x'}" for length in range(12)]
    text = to_text([Table("", ["", *words], [["", *(f"{word} and more" for word in words)]])])
    assert all(text.split().count(word) == 2 for word in words)
