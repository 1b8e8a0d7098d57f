import copy

import pytest

from conftest import ROOT
from shiftshot import InputError
from shiftshot.methods.base import method_names
from shiftshot.pipeline.params import ParamReader, lookup, read_params
from shiftshot.studies.thesis import pretraining
from shiftshot.studies.thesis.entries import scored_runs
from shiftshot.studies.thesis.few_shot import plan_named
from shiftshot.studies.thesis.settings import check_params

PARAMS = read_params(ROOT / "params.yaml")


def changed(changes):
    params = copy.deepcopy(PARAMS)
    for key, value in changes.items():
        parent, _, last = key.rpartition(".")
        (lookup(params, parent) if parent else params)[last] = value
    return params


@pytest.mark.parametrize("profile", ["demo", "cpu", "thesis"])
def test_every_profile_passes(profile):
    assert check_params(changed({"profile": profile})).profile == profile


@pytest.mark.parametrize("changes", [{"seed": 1}, {"runs.train": {}}])
def test_unusual_but_sound_params_pass(changes):
    assert check_params(changed(changes)).profile == "cpu"


def test_every_method_is_selectable_by_itself():
    assert sorted(PARAMS["methods"]) == method_names()
    for method in method_names():
        assert check_params(changed({"method": method})).method == method


def test_every_pre_trained_embedding_goes_with_every_norm():
    embeddings = check_params(PARAMS).runs.embeddings()
    assert {"classifier", "vae_latents", "oracle_classifier", "oracle_diva_features"} < set(
        embeddings
    )
    for embedding in embeddings[1:]:
        for bn in ("naive", "pretraining", "task_specific"):
            assert check_params(changed({"embedding": embedding, "bn": bn})).bn == bn


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bn": "task-specific"}, "bn: should be 'naive', 'task_specific', .*not 'task-specific'"),
        ({"profile": "CPU"}, "profile: 'CPU' is not one of demo, cpu, thesis"),
        ({"method": "lio"}, "method: 'lio' is not one of .* leo, "),
        ({"embedding": "diva"}, "embedding: 'diva' is not one of scratch, .*diva_features"),
        ({"sead": 1}, "sead: unknown key; the keys here are .* seed, "),
        ({"optimiser.lr": 1}, "optimiser.lr: unknown key; the keys here are filter_rate, "),
        ({"methods.leo.steps": 1}, "methods.leo.steps: unknown key; .* inner_steps"),
        ({"runs.train.anil.settings": {"code": 3}}, "runs.train.anil.settings.code: unknown key"),
        ({"optimiser.rate": "0,003"}, "optimiser.rate: should be a valid number.*'0,003'"),
        ({"optimiser.rate": float("nan")}, "optimiser.rate: should be a finite number"),
        ({"threads": 0}, "threads: should be greater than 0, not 0"),
        ({"extra_seeds": [1, 1]}, "extra_seeds: must differ"),
        ({"seeds": 0}, "seeds: should be greater than or equal to 1"),
        ({"runs.train.a;touch x;b": {}}, "runs.train: 'a;touch x;b' cannot name a run; .*A-Z, a-z"),
        ({"runs.reuse": {"leo (short)": {}}}, r"runs.reuse: 'leo \(short\)' cannot name a run"),
        ({"runs.diva": {"leo_lr0.01": {}}}, "runs.diva: 'leo_lr0.01' cannot name a run"),
        ({"bilevel.variants": {"$(x)": {}}}, "bilevel.variants: .* cannot name a run"),
        ({"runs.train.Experiment": {}}, "runs.train: another run is already named 'Experiment'"),
        (
            {"runs.train.mine": {"embedding": "classifier"}},
            "runs.train.mine.embedding: .* goes under runs.reuse",
        ),
        ({"runs.diva.diva.settings": {"beta": 1}}, "runs.diva.diva.settings.beta: unknown key"),
        ({"profiles.cpu.evaluation.way": 1}, "profiles.cpu.evaluation.way: .* 2, not 1"),
        ({"profiles.cpu.meta.way": 1}, "profiles.cpu.meta.way: .* 2, not 1"),
        ({"profiles.cpu.meta.tasks": 10_000_000}, "profiles.cpu.meta.tasks: should be less than"),
        (
            {"profiles.cpu.trunk.widths": [100_000] * 4},
            "profiles.cpu.trunk.widths.0: should be less",
        ),
        ({"threads": 5000}, "threads: should be less than"),
        ({"data.test_domains": ["mist"]}, "data.test_domains: 'mist' is not one of identity, "),
        ({"data.corruptions": {"mist": "test"}}, "data.corruptions: .* no function 'mist'"),
        (
            {"embedding": "scratch", "bn": "pretraining"},
            "bn: pretraining needs .*naive, task_specific",
        ),
        ({"method": "maml", "bn": "pretraining"}, "bn: pretraining needs a frozen"),
        (
            {"method": "film_leo", "embedding": "classifier"},
            "embedding: film_leo needs .*diva_latents",
        ),
        ({"profiles.cpu.meta.queries": 20}, "profiles.cpu.meta: .* has 20 images .* need 21"),
        (
            {"profiles.cpu.evaluation.way": 200},
            "profiles.cpu.evaluation: in the val split, .*172 classes",
        ),
        ({"profiles.cpu.trunk.residual_after": [3]}, "profiles.cpu.trunk: residual_after takes"),
        ({"data.size": 64}, "data: size applies only to your own images"),
        ({"data.source": "folder", "data.size": 200}, "data.size: .* 128, not 200"),
    ],
)
def test_a_fault_gets_one_line_naming_the_key_and_the_choices(changes, message):
    with pytest.raises(InputError, match=f"^{message}") as error:
        check_params(changed(changes))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_params_saved_on_windows_and_typed_loosely_mean_the_same(tmp_path, encoding):
    text = (ROOT / "params.yaml").read_text()
    for old, new in {
        "  rate: 0.003": "  rate: 3e-3",
        "compile: false": "compile: No",
        "threads: 1": 'threads: "1"',
    }.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "params.yaml").write_text(text, encoding, newline="\r\n")
    assert check_params(read_params(tmp_path / "params.yaml")) == check_params(PARAMS)


@pytest.mark.parametrize("text", ["", "a: 1\n\tb: 2", "bn: naive\nbn: tasknorm"])
def test_unreadable_params_are_an_input_error(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(InputError, match=r"params\.yaml"):
        read_params(tmp_path / "params.yaml")


def test_a_run_that_needs_more_tasks_shares_out_the_ways():
    plain, pairs = (plan_named(ParamReader(PARAMS), n).budget for n in ("protonet", "pair_leo"))
    assert (plain.tasks, plain.way, pairs.tasks, pairs.way) == (2, 80, 4, 40)


def test_the_original_diva_has_its_paper_s_settings_and_none_of_ours():
    settings = pretraining.plan_named(ParamReader(PARAMS), "diva_conv_original").settings
    assert {settings[f"latent_{z}"] for z in "dxy"} == {64} and settings["convolutional"]
    assert (settings["alpha_y"], settings["free_nats_x"], settings["side_trunk"]) == (3500, 0, None)


def test_every_stand_in_is_a_run():
    runs = {*scored_runs(ParamReader(PARAMS)), "diva_conv"}
    for choice in check_params(PARAMS).choices.values():
        assert {name.partition(".")[0] for pair in choice.runs.items() for name in pair} <= runs
