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
from dvc.repo import Repo

import shiftshot
from conftest import ROOT, editing_params, tiny_study
from shiftshot.commands.compare import compare_named
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pipeline.graph import call_of
from shiftshot.pipeline.launch import launch
from shiftshot.pipeline.receipts import NOT_MADE_YET
from shiftshot.report.seeds import repeats
from shiftshot.training import meta, supervised
from shiftshot.training.features import FeatureStore

pytestmark = pytest.mark.xdist_group("study")
ORACLES = {
    *("fit_classifier@oracle_classifier", "fit_diva@oracle_diva", "fit_train@meta_oracle"),
    *("fit_repeat@oracle_classifier", "fit_repeat@meta_oracle", "fit_repeat@oracle_diva"),
    *("fit_classifier@oracle_classifier_short", "fit_diva@oracle_diva_short"),
    "fit_diva@oracle_diva_original",
}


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
        return self.read(f".work/records/{call_of(self.stages[name]).name}.json")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tiny_study(tmp_path_factory.mktemp("study"), whole=True)
    with editing_params(folder) as params:
        params["runs"]["train"]["my_run"] = {"method": "protonet", "seeds": 2}
        params["methods"]["robust"]["view_angles"] = [0.25]  # Each costs a pass over the queries.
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
            call = call_of(study.stages[current])
            launch(call.target, *call.arguments)
        yield study


def test_only_oracles_see_test_domains_and_nothing_sees_test_classes(study):
    saw_test_domains = set()
    for name, rows in study.trained_on.items():
        benchmark = Benchmark.open(
            f"data/{'colour' if name == 'fit_other@colour_diva' else 'benchmark'}"
        )
        cells = np.repeat(np.arange(benchmark.counts.size), benchmark.counts.ravel())[list(rows)]
        domains, classes = np.unravel_index(cells, benchmark.counts.shape)
        assert not set(classes) & set(benchmark.classes("test")), name
        if set(domains) & set(benchmark.domains("test")):
            saw_test_domains.add(name)
    assert len(study.trained_on) > 55
    assert saw_test_domains == ORACLES


def test_a_result_is_marked_oracle_exactly_if_it_builds_on_one(study):
    oracles = {study.stages[name] for name in ORACLES}
    for name, stage in study.stages.items():
        for out in stage.outs:
            if out.def_path.startswith("metrics/runs/"):
                builds_on_one = bool(oracles & {stage, *nx.descendants(study.graph, stage)})
                assert study.read(out.def_path)["oracle"] == builds_on_one, name


def test_stages_declare_the_files_that_they_read_and_no_others(study):
    def overlap(first, second):
        return Path(first).is_relative_to(second) or Path(second).is_relative_to(first)

    def stands_for(dep):
        if not dep.startswith(".receipts/"):
            return [dep]
        makers = (s for s in study.stages.values() if dep in [out.def_path for out in s.outs])
        return [out.def_path for maker in makers for out in maker.outs]

    for name, stage in study.stages.items():
        if name != "check":
            read = [path for path in study.record(name)["inputs"] if not path.startswith(".stamps")]
            paths = (dep.def_path for dep in stage.deps)
            declared = [stands_for(p) for p in paths if not p.startswith((".stamps", "src/"))]
            assert not [r for r in read if not any(overlap(r, p) for d in declared for p in d)], (
                name
            )
            assert not [d for d in declared if not any(overlap(r, p) for r in read for p in d)], (
                name
            )


def test_a_receipt_changes_with_what_it_stands_for(study):
    receipts = [out.def_path for s in study.stages.values() for out in s.outs]
    texts = {p: Path(p).read_text() for p in receipts if p.startswith(".receipts/")}
    twins = {
        ".receipts/runs/experiment.csv",  # It is also a row of Table 3.
        # At this size, these checkpoints precede any step.
        ".receipts/embeddings/classifier_early.csv",
        ".receipts/embeddings/classifier_short_early.csv",
        ".receipts/embeddings/oracle_classifier_short_early.csv",
    }
    assert len(texts) > 100 and NOT_MADE_YET not in texts.values()
    assert len(set(texts.values())) == len(texts.keys() - twins)


def test_stages_write_all_and_only_their_outputs(study):
    declared = {Path(out.def_path) for stage in study.stages.values() for out in stage.outs}
    written = {
        p
        for top in ("data", "models", "metrics", "plots", "docs")
        for p in Path(top).rglob("*")
        if p.is_file()
    }
    assert all(path.exists() for path in declared)
    assert not {path for path in written if not declared & {path, *path.parents}}


def test_tables_hold_exactly_the_thesis_s_cells(study):
    with (ROOT / "src/shiftshot/studies/thesis/report/published.csv").open() as file:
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
    assert page.count("<img ") == page.count('<img src="data:') == 15 and "//" not in re.sub(
        'base64,[^"]*', "", page
    )
    assert "synthetic" in Path("plots/tables.tex").read_text()
    assert "(synthetic data)" in Path("plots/bilevel/report.html").read_text()


