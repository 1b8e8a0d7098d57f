"""Who may import whom."""

import ast

import networkx as nx

from conftest import ROOT

LIBRARY = {"common", "data", "nn", "methods", "pretraining", "training", "own_images", "bilevel"}
STUDY = {"pipeline", "analysis", "report"}
PACKAGE = ROOT / "src/shiftshot"
# They only forward released names to their new homes, when one is asked for.
FORWARDERS = {PACKAGE / "bilevel/study.py", PACKAGE / "bilevel/report.py"}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file}: use absolute imports"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_by(package):
    files = set((PACKAGE / package).rglob("*.py")) - FORWARDERS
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
