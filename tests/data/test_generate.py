"""The same data however they are made, and nothing lost when a run goes wrong."""

import contextlib
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from helpers import COMMAND, TINY, checksums, cli, wait_until

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.generation import workers
from osnrbench.data.generation.generate import fill
from osnrbench.data.source import Source
from osnrbench.data.storage import shards

# Long enough to interrupt: ten shards of about half a second.
JOB = ["generate", "sequences-guard", "--split", "val", "--set", "splits.val.captures=90"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    cli(*JOB, "--out", folder, "--workers", 1)
    assert len(checksums(folder)) == 10
    return checksums(folder)


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen(
        list(map(str, command)), stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def under_way(process, folder):
    wait_until(lambda: (folder / "manifest.json").exists() and checksums(folder))
    return psutil.Process(process.pid).children(recursive=True)


def gone(processes):
    def dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda: all(map(dead, processes))


def assert_whole(folder, reference):
    assert checksums(folder) == reference
    assert {path.name for path in (folder / "val").iterdir()} == set(reference)


@pytest.mark.parametrize("stop", ["kill -9", "ctrl-c", "kill a worker"])
def test_an_interrupted_run_leaves_no_process_and_resumes(tmp_path, reference, stop):
    with running(*COMMAND, *JOB, "--out", tmp_path, "--workers", 2) as process:
        children = under_way(process, tmp_path)
        if stop == "kill -9":
            process.kill()
        elif stop == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            next(child for child in children if "popen_loky" in " ".join(child.cmdline())).kill()
        assert process.wait(60) != 0
        wait_until(gone(children), 20)
        message = process.stderr.read()
    assert stop == "kill -9" or (
        "Traceback" not in message and ("interrupted" in message or "worker process was killed" in message)
    )
    kept = {name: (tmp_path / "val" / name).stat().st_mtime_ns for name in checksums(tmp_path)}
    assert 0 < len(kept) < 10
    cli(*JOB, "--out", tmp_path, "--workers", 2)
    assert_whole(tmp_path, reference)
    assert kept == {name: (tmp_path / "val" / name).stat().st_mtime_ns for name in kept}


def test_two_runs_on_one_folder_both_end_in_the_whole_dataset(tmp_path, reference):
    command = [*COMMAND, *JOB, "--out", tmp_path, "--workers", 1]
    with running(*command) as first, running(*command) as second:
        assert first.wait(120) == second.wait(120) == 0
    assert_whole(tmp_path, reference)


@pytest.fixture
def cluster(tmp_path):
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", "--port", 0, "--scheduler-file", file, *local))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]

        def add_worker(*options):
            return stack.enter_context(
                running(*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local, *options)
            )

        yield address, add_worker


def test_a_cluster_that_loses_and_gains_a_worker_gives_the_same_data(tmp_path, reference, cluster):
    (address, add_worker), folder = cluster, tmp_path / "data"
    first = add_worker()
    with running(*COMMAND, *JOB, "--out", folder, "--scheduler", address) as process:
        under_way(process, folder)
        first.kill()
        add_worker()
        assert process.wait(120) == 0, process.stderr.read()
    assert_whole(folder, reference)


@pytest.mark.parametrize(
    "preload, message",
    [
        ("import osnrbench; osnrbench.__version__ = '0.0.1'", "has osnrbench 0.0.1"),
        (
            "import os; real = os.access; os.access = lambda p, *a, **k: 'shared' not in str(p) and real(p, *a, **k)",
            "shared folder",
        ),
    ],
)
def test_an_unfit_worker_is_refused_before_any_work(tmp_path, cluster, preload, message):
    address, add_worker = cluster
    add_worker("--preload", preload)
    assert message in cli(*JOB, "--out", tmp_path / "shared", "--scheduler", address, ok=False)
    assert not list(tmp_path.rglob("*.h5"))


def test_constellations_do_not_depend_on_workers_shards_or_the_rest(tmp_path, tiny, monkeypatch):
    assert checksums(osnrbench.generate("constellations", tmp_path / "two", set=TINY, workers=2)) == checksums(tiny)
    monkeypatch.setattr(shards, "SHARD_BYTES", 200_000)
    part = osnrbench.generate("constellations", tmp_path / "part", "test", {"format": "16QAM"}, TINY, workers=1)
    assert osnrbench.load(part, "test").load().equals(osnrbench.load(tiny, "test", {"format": "16QAM"}).load())
    osnrbench.generate("constellations", part, "test", set=TINY, workers=1)
    assert osnrbench.load(part, "test").load().equals(osnrbench.load(tiny, "test").load())


def test_a_script_without_a_main_guard_can_generate(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import osnrbench\nprint(osnrbench.generate('constellations', 'd', set={TINY}, workers=2).name)")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "d\n"


def test_a_full_disk_is_refused_first_and_survived_later(tmp_path, tiny, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        with pytest.raises(OsnrbenchError, match="needs .* more"):
            osnrbench.generate("constellations", tmp_path / "d", set=TINY)
        assert not (tmp_path / "d").exists()
    write = Path.write_bytes

    def two_shards_fit(path, content):
        if len(list(tmp_path.rglob("*.h5"))) == 2:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OsnrbenchError, match="No space left"):
        patch.setattr(Path, "write_bytes", two_shards_fit)
        osnrbench.generate("constellations", tmp_path / "d", set=TINY, workers=1)
    assert len(checksums(tmp_path / "d")) == 2 and not list(tmp_path.rglob("*.partial"))
    assert not osnrbench.verify(tmp_path / "d")["checks"]["complete"]["ok"]
    assert checksums(osnrbench.generate(tmp_path / "d", workers=1)) == checksums(tiny)


def test_a_corrupt_shard_is_found_and_replaced_before_it_is_read(tmp_path, tiny):
    folder = Path(shutil.copytree(tiny, tmp_path / "copy"))
    (shard,) = (folder / "test").iterdir()
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert shard.name in cli("verify", folder, ok=False)
    np.testing.assert_array_equal(osnrbench.load(folder, "test").symbols, osnrbench.load(tiny, "test").symbols)
    assert cli("verify", folder, "--json")["ok"]


def test_other_datasets_and_users_files_are_never_overwritten(tmp_path, tiny):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(OsnrbenchError, match="not a dataset"):
        osnrbench.generate("constellations", tmp_path, set=TINY)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "mine")]
    before = checksums(tiny)
    with pytest.raises(OsnrbenchError, match="holds constellations v1, seed 0.*not constellations v1, seed 7"):
        osnrbench.generate("constellations", tiny, set={**TINY, "seed": 7})
    assert checksums(tiny) == before


def test_an_example_that_never_locks_stops_the_run_and_is_not_stored(tmp_path):
    with pytest.raises(OsnrbenchError, match="64QAM at -8.0 dB.*did not lock"):
        osnrbench.generate("constellations", tmp_path, "val", set={**TINY, "formats": {"64QAM": [-8, -8]}})
    assert not checksums(tmp_path)


def test_a_recorded_shard_is_never_written_again(tmp_path, tiny, monkeypatch):
    """A cluster may repeat a finished task, and on a machine that rounds differently."""

    def every_task_twice(task, jobs, done, *_):
        for job in jobs:
            done(task(*job))
        monkeypatch.setattr(shards, "_netcdf", lambda *_: memoryview(b"rounded differently"))
        for job in jobs:
            task(*job)

    monkeypatch.setattr(workers, "run", every_task_twice)
    folder = osnrbench.generate("constellations", tmp_path, "val", set=TINY)
    assert osnrbench.verify(folder)["ok"]
    assert [path.name for path in (folder / "val").iterdir()] == list(checksums(folder))


@pytest.mark.parametrize(
    "content, state", [(None, "is gone"), (b'{"format_ver', "is cut short"), (b"", "is cut short")]
)
def test_a_lost_manifest_is_explained_and_no_shard_is_touched(tmp_path, tiny, content, state):
    folder = Path(shutil.copytree(tiny, tmp_path / "copy"))
    (folder / "manifest.json").unlink()
    if content is not None:
        (folder / "manifest.json").write_bytes(content)
    for attempt in (
        lambda: osnrbench.load(folder),
        lambda: osnrbench.verify(folder),
        lambda: osnrbench.generate("constellations", folder, set=TINY),
    ):
        with pytest.raises(OsnrbenchError, match=f"manifest.json.*{state}.*restore that file"):
            attempt()
    assert len(list(folder.glob("*/*.h5"))) == len(checksums(tiny))


def test_only_one_process_may_open_a_gpu(tmp_path):
    recipe = Source.of("constellations-nonlinear").recipe
    with pytest.raises(OsnrbenchError, match="only one process may open cuda"):
        fill(tmp_path, recipe, {"val": np.arange(1)}, processes=2, device="cuda")