def test_every_claim_has_a_verdict_and_its_scope(study):
    claims = study.read("metrics/claims.json")
    assert len(claims) == 38
    for claim in claims.values():
        assert claim["includes_training_noise"] and "demo profile" in claim["scope"]
        assert (claim["verdict"] == "untested") != claim["premise"]["holds"]
    table = study.read("metrics/table8.json")
    cost = table["baseline_leo"]["test_domains"] - table["wbn_leo"]["test_domains"]
    assert claims["wbn_hurts"]["difference"] == pytest.approx(cost, abs=2e-4)


def test_compare_gives_each_paired_claim_s_interval(study):
    paired = [claim for claim in study.read("metrics/claims.json").values() if claim["compares"]]
    assert len(paired) > 20
    for claim in paired:
        first, second, column = claim["compares"]
        found = compare_named(first, second)[column]
        assert found["interval"] == pytest.approx(claim["interval"], abs=1e-4), claim["claim"]


def test_a_repeated_head_starts_from_the_pretraining_of_its_own_seed(study):
    inputs = study.record("fit_repeat_head@unfrozen_early")["inputs"]
    assert sorted(inputs)[1:] == [
        f"models/embeddings/repeats/classifier/classifier_early_{n}.safetensors" for n in "01"
    ]
    seeds = study.read("metrics/repeats/diva_features_naive.json")
    assert [seed["seed"] for seed in seeds] == [0, 1, 2]
    mean = np.mean([seed["test_domains"]["accuracy"] for seed in seeds])
    cell = study.read("metrics/table3.json")["diva_features_naive"]["test_domains"]
    assert cell == pytest.approx(mean, abs=1e-4)


def test_a_cell_has_one_interval_in_every_table(study):
    third, fifth = (study.read(f"metrics/intervals/table{n}.json") for n in (3, 5))
    assert all(third[row] == fifth[row] for row in third.keys() & fifth.keys())
    assert "Of the 88 distinct cells" in Path("docs/results.md").read_text()


def test_only_the_user_s_own_runs_are_in_their_table(study):
    section = Path("docs/results.md").read_text().split("## Your runs")[1].split("## ")[0]
    rows = re.findall(r"(?m)^\| ([a-z_]+) \|.*\| (\d) \| (\S+) ±", section)
    seeds = [
        seed["train_domains"]["accuracy"]
        for seed in repeats(study.read("metrics/runs/my_run.json"))
    ]
    assert [row[:2] for row in rows] == [("experiment", "1"), ("my_run", "2")]
    assert float(rows[1][2]) == pytest.approx(np.mean(seeds), abs=6e-4)


def test_a_change_to_the_second_pipeline_s_data_is_noticed(study, tmp_path, monkeypatch):
    folder = tiny_study(tmp_path / "study")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SHIFTSHOT_DATA", str(tmp_path))
    with editing_params(folder) as params:
        params["profiles"]["demo"]["bilevel"]["folder"] = "sets"
    images, digests = np.zeros((80, 16, 16), np.uint8), []
    (tmp_path / "sets").mkdir()
    for changed in (("amber", "slate", "moss"), ("moss",), ("slate",)):
        images[-1, -1, -1] += 1
        for name in changed:
            np.savez(tmp_path / f"sets/{name}.npz", images=images, labels=np.arange(80) // 4)
        launch("bilevel/domains")
        digests.append([Path(f"metrics/bilevel/{n}.json").read_text() for n in ("domains", "seen")])
    everything, seen = zip(*digests, strict=True)
    assert len(set(everything)) == 3 and seen[0] == seen[1] != seen[2]
    assert study.stages["stages/bilevel/dvc.yaml:domains"].always_changed


def test_mdl_and_2l_meta_are_tuned_alike(study):
    summary = study.read("metrics/bilevel/summary.json")
    assert list(summary) == ["best_sdl", "mdl", "mdl_adapted", "2l_meta"]
    assert all(list(row) == ["in_domain", "out_of_domain", "average"] for row in summary.values())
    unadapted = study.read("metrics/bilevel/runs/mdl.json")
    assert unadapted["adaptation_rate"] == 0 and len(unadapted["tuning"]) == 2
    for run in ("mdl_adapted", "2l_meta"):
        result = study.read(f"metrics/bilevel/runs/{run}.json")
        plain, adapted = result["tuning"][:2], result["tuning"][2:]
        assert [entry["rate"] for entry in plain] == [0.03, 0.015]
        assert result["rate"] == max(plain, key=lambda entry: entry["validation"])["rate"]
        assert [entry["adaptation_rate"] for entry in adapted] == [0.03, 0.1, 0.3, 1, 3, 10]
        assert [seed["seed"] for seed in result["seeds"]] == [0, 1, 2]


def test_the_frame_has_each_seed_and_both_splits_of_classes(study):
    frame = shiftshot.results()
    assert not frame.duplicated(["run", "seed", "classes", "domain"]).any()
    sizes = frame.groupby(["run", "classes"]).size()
    assert sizes["my_run"].to_dict() == {"test": 2 * 16, "train": 2 * 16}
    assert sizes["diva"].to_dict() == {"train": 3 * 16}
    mine = frame.query("run == 'my_run' and domain_split == 'train'").groupby("classes").accuracy
    for classes, cells in study.read("metrics/runs/my_run.json")["combinations"].items():
        expected = cells["train_domains"]["accuracy"]
        assert mine.mean()[classes.removesuffix("_classes")] == pytest.approx(expected, abs=2e-4)
