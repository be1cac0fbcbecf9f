import os
import signal
import tempfile

# Before NumPy and PyTorch load: tests run side by side, and never touch the user's cache.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
os.environ.pop("OSNRBENCH_MIRROR", None)
if "PYTEST_XDIST_WORKER" not in os.environ:
    _home = tempfile.TemporaryDirectory(prefix="osnrbench-tests-")
    os.environ["OSNRBENCH_HOME"] = _home.name
import pytest
from helpers import TINY, TINY_SEQUENCES
from hypothesis import settings

import osnrbench

# A shell that starts the tests in the background makes them, and so their commands, ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A small dataset of constellations, to be read but not changed."""
    return osnrbench.generate("constellations", tmp_path_factory.mktemp("tiny") / "données à moi", set=TINY, workers=1)


@pytest.fixture(scope="session")
def tiny_sequences(tmp_path_factory):
    return osnrbench.generate(
        "sequences-guard", tmp_path_factory.mktemp("sequences") / "data", set=TINY_SEQUENCES, workers=1
    )
