"""Every stage of the real graph, run in this process at a tiny size, with a spy on its images."""

import contextlib
import csv
import json
import re
from collections import defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from dvc.dependency import ParamsDependency
from dvc.repo import Repo

from conftest import ROOT, tiny_study
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pipeline.launch import launch
from shiftshot.training import meta, supervised
from shiftshot.training.features import FeatureStore

pytestmark = pytest.mark.xdist_group("study")


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.graph = Repo(str(folder)).index.graph
        order = reversed(list(nx.topological_sort(self.graph)))
        self.stages = {stage.addressing: stage for stage in order}
        self.trained_on = defaultdict(set)  # stage -> rows read in training and validation

    def read(self, path):
        return json.loads((self.folder / path).read_text())

    def record(self, name):
        stem = "-".join(self.stages[name].cmd.split()[2:]).replace("/", "-")
        return self.read(f".work/records/{stem}.json")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tiny_study(tmp_path_factory.mktemp("study"))
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        study, training = Study(folder), []

        def spy_on_loop(module):
            def train(*arguments, real=module.train):
                training.append(True)
                curve = real(*arguments)
                training.clear()
                return curve

            patch.setattr(module, "train", train)

        def spy_on_store(store):
            def read(self, rows, real=store.__getitem__):
                # A FeatureStore embeds whole blocks, but hands out only the rows asked for.
                if training:
                    study.trained_on[current].update(rows.flatten().tolist())
                outer, training[:] = training[:], []
                images = real(self, rows)
                training[:] = outer
                return images

            patch.setattr(store, "__getitem__", read)

        for module in (meta, supervised):
            spy_on_loop(module)
        for store in (ImageStore, FeatureStore):
            spy_on_store(store)
        for current in study.stages:
            launch(*study.stages[current].cmd.split()[2:])
        yield study


def test_only_oracles_see_test_domains_and_nothing_sees_test_classes(study):
    saw_test_domains = set()
    for name, rows in study.trained_on.items():
        benchmark = Benchmark.open(f"data/{'colour' if name == 'colour_diva' else 'benchmark'}")
        cells = np.repeat(np.arange(benchmark.counts.size), benchmark.counts.ravel())[list(rows)]
        domains, classes = np.unravel_index(cells, benchmark.counts.shape)
        assert not set(classes) & set(benchmark.classes("test")), name
        if set(domains) & set(benchmark.domains("test")):
            saw_test_domains.add(name)
    assert len(study.trained_on) > 55
    assert saw_test_domains == {
        "classifier@oracle_classifier",
        "diva@oracle_diva",
        "train@meta_oracle",
    }


def test_a_result_is_marked_oracle_exactly_if_it_builds_on_one(study):
    oracles = {
        study.stages[n]
        for n in ("classifier@oracle_classifier", "diva@oracle_diva", "train@meta_oracle")
    }
    for name, stage in study.stages.items():
        for out in stage.outs:
            if out.def_path.startswith("metrics/runs/"):
                builds_on_one = bool(oracles & {stage, *nx.descendants(study.graph, stage)})
                assert study.read(out.def_path)["oracle"] == builds_on_one, name


def test_stages_declare_exactly_the_params_and_files_that_they_read(study):
    def covers(declared, used, separator):
        return used == declared or used.startswith(declared + separator)

    for name, stage in study.stages.items():
        record = study.record(name)
        params = [
            key for dep in stage.deps if isinstance(dep, ParamsDependency) for key in dep.params
        ]
        files = [dep.def_path for dep in stage.deps if not isinstance(dep, ParamsDependency)]
        for declared, used, separator in (
            (params, record["params"], "."),
            (files, record["inputs"], "/"),
        ):
            missing = [u for u in used if not any(covers(d, u, separator) for d in declared)]
            unused = [d for d in declared if not any(covers(d, u, separator) for u in used)]
            unused = {d for d in unused if not d.startswith(("src/", "stages/", "data/params.ok"))}
            # What these read depends on the choice that a param makes.
            optional = (
                {"profiles.demo.trunk"} if name.startswith(("experiment", "robust@")) else set()
            )
            assert not missing, name
            assert unused <= optional | ({"images"} if name == "check" else set()), name


def test_stages_write_all_and_only_their_outputs(study):
    declared = {Path(out.def_path) for stage in study.stages.values() for out in stage.outs}
    written = {
        p
        for top in ("data", "models", "metrics", "plots", "docs")
        for p in Path(top).rglob("*")
        if p.is_file()
    }
    assert all(path.exists() for path in declared)
    assert not {path for path in written if not declared & {path, path.parent}}


def test_tables_hold_exactly_the_thesis_s_cells(study):
    with (ROOT / "src/shiftshot/report/published.csv").open() as file:
        published = {(row["table"], row["row"], row["column"]) for row in csv.DictReader(file)}
    tables = {str(number): study.read(f"metrics/table{number}.json") for number in range(1, 9)}
    assert {
        (n, row, column) for n, table in tables.items() for row in table for column in table[row]
    } == published


def test_all_methods_are_scored_on_the_same_episodes(study):
    results = [study.read(path) for path in Path("metrics/runs").glob("*.json")]
    digests = [result["episodes"]["digest"] for result in results if "episodes" in result]
    assert len(digests) > 40 and len(set(digests)) == 1


def test_an_identical_run_gives_identical_results(study):
    experiment, row = (
        study.read(f"metrics/runs/{n}.json") for n in ("experiment", "diva_features_naive")
    )
    assert experiment == row
    assert (
        Path("models/experiment.safetensors").read_bytes()
        == Path("models/diva_features_naive.safetensors").read_bytes()
    )


def test_ablations_never_score_test_classes_or_domains(study):
    results = [study.read(path) for path in Path("metrics/ablations").glob("*.json")]
    assert results
    for result in results:
        assert "test_domains" not in result
        assert {entry["split"] for entry in result["development"]["per_domain"]} == {"development"}


def test_the_report_is_offline_and_marked_synthetic(study):
    page = Path("plots/report.html").read_text()
    assert "<h1" in page and "Results (synthetic data)" in page and "Profile demo" in page
    assert page.count("<img ") == page.count('<img src="data:') == 12 and "//" not in re.sub(
        'base64,[^"]*', "", page
    )
    assert "synthetic" in Path("plots/tables.tex").read_text()
    assert "(synthetic data)" in Path("plots/bilevel/report.html").read_text()


def test_every_claim_has_a_verdict_and_its_scope(study):
    claims = study.read("metrics/claims.json")
    assert len(claims) >= 15
    for claim in claims.values():
        assert claim["interval"][0] <= claim["difference"] <= claim["interval"][1]
        assert claim["verdict"] in ("replicated", "contradicted", "inconclusive")
        assert "demo profile" in claim["scope"]


def test_mdl_and_2l_meta_are_tuned_alike(study):
    summary = study.read("metrics/bilevel/summary.json")
    assert list(summary) == ["best_sdl", "mdl", "mdl_adapted", "2l_meta"]
    assert all(list(row) == ["in_domain", "out_of_domain", "average"] for row in summary.values())
    tried = [
        [
            (entry["rate"], entry["adaptation_rate"])
            for entry in study.read(f"metrics/bilevel/runs/{run}.json")["tuning"]
        ]
        for run in ("mdl_adapted", "2l_meta")
    ]
    assert tried[0] == tried[1] and len(tried[0]) == 6
