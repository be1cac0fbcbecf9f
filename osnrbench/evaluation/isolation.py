"""Running a model in a child process, under limits of time and memory.

A model that loops in native code cannot be interrupted in its own process. Here the parent only waits, so
Ctrl-C and SIGTERM work, and it kills the child at a limit. The child is sent inputs, and never a label.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, Protocol, Self, runtime_checkable

import psutil

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Cost, Estimates, Estimator

POLL_S = 0.02  # between looks at the child's memory, which can grow by some 50 MB meanwhile
ATTRIBUTES = ("name", "inputs", "symbols", "formats", "provenance")  # that the parent learns of the model
# The child is told the parent's import path, and so never imports from the working folder by accident.
CHILD = "import sys; sys.path[:] = sys.argv[1:]; from osnrbench.evaluation.isolation import serve; serve()"


@dataclass(frozen=True)
class Limits:
    """What a model in a child process may use. The slowest baseline needs a twentieth of this pace."""

    seconds_per_example: float = 0.25  # the pace that it must keep
    spare_seconds: float = 30.0  # how far behind that pace it may fall
    load_seconds: float = 60.0  # to open the model, and again to count its cost
    memory_gb: float = 4.0  # resident

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise OsnrbenchError(f"the limit {name} must be above 0, not {value}")


class OutOfTime(OsnrbenchError):
    """A model passed its limit of time. Unlike other failures, that is not worth a try with smaller batches."""


@runtime_checkable
class Closable(Protocol):
    """An estimator that holds a child process."""

    def close(self) -> None:
        """End that process. The next call starts another."""


class Isolated:
    """The estimator that `opener(*arguments)` makes in a child process. Both must be picklable.

    The child ends with `close`, a `with` block, this object or this process. After `close` or a failure at
    a limit, the next call starts a new one.
    """

    name: str
    inputs: tuple[Any, ...]
    symbols: int | None

    def __init__(self, opener: Callable[..., Estimator], *arguments: Any, limits: Limits | None = None) -> None:
        self.name = str(arguments[0]) if arguments else "the model"
        self.limits = limits or Limits()
        self._opener = opener
        self._arguments = arguments
        self._child: _Child | None = None
        self._spare_s = self.limits.spare_seconds
        self._has_answered = False
        self._start()

    def predict(self, batch: Batch) -> Estimates:
        count = len(next(iter(batch.values())))
        if count > 1 and not self._has_answered:  # so that an endless model is not given a whole batch's time
            with contextlib.suppress(_ModelFailed):
                self.predict({name: array[:1] for name, array in batch.items()})
        self._start()
        limits = self.limits
        allowed_s = self._spare_s + count * limits.seconds_per_example
        rule = f"{limits.seconds_per_example:g} s an example, with {limits.spare_seconds:g} s to spare"
        started = time.monotonic()
        estimates = self._ask(("predict", dict(batch)), allowed_s, rule)
        self._spare_s = min(allowed_s - (time.monotonic() - started), limits.spare_seconds)
        self._has_answered = True
        return estimates

    def cost(self, example: Batch) -> Cost | None:
        self._start()
        seconds = self.limits.load_seconds
        return self._ask(("cost", dict(example)), seconds, f"{seconds:g} s for counting its cost")

    def close(self) -> None:
        """End the child process."""
        if self._child:
            self._child.stop()
            self._child = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a child of its own."""
        return vars(self) | {"_child": None}

    def _start(self) -> None:
        if self._child:
            return
        self._child = _Child()
        self._spare_s = self.limits.spare_seconds
        seconds = self.limits.load_seconds
        try:
            attributes = self._ask((self._opener, self._arguments), seconds, f"{seconds:g} s for loading")
        except OsnrbenchError:
            self.close()
            raise
        if not hasattr(self, "inputs"):  # a later child is the same model
            vars(self).update(attributes)

    def _ask(self, request: tuple[Any, Any], seconds: float, rule: str) -> Any:
        assert self._child
        try:
            succeeded, reply = self._wait(self._child, request, seconds, rule)
        except BaseException:  # a limit or Ctrl-C: the child is still at work
            self.close()
            raise
        if not succeeded:
            raise _ModelFailed(reply)
        return reply

    def _wait(self, child: "_Child", request: tuple[Any, Any], seconds: float, rule: str) -> tuple[bool, Any]:
        deadline = time.monotonic() + seconds
        child.send(request)
        while True:
            try:
                reply = child.replies.get(timeout=POLL_S)
            except queue.Empty:
                reply = ()
            if reply is None:
                raise OsnrbenchError(f"{self.name} crashed: its process ended with status {child.process.wait()}")
            if child.resident_bytes() > self.limits.memory_gb * 1e9:
                raise OsnrbenchError(f"{self.name} was stopped at the memory limit of {self.limits.memory_gb:g} GB")
            if reply:
                return reply
            if time.monotonic() > deadline:
                raise OutOfTime(f"{self.name} was stopped at the time limit of {rule}")


class _ModelFailed(OsnrbenchError):
    """The model raised an error, and its process is still sound."""


class _Child:
    """A process that runs `serve`, and the queue of its replies."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", CHILD, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches only the parent, which then ends the child
        )
        self.stop = weakref.finalize(self, _kill, self.process)
        self.replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._usage = psutil.Process(self.process.pid)
        threading.Thread(target=_receive, args=(self.process.stdout, self.replies), daemon=True).start()

    def send(self, request: tuple[Any, Any]) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # a dead child is reported when its replies end
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()

    def resident_bytes(self) -> int:
        try:
            return self._usage.memory_info().rss
        except psutil.NoSuchProcess:
            return 0


def _kill(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    process.kill()
    process.wait()
    with contextlib.suppress(BrokenPipeError):
        process.stdin.close()


def _receive(stream: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    """Queue every message of the other process, and then None."""
    try:
        with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(stream))
    finally:
        messages.put(None)


def serve() -> None:
    """The child's side: open the model, then answer until the parent is gone, even by kill -9."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints must not mix with the replies
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def receive_then_exit() -> None:
        try:
            _receive(sys.stdin.buffer, requests)
        finally:
            os._exit(0)

    threading.Thread(target=receive_then_exit, daemon=True).start()
    model = None
    for action, argument in iter(requests.get, None):
        try:
            if model is None:
                model = action(*argument)
                reply = True, {name: getattr(model, name, None) for name in ATTRIBUTES}
            else:
                reply = True, getattr(model, action)(argument)
        except OsnrbenchError as failure:
            reply = False, str(failure)  # type: ignore[assignment]
        except Exception as failure:
            name = getattr(model, "name", "the model")
            reply = False, f"{name} failed: {str(failure) or type(failure).__name__}"  # type: ignore[assignment]
        pickle.dump(reply, replies)
        replies.flush()
    threading.Event().wait()  # the receiving thread ends the process
