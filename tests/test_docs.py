"""The manual's examples, run as written, and the package as a user installs it."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page):
    """Blocks marked `sh` or `python` are run. Those marked `console` or `py` take too long, or need a cluster."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(tmp_path, page):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    for language, code in blocks(page):
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_take_their_options(page):
    import typer

    from osnrbench.cli import app

    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for line in re.findall(r"(?:^|`|bin/)osnrbench ([a-z][^`\n&#|]*)", text.replace("\\\n", ""), re.MULTILINE):
        command, words = typer.main.get_command(app), line.split()
        if "--" in line:
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {option for parameter in command.params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


def test_the_wheel_carries_recipes_and_weights_and_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    code = (
        "import osnrbench; assert '/site/' in osnrbench.__file__; "
        "print(osnrbench.evaluate('sequences-guard', 'whitened-power', split='val', report='r.html')['mae_db'])"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)) < 0.5


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["info", "constellations"]])
def test_quick_commands_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "osnrbench", *arguments], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "typer" in imported and not imported & {"numpy", "torch", "numba", "xarray", "dask", "matplotlib"}
