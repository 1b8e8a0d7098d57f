from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from shiftshot import InputError
from shiftshot.report.comparison import Difference, accuracy_gap, paired, verdict
from shiftshot.report.document import Heading, Table, to_html, to_latex, to_markdown
from shiftshot.report.noise import Noise
from shiftshot.studies.thesis.analysis.latents import correlation
from shiftshot.studies.thesis.analysis.probes import probe
from shiftshot.studies.thesis.report.document import arithmetic


@pytest.mark.parametrize(
    ("value", "half_width", "verdicts"),
    [
        (0.05, 0.01, "replicated contradicted contradicted"),
        (0.01, 0.005, "replicated replicated replicated"),
        (0.0, 0.01, "inconclusive replicated replicated"),
        (0.0, 0.03, "inconclusive inconclusive inconclusive"),
        (-0.05, 0.01, "contradicted replicated contradicted"),
    ],
)
def test_the_verdict_rule(value, half_width, verdicts):
    difference = Difference(value, half_width)
    assert [
        verdict(e, difference) for e in ("positive", "no_gain", "no_difference")
    ] == verdicts.split()


@pytest.mark.parametrize(
    ("published", "expected"),
    [(0.06, "not_replicated"), (0.01, "inconclusive"), (None, "inconclusive")],
)
def test_an_interval_that_holds_zero_but_not_the_published_effect(published, expected):
    assert verdict("positive", Difference(0.0, 0.02), published) == expected
    assert verdict("positive", Difference(0.03, 0.02), published) == "replicated"


def test_a_paired_interval_is_scipy_s():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    assert paired(first, second).interval == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval()
    )


def test_seeds_widen_an_interval_until_it_covers_training_noise():
    rng = np.random.default_rng(0)
    gaps = (
        Difference(a - b, 0).with_noise(*[(Noise.of(seeds), 1)] * 2)
        for a, b, *seeds in rng.normal(0.8, 0.01, (2000, 5)).tolist()
    )
    assert np.mean([abs(gap.value) < gap.half_width for gap in gaps]) == pytest.approx(
        0.95, abs=0.015
    )


def result(correct, digest="same"):
    domains = [{"domain": "a", "split": "test"}, {"domain": "b", "split": "train"}]
    return {"per_domain": domains, "episodes": {"digest": digest, "out_of": 10, "correct": correct}}


def test_pairing_removes_the_episodes_own_difficulty_and_needs_the_same_episodes():
    first, second = (
        result({"a": [2, 9, 5], "b": [0, 0, 0]}),
        result({"a": [1, 8, 4], "b": [9, 1, 5]}),
    )
    assert accuracy_gap(first, second, "test_domains").interval == pytest.approx((0.1, 0.1))
    with pytest.raises(InputError, match="different episodes"):
        accuracy_gap(first, result({}, "other"), "test_domains")


def test_labels_stay_text_in_every_format():
    blocks = [Heading("R", 1), Table("T", ["a_b"], [["<script>|*x* \\input{y} 5% $&"]])]
    assert "<script>" not in to_html(blocks) and "&lt;script&gt;" in to_html(blocks)
    assert r"| \<script\>\|\*x\* \\input{y} 5% \$\& |" in to_markdown(blocks, Path())
    latex = to_latex(blocks, "")
    assert r"a\_b" in latex and r"\textbackslash{}input\{y\} 5\% \$\&" in latex


@pytest.mark.parametrize(
    ("halved", "expected"),
    [
        ((), "were trained in float32 on the cpu."),
        (("baseline_leo", "gr_leo"), "alike: 2 in bfloat16 on the cpu, and 26 in float32 on"),
    ],
)
def test_the_report_names_every_precision_that_its_rows_were_trained_in(halved, expected):
    def read(name):
        return {"precision": "bfloat16" if name[5:] in halved else "float32", "device": "cpu"}

    assert expected in arithmetic(read)


def test_correlation_is_numpy_s_and_survives_a_constant_column():
    values = np.random.default_rng(0).normal(size=(50, 4))
    np.testing.assert_allclose(correlation(values, values), np.corrcoef(values.T))
    assert not correlation(values, np.ones((50, 1))).any()


def test_a_probe_is_scored_on_rows_that_it_was_not_fitted_on():
    rng = np.random.default_rng(0)
    labels, noise, train = (
        rng.integers(2, size=400),
        rng.normal(size=(400, 300)),
        np.arange(400) < 100,
    )
    assert (
        probe(noise, labels, train).mean()
        < 0.6
        < 0.9
        < probe(noise + labels[:, None], labels, train).mean()
    )
