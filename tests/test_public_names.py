"""What `help` and an editor show of each public name."""

import ast
import doctest
import inspect
import re
from pathlib import Path

import pytest

import osnrbench

DOCUMENTED = [name for name in osnrbench.__all__ if name != "FORMATS"]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_explains_every_argument_and_the_result(name):
    public = getattr(osnrbench, name)
    text = inspect.getdoc(public)
    if name not in ("Estimator", "OsnrbenchError"):  # neither is made by a user's call
        for argument in inspect.signature(public).parameters:
            assert re.search(rf"^\s+\*?{argument}: \S", text, re.MULTILINE), argument
    assert inspect.isclass(public) or "Returns:" in text


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstrings_example_runs_and_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(osnrbench, name)), {}, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert result.attempted > 0
    assert result.failed == 0


def test_the_static_names_are_the_lazy_ones():
    package = Path(osnrbench.__file__)
    imports = [node for node in ast.walk(ast.parse(package.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
    static = {
        alias.name: node.module.removeprefix("osnrbench.")
        for node in imports
        if node.module.startswith("osnrbench.")
        for alias in node.names
    }
    assert static == {name: module for module, names in osnrbench._HOMES.items() for name in names}
    assert sorted(static) == sorted(osnrbench.__all__)
    assert package.with_name("py.typed").exists()
