"""One clock and one stop signal for everything that a command does."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from enum import StrEnum
from numbers import Real
from typing import TypeVar

import numpy as np

from exactree_models.errors import InputError

T = TypeVar("T")

TICK_SECONDS = 0.01
# How long stopped work may take to hand in what it has. After that it is left behind.
GRACE_SECONDS = 0.3

current: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class Stop(StrEnum):
    """Why work ended. This says nothing about what was proved."""

    FINISHED = "finished"
    TIME_LIMIT = "time-limit"
    INTERRUPTED = "interrupted"
    MEMORY_LIMIT = "memory-limit"


class Stopped(Exception):
    """Unwinds work whose deadline has passed."""


class Deadline:
    """Python code calls `check()`. Kernels poll `flag` with `bits.is_set`.

    A deadline made inside supervised work also ends with the outer one, and pauses its clock.
    """

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and float(seconds) >= 0):
            raise InputError(f"the time limit must be at least 0 seconds, not {seconds!r}")
        self.limit = math.inf if seconds is None else seconds
        self.flag = np.zeros(1, np.int64)
        self.reason = Stop.FINISHED
        self._outer = current.get()
        self._started = time.perf_counter()
        self._lock = threading.RLock()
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
        return 0.0 if self.flag[0] else max(0.0, self.limit - self.seconds)

    @property
    def expired(self) -> bool:
        if self._outer and self._outer.expired:
            self.stop(self._outer.reason)
        elif self.seconds >= self.limit:
            self.stop(Stop.TIME_LIMIT)
        return bool(self.flag[0])

    def stop(self, reason: Stop) -> None:
        if not self.flag[0]:
            self.reason = reason
            self.flag[0] = 1

    def check(self) -> None:
        if self.expired:
            raise Stopped

    def pause(self) -> None:
        if self._outer:
            self._outer.pause()
        with self._lock:
            self._loaders += 1
            if self._loaders == 1:
                self._loading_since = time.perf_counter()

    def resume(self) -> None:
        if self._outer:
            self._outer.resume()
        with self._lock:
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

    def supervise(self, work: Callable[[], object], tick: Callable[[], None] | None = None) -> None:
        """Runs `work` until it ends, time runs out or Ctrl-C is pressed.

        The work runs in a thread of its own, because only a free main thread sees Ctrl-C. It must
        publish each result as it gets it. Afterwards `reason` says why it ended.
        """
        token = current.set(self)
        try:
            outcome = in_thread(work)
        finally:
            current.reset(token)
        give_up = math.inf
        while not outcome.done():
            try:
                wait([outcome], min(TICK_SECONDS, self.remaining) or TICK_SECONDS)
                if tick:
                    tick()
            except KeyboardInterrupt:
                self.stop(Stop.INTERRUPTED)
                give_up = min(give_up, time.perf_counter() + GRACE_SECONDS)
            except BaseException:
                self.stop(Stop.INTERRUPTED)
                raise
            if not outcome.done() and self.expired:
                give_up = min(give_up, time.perf_counter() + GRACE_SECONDS)
                if time.perf_counter() >= give_up:
                    return
        if (error := outcome.exception()) and not isinstance(error, Stopped):
            raise error


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Starts work in a daemon thread that shares the caller's deadline."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return outcome
