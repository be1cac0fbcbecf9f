"""Running one Dask task per shard, on local processes or on a dask.distributed cluster."""

import multiprocessing
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import osnrbench
from osnrbench.data.storage.manifest import GENERATOR
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import PARTIAL
from osnrbench.memory import collect_garbage_seldom

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
WAIT_FOR_WORKERS_S = 60
CONNECT_TIMEOUT_S = 10
PARENT_POLL_S = 0.2

Task = Callable[..., Any]
Job = tuple[Any, ...]  # a task's arguments
Done = Callable[[Any], None]  # called in this process with each result, as it arrives


def core_count() -> int:
    """The cores that this process may use, within any limit of its container."""
    import loky

    return int(loky.cpu_count())


def one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS and OpenMP to one thread inside a task, since tasks already fill the cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def run(
    task: Task, jobs: Sequence[Job], done: Done, folder: Path, processes: int | None, scheduler: str | None
) -> None:
    """Run every job on the cluster at `scheduler`, or else on local processes: by default, one per core."""
    if not jobs:
        return
    if scheduler:
        _run_on_cluster(task, jobs, done, folder, scheduler)
        return
    may_have_children = not multiprocessing.current_process().daemon
    _run_locally(task, jobs, done, min(processes or core_count(), len(jobs)) if may_have_children else 1)


def _follow(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and exit when the parent is gone, even by kill -9."""
    import psutil

    def watch_then_exit() -> None:
        try:
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_POLL_S)
        finally:  # also reached by psutil's error for a process that no longer exists
            os._exit(1)

    collect_garbage_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_then_exit, daemon=True).start()


def _run_locally(task: Task, jobs: Sequence[Job], done: Done, processes: int) -> None:
    """loky starts processes without running the user's script again, so scripts need no main guard."""
    if processes == 1:
        for job in jobs:
            done(task(*job))
        return
    import loky
    from dask.callbacks import Callback
    from dask.multiprocessing import get

    def call(index: int) -> Callable[[], Any]:
        job = jobs[index]
        return lambda: task(*job)  # a closure, so that Dask does not search the arguments for keys

    graph = {f"shard-{index:08d}": (call(index),) for index in range(len(jobs))}
    pool = loky.ProcessPoolExecutor(processes, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        with Callback(posttask=lambda key, result, *_: done(result)):
            get(graph, list(graph), pool=pool, chunksize=1)
    except BrokenExecutor:
        raise OsnrbenchError("a worker process was killed; finished shards are kept, so run this again") from None
    finally:
        pool.shutdown(kill_workers=True)


def _run_on_cluster(task: Task, jobs: Sequence[Job], done: Done, folder: Path, scheduler: str) -> None:
    """Workers that are there, and any that join, must match this release and see `folder`."""
    import distributed

    release = (osnrbench.__version__, GENERATOR)
    marker = folder / f".{uuid.uuid4().hex}{PARTIAL}"

    # Nested, so that it travels by value and also runs on a worker that lacks this very code.
    def unfit() -> str:
        try:
            import osnrbench
            from osnrbench.data.storage.manifest import GENERATOR
        except ImportError:
            return f"lacks osnrbench {release[0]}"
        if (osnrbench.__version__, GENERATOR) != release:
            return f"has osnrbench {osnrbench.__version__} (generator {GENERATOR}), not {release[0]} ({release[1]})"
        return "" if marker.exists() and os.access(folder, os.W_OK) else f"cannot write to the shared folder {folder}"

    def checked(job: Job) -> Any:
        return unfit() or task(*job)

    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise OsnrbenchError(f"no Dask scheduler answers at {scheduler}: {failure}") from None
    with client:
        marker.touch()
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_S)
            for address, problem in client.run(unfit).items():
                if problem:
                    raise OsnrbenchError(f"worker {address} {problem}")
            for future in distributed.as_completed(client.map(checked, jobs, pure=False), loop=client.loop):
                result = future.result()
                future.release()  # Dask would redo a finished task whose future is held, once its worker died
                if isinstance(result, str):
                    raise OsnrbenchError(f"a worker that joined later {result}")
                done(result)
        except TimeoutError:
            raise OsnrbenchError(f"no worker joined {scheduler} within {WAIT_FOR_WORKERS_S} s") from None
        except (distributed.KilledWorker, distributed.CancelledError) as failure:
            raise OsnrbenchError(f"the cluster lost a task ({failure!r:.200}); run this again to resume") from None
        finally:
            marker.unlink(missing_ok=True)
