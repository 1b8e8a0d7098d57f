"""Which stages an edit reaches, on the real graph: by its stamps, without running anything."""

import ast
import contextlib
import copy
import re
from pathlib import Path

import networkx as nx
import pytest
from dvc.repo import Repo
from dvc.repo.reproduce import plan_repro

from conftest import ROOT
from shiftshot.pipeline.graph import call_of
from shiftshot.pipeline.params import ParamReader, lookup, read_params
from shiftshot.pipeline.stamps import PACKAGE, STAGES, STAMPS, Plan, as_json
from shiftshot.pipeline.stamps.code import Source

pytestmark = pytest.mark.xdist_group("graph")


class Graph:
    def __init__(self):
        self.graph = Repo(".", config={"core": {"no_scm": True}}).index.graph
        self.stages = {stage.addressing: stage for stage in self.graph}
        self.calls = {n: call_of(stage) for n, stage in self.stages.items() if n != "check"}
        self.params, self.source = read_params(), Source.of(PACKAGE, STAGES)
        self.plans = self.plan(self.params)
        self.stamps = self.stamp(self.plans, self.source)
        self.training = {name for name in self.stages if name.rpartition(":")[2].startswith("fit_")}

    def plan(self, params):
        return {name: call.plan(ParamReader(params)) for name, call in self.calls.items()}

    def stamp(self, plans, source):
        return {name: call.stamp(plans[name], source) for name, call in self.calls.items()}

    def rerun(self, stamps):
        """The stages whose stamps differ, and all that follow them."""
        changed = [self.stages[name] for name in stamps if stamps[name] != self.stamps[name]]
        return {s.addressing for c in changed for s in (c, *nx.ancestors(self.graph, c))}

    def after_setting(self, key, value):
        params, (parent, _, last) = copy.deepcopy(self.params), key.rpartition(".")
        (lookup(params, parent) if parent else params)[last] = value
        return self.rerun(self.stamp(self.plan(params), self.source))

    def after_editing(self, prefixes, edit):
        source = Source(self.source.files)
        edited = [name for name in source.texts if f"{name}.".startswith(prefixes)]
        assert edited
        source.texts |= {name: edit(source.texts[name]) for name in edited}
        return self.rerun(self.stamp(self.plans, source))


def change_every_definition(text):
    tree = ast.parse(text)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.body.append(ast.parse("edited = 1").body[0])
    return ast.unparse(tree).encode()


@pytest.fixture(scope="module")
def graph():
    with contextlib.chdir(ROOT):
        yield Graph()


def test_dvc_yaml_is_short_and_lists_no_code():
    for file in (ROOT / "dvc.yaml", ROOT / "stages/bilevel/dvc.yaml"):
        assert len(file.read_text().splitlines()) <= 300 and ".py" not in file.read_text()


def test_every_stage_depends_on_its_own_stamp(graph):
    for name, call in graph.calls.items():
        assert str(STAMPS / call.name) in [dep.def_path for dep in graph.stages[name].deps], name


def test_no_root_stage_waits_for_the_second_pipeline(graph):
    for name, stage in graph.stages.items():
        upstream = [other.addressing for other in nx.descendants(graph.graph, stage)]
        assert "bilevel" in name or not any("bilevel" in other for other in upstream)


def test_comments_and_formatting_rerun_nothing(graph):
    def reformat(text):
        return b"# A comment.\n" + ast.unparse(ast.parse(text)).encode()

    assert not graph.after_editing(("shiftshot.", "stages."), reformat)


def test_editing_what_users_and_the_report_run_retrains_nothing(graph):
    parts = ("report", "studies.thesis.report", "studies.thesis.analysis", "own_images", "commands")
    prefixes = tuple(
        f"shiftshot.{part}."
        for part in (*parts, "cli", "pipeline.runner", "studies.thesis.settings")
    )
    rerun = graph.after_editing(prefixes, change_every_definition)
    assert {"figure11", "report", "table3"} <= rerun and not rerun & graph.training


def test_a_new_export_reruns_nothing(graph):
    source = Source(graph.source.files)
    source.texts["shiftshot"] += b"\n__all__ = [*__all__, 'new']\ndef new(): return 1\n"
    assert not graph.rerun(graph.stamp(graph.plans, source))


