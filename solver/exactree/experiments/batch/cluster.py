"""Jobs out to a dask cluster, and their records back as they end."""

import logging
import secrets
import tempfile
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from exactree.experiments.batch.jobs import BatchJob, JobFailure, Record
from exactree.experiments.batch.suites import PlannedJob
from exactree.runtime.extras import needs
from exactree_models.errors import InputError

with needs("bench"):
    import dask
    import distributed

from exactree.experiments.batch.watchdog import close_pool, perform

LOOPBACK = "127.0.0.1"
# What may be on its way at once. The rest waits on disk.
MOST_JOBS_SENT = 2_000
MOST_BYTES_SENT = 2**28
CONNECT_SECONDS = 10

_log = logging.getLogger("exactree")


def run_jobs(
    planned: Sequence[PlannedJob], scheduler: str | None, workers: int | None
) -> Generator[Record, None, None]:
    """Each job's record, in the order of ending."""
    batch = secrets.token_hex(8)
    with _client(scheduler, workers, len(planned)) as client:
        sent: dict[Any, tuple[BatchJob, int]] = {}
        bytes_sent = 0
        ended = distributed.as_completed(loop=client.loop, with_results=True, raise_errors=False)
        try:
            for number, (job, load) in enumerate(planned):
                try:
                    content = load()
                except InputError as error:
                    yield job.record(stopped=JobFailure.BAD_INPUT, error=str(error))
                    continue
                future = client.submit(perform, batch, job, content, key=f"job-{batch}-{number}")
                sent[future], bytes_sent = (job, len(content)), bytes_sent + len(content)
                ended.add(future)
                while (
                    ended.has_ready() or len(sent) >= MOST_JOBS_SENT or bytes_sent > MOST_BYTES_SENT
                ):
                    future, result = next(ended)
                    done, size = sent.pop(future)
                    bytes_sent -= size
                    yield _record(done, result)
            for future, result in ended:
                yield _record(sent.pop(future)[0], result)
        finally:
            if scheduler is None:
                close_pool(batch)
            elif client.status == "running":
                with suppress(OSError):
                    client.cancel(list(sent))
                    client.run(close_pool, batch, on_error="ignore")


def _record(job: BatchJob, result: Any) -> Record:
    """A fault of the cluster ends the batch with no record, so that a later run does the job."""
    if isinstance(result, dict):
        return result
    if isinstance(result, CancelledError):
        raise InputError("the scheduler went away; run the same command again to resume")
    _, error, _ = result
    if isinstance(error, distributed.KilledWorker):
        return job.record(
            stopped=JobFailure.WORKER_LOST, error="each worker that took this job died"
        )
    raise InputError(f"the cluster cannot run jobs: {error!r}. Does it have this exactree?")


@contextmanager
def _client(scheduler: str | None, workers: int | None, jobs: int) -> Iterator[Any]:
    settings = {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        # Jobs run in child processes, where dask's sampling profiler would see nothing.
        "distributed.worker.profile.enabled": False,
    }
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(settings))
        dask_log = logging.getLogger("distributed")
        stack.callback(dask_log.setLevel, dask_log.level)
        dask_log.setLevel(logging.CRITICAL)
        if scheduler is None:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="exactree-"))
            threads = min(workers or dask.system.CPU_COUNT, jobs)
            scheduler = stack.enter_context(_local_cluster(threads, scratch)).scheduler_address
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no dask scheduler answers at {scheduler}: {error}") from None
        stack.callback(client.close)
        if not client.nthreads():
            _log.warning("the scheduler has no workers yet; waiting for one")
        yield client


def _local_cluster(threads: int, scratch: str) -> Any:
    """One worker in this process will do, since its threads only watch the jobs' processes."""
    return distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=threads,
        processes=False,
        memory_limit=None,
        local_directory=scratch,
        # Dask's in-process protocol would look up this machine's outside address.
        protocol="tcp://",
        host=LOOPBACK,
        # The scheduler opens an HTTP port even with no dashboard: by default 8787, for everyone.
        dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
    )
