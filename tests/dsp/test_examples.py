"""The example in each stage's docstring."""

import doctest
import importlib
import pkgutil

import pytest

from osnrbench import dsp

MODULES = [importlib.import_module(found.name) for found in pkgutil.walk_packages(dsp.__path__, "osnrbench.dsp.")]
WITH_EXAMPLES = [module for module in MODULES if any(test.examples for test in doctest.DocTestFinder().find(module))]


@pytest.mark.parametrize("module", WITH_EXAMPLES, ids=lambda module: module.__name__)
def test_the_examples_print_what_they_say(module):
    assert doctest.testmod(module, optionflags=doctest.ELLIPSIS).failed == 0