def test_editing_how_runs_are_scored_retrains_nothing_but_heads(graph):
    rerun = graph.after_editing(
        ("shiftshot.studies.thesis.repeats.",), lambda t: t.replace(b"metrics/", b"other/")
    )
    assert "train@maml" in rerun and not rerun & graph.training


def test_editing_a_method_retrains_only_it_and_its_heirs(graph):
    rerun = graph.after_editing(("shiftshot.methods.wbn_leo.",), change_every_definition)
    assert rerun & graph.training == {
        "fit_extend@wbn_leo",
        "fit_vary@twbn_leo",
        "fit_vary@twbn_leo_short",
        "fit_vary@wbn_leo_short",
        "fit_propose@interpolating_wbn_leo",
    }


def test_editing_shared_code_retrains_all_that_uses_it(graph):
    rerun = graph.after_editing(("shiftshot.training.loop.",), change_every_definition)
    assert graph.training - {"fit_leo_switches"} <= rerun and "data" not in rerun


def test_a_parent_method_s_setting_retrains_its_children_alone(graph):
    rerun = graph.after_setting("methods.leo.inner_rate", 0.5)
    assert {"fit_train@baseline_leo", "fit_vary@twbn_leo", "fit_experiment"} <= rerun
    assert not {"fit_train@protonet", "fit_extend@dme_fc", "fit_diva@diva"} & rerun


def test_a_new_evaluation_only_rescores(graph):
    rerun = graph.after_setting("profiles.cpu.evaluation.way", 5)
    assert {"experiment", "train@baseline_leo", "table3"} <= rerun and not rerun & graph.training


@pytest.mark.parametrize(("key", "value"), [("bn", "task_specific"), ("seeds", 3)])
def test_the_experiment_s_keys_retrain_only_it(graph, key, value):
    assert graph.after_setting(key, value) & graph.training == {"fit_experiment"}


@pytest.mark.parametrize(
    ("key", "value"),
    [("profiles.thesis.meta.way", 5), ("runs.extend.gr_leo.bn", "task_specific"), ("threads", "1")],
)
def test_a_change_that_resolves_to_the_same_settings_reruns_nothing(graph, key, value):
    assert not graph.after_setting(key, value)


@pytest.mark.parametrize("run", ["baseline_leo", "diva", "classifier", "unfrozen_early"])
def test_an_extra_seed_that_is_the_first_is_replaced_by_an_unused_one(graph, run):
    plans = graph.plan(graph.params | {"seed": 1, "extra_seeds": [1, 2]})
    seeds = [plan.seeds for name, plan in plans.items() if re.fullmatch(rf"fit_\w+@{run}", name)]
    assert sorted(seeds) == [(0, 2), (1,)]


def test_with_no_target_dvc_runs_the_experiment_first(graph):
    at_the_top = [stage for name, stage in graph.stages.items() if ":" not in name]
    order = [stage.addressing for stage in plan_repro(graph.graph, at_the_top)]
    assert order[:6] == [
        "check",
        "data",
        "fit_diva@diva",
        "embed_diva@diva",
        "fit_experiment",
        "experiment",
    ]


def test_only_the_experiment_and_the_tables_are_metrics_or_plots(graph):
    outs = [out for stage in graph.stages.values() for out in stage.outs]
    tables = {*(f"table{number}" for number in range(1, 9)), "baselines", "targets"}
    assert {Path(out.def_path).stem for out in outs if out.is_metric} == {"experiment", *tables}
    drawn = [o.def_path for o in outs if o.is_plot]
    assert sorted(drawn) == ["metrics/runs/experiment.json", "plots/curves/experiment.csv"]


def test_stages_are_a_few_scripts():
    assert len(list((ROOT / STAGES).glob("*.py"))) <= 16


def test_the_published_figures_count_for_the_stages_that_read_them(graph):
    def reads(name):
        roots = graph.calls[name].roots(graph.plans[name])
        return "shiftshot.studies.thesis.report/published.csv" in graph.source.reached(roots)

    assert {name for name in graph.calls if reads(name)} >= {"claims", "budgets", "report"}
    assert not any(map(reads, graph.training))


def test_a_set_among_the_settings_has_one_order():
    class WithSet(Plan):
        settings: dict[str, set[str]]

    assert as_json(WithSet(settings={"a": set("qwertyuiop")}))["settings"]["a"] == [*"eiopqrtuwy"]
