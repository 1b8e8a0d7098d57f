"""dvc.yaml's code dependencies, against the imports in the source."""

import re
from pathlib import Path

import networkx as nx
import pytest
from dvc.repo import Repo

from conftest import ROOT
from imports import closure
from shiftshot.methods.base import method_names
from shiftshot.pipeline.stage import read_params

pytestmark = pytest.mark.xdist_group("graph")
PACKAGE = Path("src/shiftshot")


@pytest.fixture(scope="module")
def graph():
    return Repo(str(ROOT), config={"core": {"no_scm": True}}).index.graph


def declared_code(stage):
    return {Path(d.def_path) for d in stage.deps if d.def_path.startswith(("src/", "stages/"))}


def covers(declared, file):
    return declared == file or declared in file.parents


def methods_run_by(stage):
    """Methods are imported by name, so their files are not in any import statement."""
    script, *arguments = stage.cmd.split()[2:]
    if script == "train":
        group, name = arguments
        return [read_params(ROOT / "params.yaml")["runs"][group][name].get("method", "leo")]
    return {
        "check": method_names(),
        "experiment": method_names(),
        "reseed": ["leo"],
        "leo_switches": ["leo"],
        "align": ["aligned_leo"],
        "robust": ["robust"],
        "held_out": ["robust"],
        "dme_codes": ["dme_fc"],
        "probes": ["entropy_leo"],
    }.get(script, [])


def test_declared_code_covers_the_imports_and_nothing_else(graph):
    for stage in graph:
        script = Path("stages", stage.cmd.split()[2] + ".py")
        methods = (PACKAGE / "methods" / f"{name}.py" for name in methods_run_by(stage))
        imported = closure(ROOT, [script, PACKAGE / "pipeline/launch.py", *methods])
        declared = {path for path in declared_code(stage) if path.suffix != ".csv"}
        assert not {f for f in imported if not any(covers(d, f) for d in declared)}, (
            stage.addressing
        )
        assert not {d for d in declared if not any(covers(d, f) for f in imported)}, (
            stage.addressing
        )


def test_package_inits_hold_no_code_that_a_stage_could_depend_on():
    for file in (ROOT / PACKAGE).glob("*/__init__.py"):
        assert re.fullmatch(r'""".*"""\n', file.read_text()), file


def rerun_by_editing(graph, file):
    touched = [s for s in graph if any(covers(d, file) for d in declared_code(s))]
    # The check's output is constant, so nothing follows from it.
    touched = [stage for stage in touched if stage.name != "check"]
    return {other for stage in touched for other in (stage, *nx.ancestors(graph, stage))}


def trains(stage):
    return any(
        "/curves/" in out.def_path or out.def_path.startswith("models/") for out in stage.outs
    )


def test_editing_a_plot_or_the_report_retrains_nothing(graph):
    files = [
        f.relative_to(ROOT)
        for part in ("report", "analysis")
        for f in (ROOT / PACKAGE / part).iterdir()
    ]
    rerun = {stage for file in files for stage in rerun_by_editing(graph, file)}
    assert {"figure11", "report", "table3"} <= {stage.name for stage in rerun}
    assert not [stage.addressing for stage in rerun if trains(stage)]


def test_editing_a_method_retrains_only_its_runs_and_the_experiment(graph):
    rerun = rerun_by_editing(graph, PACKAGE / "methods/wbn_leo.py")
    assert {s.name for s in rerun if trains(s)} == {"extend@wbn_leo", "vary@twbn_leo", "experiment"}


def test_no_stage_depends_on_the_bundled_model(graph):
    bundled = PACKAGE / "released/robust.safetensors"
    assert not [s for s in graph if any(covers(d, bundled) for d in declared_code(s))]


def test_every_root_stage_waits_for_the_check_and_none_for_the_second_pipeline(graph):
    for stage in graph:
        if "bilevel" not in stage.addressing:
            upstream = {other.addressing for other in (stage, *nx.descendants(graph, stage))}
            assert "check" in upstream and not any("bilevel" in name for name in upstream)
