"""The child process that does jobs, one after another, until its parent kills it or goes away.

Each message is a line of JSON. Jobs come in on stdin. Out on stdout go the host and the versions,
once, and then "pause", "resume" and each job's outcome.
"""

import json
import logging
import os
import platform
import queue
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

from exactree.experiments.batch.jobs import BatchJob
from exactree.experiments.batch.measurements import measure
from exactree.runtime import deadline

IDLE_SECONDS = 60
_LIBRARIES = ("exactree", "numba", "numpy", "ortools", "python-sat")


class _Parent(deadline.Deadline):
    """Every job's deadline nests in this one, so the parent's clock also stops for compiling."""

    def __init__(self, pipe: TextIO) -> None:
        super().__init__()
        self._pipe = pipe

    def send(self, message: object) -> None:
        with self._lock:
            print(json.dumps(message), file=self._pipe, flush=True)

    def pause(self) -> None:
        self.send("pause")

    def resume(self) -> None:
        self.send("resume")


def _listen(orders: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        orders.put(line)
    os._exit(0)  # The parent is gone, perhaps killed in the middle of a job.


def _work_goes_on(own_threads: set[threading.Thread]) -> bool:
    others = set(threading.enumerate()) - own_threads
    for thread in others:
        thread.join(deadline.TICK_SECONDS)
    return any(thread.is_alive() for thread in others)


def main() -> None:
    parent = _Parent(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)  # Whatever a library prints must not reach the pipe.
    logging.disable()
    sys.set_int_max_str_digits(0)
    deadline.current.set(parent)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    own_threads = set(threading.enumerate())
    versions = {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    with suppress(queue.Empty, BrokenPipeError):
        parent.send({"host": platform.node(), "versions": versions})
        while True:
            job, path = json.loads(orders.get(timeout=IDLE_SECONDS))
            parent.send(outcome := measure(BatchJob(**job), Path(path)))
            if outcome["stopped"] == deadline.Stop.TIME_LIMIT and _work_goes_on(own_threads):
                break  # It would slow the next job down. The parent starts a new process.
    os._exit(0)


if __name__ == "__main__":
    main()
