"""The kernel decorator, where no cache can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import osnrbench

PACKAGE = Path(osnrbench.__file__).parent


def test_kernels_run_in_a_read_only_installation_without_a_home(tmp_path):
    # A file in the place of each cache folder stops even root, whom permissions do not.
    copy = tmp_path / "osnrbench"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "signals" / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    script = "import numpy; from osnrbench.signals import draws; print(draws.phasor(numpy.zeros(1)), draws.__file__)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(f"[1.+0.j] {copy}"), done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


def test_every_kernel_goes_through_the_decorator():
    importers = [path.name for path in PACKAGE.rglob("*.py") if imports_numba(path)]
    assert importers == ["kernel.py"]


def imports_numba(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return any(line.strip().startswith(("import numba", "from numba")) for line in lines)
