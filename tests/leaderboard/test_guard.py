"""The workflow's guard on leaderboard/verified, on local repositories."""

import subprocess

import pytest
import yaml
from helpers import ROOT

RECORD = "leaderboard/verified/constellations.json"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, files):
    """Write the files, deleting those whose content is None."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "A change")


@pytest.mark.parametrize(
    "change, passes",
    [
        ({"leaderboard/constellations--mine/submission.json": "{}"}, True),
        ({RECORD: "forged"}, False),
        ({RECORD: None}, False),
        ({RECORD: None, "elsewhere.json": "a record"}, False),
        ({"leaderboard/verified/waveforms.json": "forged"}, False),
        ({".github/workflows/guard.yml": "edited"}, False),
    ],
)
def test_a_pull_request_may_add_an_entry_but_not_touch_records(tmp_path, change, passes):
    git(tmp_path, "init", "--initial-branch", "main")
    commit(tmp_path, {RECORD: "a record"})
    git(tmp_path, "switch", "--create", "fork")
    commit(tmp_path, change)
    git(tmp_path, "switch", "main")
    commit(tmp_path, {"leaderboard/verified/sequences-guard.json": "a maintainer's later record"})

    script = ROOT / ".github" / "scripts" / "guard.sh"
    done = subprocess.run(["bash", script, "main", "fork"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) == passes
    assert bool(done.stderr) != passes


def test_the_guard_comes_from_the_base_branch_and_cannot_write():
    workflow = yaml.load((ROOT / ".github" / "workflows" / "guard.yml").read_text(), yaml.BaseLoader)
    assert list(workflow["on"]) == ["pull_request_target"]
    assert workflow["permissions"] == {"contents": "read"}
    (checkout,) = [step for step in workflow["jobs"]["guard"]["steps"] if "uses" in step]
    assert checkout["with"]["ref"] == "${{ github.event.pull_request.base.ref }}"
