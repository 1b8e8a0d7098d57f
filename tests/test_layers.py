"""Who may import whom."""

import ast
import re
import tomllib
from importlib.metadata import packages_distributions

import networkx as nx
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from conftest import ROOT

LIBRARY = {"common", "data", "nn", "methods", "pretraining", "training", "own_images", "bilevel"}
LIBRARY |= {"transfer", "images", "review", "inspection"}
STUDY = {"pipeline", "studies", "report", "commands"}
PACKAGE = ROOT / "src/shiftshot"


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file}: use absolute imports"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_by(package):
    files = (PACKAGE / package).rglob("*.py")
    return {name for file in files for name in imports(file)}


def packages_used_by(package):
    ours = (name.split(".") for name in imported_by(package) if name.startswith("shiftshot."))
    return {parts[1] for parts in ours} - {package}


def test_every_package_is_in_a_layer():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} == LIBRARY | STUDY


def test_the_library_knows_nothing_of_the_study():
    for package in LIBRARY:
        assert not packages_used_by(package) & (STUDY | {"cli"}), package
        outside = {name.partition(".")[0] for name in imported_by(package)}
        assert not outside & {"dvc", "ruamel", "yaml", "distributed", "stages"}, package


def test_no_packages_import_each_other():
    graph = nx.DiGraph({package: packages_used_by(package) for package in LIBRARY | STUDY})
    assert not list(nx.simple_cycles(graph))


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        p for name, ps in project["optional-dependencies"].items() if name != "dev" for p in ps
    ]
    declared = {Requirement(p).name for p in (*project["dependencies"], *extras)}
    declared |= {"distributed", "pydantic-core"}  # Parts of dask[distributed] and of pydantic.
    providers = packages_distributions()
    for file in (*(ROOT / "src").rglob("*.py"), *(ROOT / "stages").rglob("*.py")):
        for top in re.findall(r"(?m)^ *(?:from (?=\S+ import )|import )(\w+)", file.read_text()):
            names = {canonicalize_name(name) for name in providers.get(top, [])} - {"shiftshot"}
            assert not names or names & set(map(canonicalize_name, declared)), (file, top)


def test_an_underscore_marks_only_a_helper_of_the_plug_ins_beside_it():
    plug_ins = {PACKAGE / folder for folder in ("methods", "transfer/heads", "nn/trunks")}
    helpers = list(PACKAGE.rglob("_[!_]*.py"))
    assert helpers and {helper.parent for helper in helpers} <= plug_ins
    for file in (*PACKAGE.rglob("*.py"), *(ROOT / "stages").rglob("*.py")):
        for helper in helpers:
            name = ".".join(helper.relative_to(PACKAGE.parent).with_suffix("").parts)
            if file.parent != helper.parent:
                assert not any(f"{used}.".startswith(f"{name}.") for used in imports(file)), file
