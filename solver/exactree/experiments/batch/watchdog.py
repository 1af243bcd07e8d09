"""Hard limits. A worker's thread hands each job to a child process, watches it, and may kill it.

A child is used again for as long as its jobs end by themselves, since starting one takes a second.
"""

import hashlib
import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil

from exactree.experiments.batch.jobs import BatchJob, JobFailure, Record
from exactree.runtime.deadline import Deadline, Stop

# How long after its time limit a job is killed. Engines stop by themselves well before.
SECONDS_BEFORE_KILL = 2.0
# The same for all of a job's importing and compiling, which its clock leaves out.
MOST_LOADING_SECONDS = 900.0
POLL_SECONDS = 0.01
ATTEMPTS_TO_START = 3


class Child:
    """A process that runs `runner`."""

    def __init__(self) -> None:
        # In a session of its own it does not see Ctrl-C, and so reports no half-done job.
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "exactree.experiments.batch.runner"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._messages: queue.SimpleQueue[Record | str | None] = queue.SimpleQueue()
        self._about: Record = {}
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        with suppress(OSError, ValueError), self._process:
            for line in self._process.stdout:
                self._messages.put(json.loads(line))
        self._messages.put(None)

    def becomes_ready(self) -> bool:
        with suppress(queue.Empty):
            if isinstance(greeting := self._messages.get(timeout=MOST_LOADING_SECONDS), dict):
                self._about = greeting
        return bool(self._about)

    def kill(self) -> None:
        """Returns once the process is gone, so that the next job has its memory."""
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._listener.join()

    def do(self, job: BatchJob, path: Path) -> Record:
        """The job's outcome, or the limit that it passed. The caller then kills the process."""
        with suppress(OSError, ValueError):  # If it is dead, the next message says so.
            self._process.stdin.write(json.dumps([asdict(job), str(path)]).encode() + b"\n")
            self._process.stdin.flush()
        clock = Deadline(None if job.time_limit is None else job.time_limit + SECONDS_BEFORE_KILL)
        peak, outcome = 0.0, None
        while outcome is None:
            outcome = self._next_outcome(clock)
            with suppress(psutil.Error):
                peak = max(peak, self._process.memory_info().rss / 2**20)
            if peak > job.memory_limit:
                error = f"killed at {peak:,.0f} MB, past the limit of {job.memory_limit:,} MB"
                outcome = {"stopped": Stop.MEMORY_LIMIT, "error": error}
            elif not outcome and (clock.expired or clock.loading_seconds > MOST_LOADING_SECONDS):
                error = f"killed after {clock.seconds + clock.loading_seconds:.1f} s"
                outcome = {"stopped": Stop.TIME_LIMIT, "error": error}
        return {"seconds": clock.seconds, **outcome, "memory_mb": round(peak, 1), **self._about}

    def _next_outcome(self, clock: Deadline) -> Record | None:
        try:
            message = self._messages.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        if message is None:
            error = f"the job's process ended with code {self._process.wait()}"
            return {"stopped": JobFailure.CRASH, "error": error}
        if isinstance(message, dict):
            return message
        (clock.pause if message == "pause" else clock.resume)()
        return None


class ChildPool:
    """One batch's children on one worker."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._living: set[Child] = set()
        self._closed = False

    def do(self, job: BatchJob, path: Path) -> Record:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        child = idle or self._started()
        outcome = child.do(job, path)
        if idle and outcome["stopped"] in (Stop.MEMORY_LIMIT, JobFailure.CRASH):
            # Earlier jobs may be to blame, so only a new process can fail for good.
            self._retire(child)
            child = self._started()
            outcome = child.do(job, path)
        if "error" in outcome and outcome["stopped"] != JobFailure.BAD_INPUT:
            self._retire(child)
        else:
            with self._lock:
                self._idle.append(child)
        return outcome

    def _started(self) -> Child:
        for _ in range(ATTEMPTS_TO_START):
            with self._lock:
                if self._closed:
                    break
                self._living.add(child := Child())
            if child.becomes_ready():
                return child
            self._retire(child)
        raise ChildProcessError("a worker could not start a process for its jobs")

    def _retire(self, child: Child) -> None:
        child.kill()
        with self._lock:
            self._living.discard(child)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            living, self._idle = list(self._living), []
        for child in living:
            self._retire(child)


_pools: defaultdict[str, ChildPool] = defaultdict(ChildPool)
_pools_lock = threading.Lock()


def _pool(batch: str) -> ChildPool:
    with _pools_lock:
        return _pools[batch]


def perform(batch: str, job: BatchJob, content: bytes) -> Record:
    """The dask task. The instance comes with it, so that workers need no shared disk."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="exactree-") as folder:
        (path := Path(folder, job.file_name)).write_bytes(content)
        outcome = _pool(batch).do(job, path)
    sha256 = job.sha256 if job.in_memory else hashlib.sha256(content).hexdigest()
    return job.record(**outcome, sha256=sha256, wall_seconds=time.perf_counter() - started)


def close_pool(batch: str) -> None:
    _pool(batch).close()
