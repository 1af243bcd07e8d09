"""One clock and one stop signal for everything that a command does."""

import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from enum import StrEnum
from numbers import Real
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from exactree.runtime.interrupts import is_importing
from exactree_models.errors import InputError

T = TypeVar("T")

TICK_SECONDS = 0.01
# How long stopped work may take to hand in what it has. After that it is unwound by force.
GRACE_SECONDS = 0.3
# Native code cannot be unwound, so it is waited for. Only a call that hangs takes longer than this.
PATIENCE_SECONDS = 5.0

current: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class Stop(StrEnum):
    """Why work ended. This says nothing about what was proved."""

    FINISHED = "finished"
    TIME_LIMIT = "time-limit"
    INTERRUPTED = "interrupted"
    MEMORY_LIMIT = "memory-limit"
    #: The problem is past a fixed limit of the engines, so more time or memory would not help.
    SIZE_LIMIT = "size-limit"


class Timing(NamedTuple):
    """How a run ended, as every result reports it."""

    stopped: Stop
    seconds: float
    loading_seconds: float


class Stopped(Exception):
    """Unwinds work whose deadline has passed."""


class _Dismissed(BaseException):
    """Unwinds work from wherever it stands. Its state may be torn, so no engine catches this."""


class Deadline:
    """Python code calls `check()`. Kernels poll `flag` with `kernels.is_set`.

    A deadline made inside supervised work also ends with the outer one, and pauses its clock.
    """

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and float(seconds) >= 0):
            raise InputError(f"the time limit must be at least 0 seconds, not {seconds!r}")
        self.limit = math.inf if seconds is None else seconds
        self._kept_back = 0.0
        self.flag = np.zeros(1, np.int64)
        self.reason = Stop.FINISHED
        self._outer = current.get()
        self._started = time.perf_counter()
        self._lock: threading.RLock = self._outer._lock if self._outer else threading.RLock()
        self._loaders = 0
        self._loading_since = 0.0
        self._loaded_seconds = 0.0

    @property
    def loading_seconds(self) -> float:
        """Time spent on imports and on loading or compiling kernels. The clock leaves it out."""
        with self._lock:
            running = time.perf_counter() - self._loading_since if self._loaders else 0.0
            return self._loaded_seconds + running

    @property
    def seconds(self) -> float:
        with self._lock:
            return max(0.0, time.perf_counter() - self._started - self.loading_seconds)

    @property
    def remaining(self) -> float:
        return 0.0 if self.flag[0] else max(0.0, self.limit - self._kept_back - self.seconds)

    @property
    def expired(self) -> bool:
        if self._outer and self._outer.expired:
            self.stop(self._outer.reason)
        elif self.seconds >= self.limit - self._kept_back:
            self.stop(Stop.TIME_LIMIT)
        return bool(self.flag[0])

    def keep_back(self, seconds: float) -> None:
        """Ends the work sooner by the most that is asked, for a later step. The work keeps half."""
        self._kept_back = min(max(self._kept_back, seconds), self.limit / 2)

    def timing(self, *, finished: bool = False) -> Timing:
        """The times so far. Work that is `finished` was not stopped, even if it ended late."""
        return Timing(
            Stop.FINISHED if finished else self.reason, self.seconds, self.loading_seconds
        )

    def stop(self, reason: Stop) -> None:
        if not self.flag[0]:
            self.reason = reason
            self.flag[0] = 1

    def check(self) -> None:
        if self.expired:
            raise Stopped

    def pause(self) -> None:
        with self._lock:
            if self._outer:
                self._outer.pause()
            self._loaders += 1
            if self._loaders == 1:
                self._loading_since = time.perf_counter()

    def resume(self) -> None:
        with self._lock:
            if self._outer:
                self._outer.resume()
            self._loaded_seconds, self._loading_since = self.loading_seconds, time.perf_counter()
            self._loaders -= 1

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Goes around the late import of a heavy module."""
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def run(self, work: Callable[[], T], tick: Callable[[], None] | None = None) -> T | None:
        """What `work` returns, or None if time runs out or Ctrl-C is pressed first.

        The work runs in a thread of its own, because only a free main thread sees Ctrl-C. It must
        publish each result as it gets it. Afterwards `reason` says why it ended, and the thread is
        gone, with all that it started.
        """
        token = current.set(self)
        try:
            worker = _Worker(work, is_supervised=True)
        finally:
            current.reset(token)
        with _never_dismissed():  # This heeds every outer deadline, and ends its own worker.
            self._supervise(worker, tick)
        with suppress(Stopped, _Dismissed):
            if worker.outcome.done():
                return worker.outcome.result()
        return None

    def _supervise(self, worker: "_Worker[T]", tick: Callable[[], None] | None) -> None:
        try:
            worker.start()
            while not worker.ends_within(min(TICK_SECONDS, self.remaining)) and not self.expired:
                if tick:
                    tick()
        except KeyboardInterrupt:
            self.stop(Stop.INTERRUPTED)
        except BaseException:
            self.stop(Stop.INTERRUPTED)
            raise
        finally:
            self._wind_up(worker)

    def _wind_up(self, worker: "_Worker[T]") -> None:
        """Waits for stopped work to end, and ends it if it does not look at the deadline."""
        stopped_at = self.seconds
        with suppress(KeyboardInterrupt):  # The user will not wait.
            while worker.is_alive() and not worker.ends_within(TICK_SECONDS):
                with self._lock:
                    waited = self.seconds - stopped_at
                    # Compiling cannot be broken off, and takes too long to wait for after Ctrl-C.
                    is_compiling = self._loaders and self.reason is Stop.INTERRUPTED
                    if is_compiling or waited > PATIENCE_SECONDS:
                        return
                    if waited > GRACE_SECONDS and not self._loaders:
                        worker.dismiss()


class _Worker(threading.Thread, Generic[T]):
    """A thread that shares its maker's deadline, and outlives the workers that it starts."""

    def __init__(self, work: Callable[[], T], *, is_supervised: bool = False) -> None:
        super().__init__(daemon=True)
        self._is_supervised = is_supervised
        self.outcome: Future[T] = Future()
        self._work, self._variables = work, copy_context()
        self._children: list[_Worker[Any]] = []
        self._may_dismiss = False
        self._dismissing = threading.Lock()
        self._ended = threading.Event()

    def start(self) -> None:
        if not isinstance(parent := threading.current_thread(), _Worker):
            super().start()
            return
        # Until a new thread runs it goes by its parent's id, and would get the parent's dismissal.
        with parent._dismissing:
            parent._children = [*filter(threading.Thread.is_alive, parent._children), self]
            super().start()

    def run(self) -> None:
        try:
            self.outcome.set_result(self._dismissable_work())
        except BaseException as error:
            self.outcome.set_exception(error)
        for child in filter(threading.Thread.is_alive, self._children):
            child.join()
        self._ended.set()

    def _dismissable_work(self) -> T:
        try:
            # The others run native solvers, whose callbacks must not raise.
            self._may_dismiss = self._is_supervised
            return self._variables.run(self._work)
        except Exception as error:
            # A dismissal that falls inside a wait tears its lock, which then raises in its place.
            if isinstance(error.__context__, _Dismissed):
                raise _Dismissed from error
            raise
        finally:
            with self._dismissing:
                self._may_dismiss = False

    def ends_within(self, seconds: float) -> bool:
        # Ctrl-C inside `join` can mark a running thread as ended, so the long wait is on an event.
        if has_ended := self._ended.wait(seconds):
            self.join()
        return has_ended

    def dismiss(self) -> None:
        """Raises an exception in the thread, once, as Ctrl-C does in the main thread."""
        for child in self._children:
            child.dismiss()
        with self._dismissing:
            ident = self.ident or 0
            if self._may_dismiss and not is_importing(sys._current_frames().get(ident)):
                self._may_dismiss = False
                if not isinstance(sys.unraisablehook, _Rearming):
                    sys.unraisablehook = _Rearming(sys.unraisablehook)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(_Dismissed)
                )


@contextmanager
def _never_dismissed() -> Iterator[None]:
    """Python's threads and events do not survive an exception that may fall anywhere."""
    if not isinstance(worker := threading.current_thread(), _Worker):
        yield
        return
    with worker._dismissing:
        could_dismiss, worker._may_dismiss = worker._may_dismiss, False
    try:
        yield
    finally:
        worker._may_dismiss = could_dismiss


class _Rearming:
    """Python drops an exception that falls in a finalizer. A dismissal must then come again."""

    def __init__(self, hook: Callable[[Any], object]) -> None:
        self._hook = hook

    def __call__(self, dropped: Any) -> None:
        worker = threading.current_thread()
        if dropped.exc_type is _Dismissed and isinstance(worker, _Worker):
            worker._may_dismiss = True
        else:
            self._hook(dropped)


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Starts work in a daemon thread that shares the caller's deadline."""
    worker = _Worker(work)
    worker.start()
    return worker.outcome
