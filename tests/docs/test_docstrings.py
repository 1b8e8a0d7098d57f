"""The examples in docstrings are true, and the API reference has one for each public name."""

import doctest
import inspect
from importlib import import_module

import pytest

import shiftshot
from conftest import ROOT
from shiftshot.methods import base as methods
from shiftshot.transfer import base as transfer

WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for file in sorted((ROOT / "src").rglob("*.py"))
    if ">>>" in file.read_text()
]
MODULES = shiftshot, methods, transfer
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_are_true(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = PUBLIC | {"shiftshot": shiftshot}
    assert doctest.testmod(import_module(name), extraglobs=names).failed == 0


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if callable(value)])
def test_a_public_name_has_its_arguments_result_and_example(name):
    value = PUBLIC[name]
    assert ">>>" in value.__doc__
    if inspect.isfunction(value):
        assert "Returns:" in value.__doc__
        assert all(f" {p}: " in value.__doc__ for p in inspect.signature(value).parameters)
