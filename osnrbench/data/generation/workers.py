"""Running one Dask task per shard, on local processes or on a dask.distributed cluster."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import osnrbench
from osnrbench.data.storage.manifest import GENERATOR
from osnrbench.errors import OsnrbenchError
from osnrbench.files.places import PARTIAL

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
WAIT_FOR_WORKERS_S = 60
Job = tuple[Any, ...]


def core_count() -> int:
    import loky

    return int(loky.cpu_count())


def _follow(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and exit when the parent is gone, even by kill -9."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while psutil.pid_exists(parent) and psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)

    def watch_then_exit() -> None:
        try:
            watch()
        finally:
            os._exit(1)

    threading.Thread(target=watch_then_exit, daemon=True).start()


def run_locally(task: Callable[..., Any], jobs: Sequence[Job], workers: int, done: Callable[[Any], None]) -> None:
    """Call `done` with each result as it arrives. loky starts processes without re-running the user's script."""
    import dask
    import loky
    from dask.callbacks import Callback

    graph = [dask.delayed(task, name=f"shard-{index:08d}")(*job) for index, job in enumerate(jobs)]
    workers = min(workers, len(jobs))
    with Callback(posttask=lambda key, result, *_: done(result)):
        if workers == 1:
            dask.compute(*graph, scheduler="synchronous")
            return
        pool = loky.ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD)
        try:
            dask.compute(*graph, scheduler=pool, chunksize=1)
        except BrokenExecutor:
            raise OsnrbenchError("a worker process was killed; finished shards are kept, so run this again") from None
        finally:
            pool.shutdown(kill_workers=True)


def run_on_cluster(
    task: Callable[..., Any], jobs: Sequence[Job], scheduler: str, folder: Path, done: Callable[[Any], None]
) -> None:
    """As `run_locally`. Workers that are there, and any that join, must match this release and see `folder`."""
    import dask
    import distributed

    version, marker = (osnrbench.__version__, GENERATOR), folder / f".{uuid.uuid4().hex}{PARTIAL}"

    # Nested, so that it travels by value and also runs on a worker that lacks this very code.
    def unfit() -> str:
        try:
            import osnrbench
            from osnrbench.data.storage.manifest import GENERATOR
        except ImportError:
            return "has no osnrbench"
        if (osnrbench.__version__, GENERATOR) != version:
            return f"has osnrbench {osnrbench.__version__} (generator {GENERATOR}), not {version[0]} ({version[1]})"
        return "" if marker.exists() and os.access(folder, os.W_OK) else f"cannot write to the shared folder {folder}"

    def checked(*job: Any) -> Any:
        return unfit() or task(*job)

    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise OsnrbenchError(f"no Dask scheduler answers at {scheduler}: {failure}") from None
    with client:
        marker.touch()
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_S)
            for address, problem in client.run(unfit).items():
                if problem:
                    raise OsnrbenchError(f"worker {address} {problem}")
            futures = client.compute([dask.delayed(checked, pure=False)(*job) for job in jobs])
            for future in distributed.as_completed(futures, loop=client.loop):
                if isinstance(result := future.result(), str):
                    raise OsnrbenchError(f"a worker that joined later {result}")
                done(result)
        except TimeoutError:
            raise OsnrbenchError(f"no worker joined {scheduler} within {WAIT_FOR_WORKERS_S} s") from None
        except (distributed.KilledWorker, distributed.CancelledError) as failure:
            raise OsnrbenchError(f"the cluster lost a task ({failure!r:.200}); run this again to resume") from None
        finally:
            marker.unlink(missing_ok=True)
