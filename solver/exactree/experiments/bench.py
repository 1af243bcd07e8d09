"""`bench`: every instance with every measure and engine, into one folder."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from exactree.experiments.claims import Findings
from exactree.experiments.jobs import Record, job_key
from exactree.experiments.journal import REPORT, RESULTS, Journal, open_journal
from exactree.experiments.report import write_report
from exactree.experiments.suite import Planned, plan
from exactree.io.files import Location
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Settings
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.values import printable

SHOWN_ERRORS = 10

_log = logging.getLogger("exactree")


class Progress(NamedTuple):
    done: int
    total: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.done:,} of {self.total:,} jobs done in {self.seconds:.0f} s"


@dataclass(frozen=True)
class BenchResult:
    folder: Path
    #: How many jobs were asked for, and how many of them this call ran or found done.
    jobs: int
    ran: int
    resumed: int
    #: The records of the jobs that were asked for, whenever they ran.
    records: tuple[Record, ...] = field(repr=False)
    faults: tuple[str, ...]
    stopped: Stop
    seconds: float

    @property
    def statuses(self) -> dict[str, int]:
        return dict(Counter(record["status"] for record in self.records).most_common())

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record["error"] is not None]

    def to_json(self) -> dict[str, object]:
        return {
            "jobs": self.jobs,
            "ran": self.ran,
            "resumed": self.resumed,
            "statuses": self.statuses,
            "failed": len(self.failures),
            "faults": list(self.faults),
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "results": str(self.folder / RESULTS),
            "report": str(self.folder / REPORT),
        }

    def __str__(self) -> str:
        lines = [f"{self.ran:,} of {self.jobs:,} jobs ran, and {self.resumed:,} were done before"]
        lines += [f"{status}: {count:,}" for status, count in self.statuses.items()]
        for failed in self.failures[:SHOWN_ERRORS]:
            job = " ".join(filter(None, [failed["instance"], failed["measure"], failed["engine"]]))
            lines.append(f"{failed['stopped']}: {job}: {failed['error']}")
        if (more := len(self.failures) - SHOWN_ERRORS) > 0:
            lines.append(f"… and {more:,} more jobs with an error")
        lines += [f"FAULT: {fault}" for fault in self.faults]
        if self.stopped is Stop.INTERRUPTED:
            lines.append("interrupted; run the same command again to resume")
        return "\n".join(map(printable, [*lines, f"report: {self.folder / REPORT}"]))


class DisagreementError(WrongAnswerError):
    """A batch's results contradict each other, a check or a theorem. All of them were saved."""

    def __init__(self, result: BenchResult) -> None:
        super().__init__("\n".join(result.faults))
        self.result = result


def bench(
    paths: Location | Sequence[Location],
    out: Location,
    *,
    measures: Sequence[str] | None = None,
    engines: Sequence[str] | None = None,
    task: str | None = None,
    reading: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
    memory: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> BenchResult:
    """Runs the jobs that `out` does not hold yet, and writes the report there.

    `paths` are instance files, folders of them, or TOML suites, whose settings the options
    override. `time_limit` (60 s) and `memory` (4096 MB) hold for each job. `reading` holds
    arguments of `read`. `workers` jobs run at once, by default one for each core, unless
    `scheduler` gives the address of a dask cluster.
    """
    started = time.perf_counter()
    if workers is not None:
        if scheduler:
            raise InputError("a scheduler has its own workers; give only one of the two")
        Settings(workers=workers)
    options: dict[str, object] = {"measures": measures, "engines": engines, "task": task}
    options |= {"reading": reading, "time_limit": time_limit, "memory": memory, "seed": seed}
    planned = plan(
        _listed(paths), {key: value for key, value in options.items() if value is not None}
    )
    with open_journal(folder := Path(out)) as journal:
        names = journal.earlier_names({job.instance: job.sha256 for job, _ in planned})
        for at, (job, load) in enumerate(planned):
            if job.instance in names:
                planned[at] = Planned(replace(job, instance=names[job.instance]), load)
        wanted = {job_key(each.job.record()): each for each in planned}
        hashes = {job.instance: job.sha256 for job, _ in planned}
        due = [each for key, each in wanted.items() if _is_due(each, journal.latest.get(key))]
        resumed, ran, stopped = len(wanted) - len(due), 0, Stop.FINISHED

        def count(more: int) -> None:
            nonlocal ran
            ran += more
            if progress:
                progress(Progress(resumed + ran, len(wanted), time.perf_counter() - started))

        try:
            if due:
                _run(due, journal, Findings(journal.current(hashes)), scheduler, workers, count)
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPTED
        records = journal.current(hashes)
        write_report(records, findings := Findings(records), folder)
    asked = tuple(journal.latest[key] for key in wanted if key in journal.latest)
    seconds = time.perf_counter() - started
    faults = tuple(findings.faults)
    result = BenchResult(folder, len(wanted), ran, resumed, asked, faults, stopped, seconds)
    if faults:
        raise DisagreementError(result)
    return result


def _listed(paths: Any) -> list[Location]:
    is_one = isinstance(paths, str) or hasattr(paths, "columns") or not isinstance(paths, Iterable)
    listed = [paths] if is_one else list(paths)
    for path in listed:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"bench takes paths, not a {type(path).__name__}; save it as a file")
    return listed


def _is_due(planned: Planned, earlier: Record | None) -> bool:
    return earlier is None or not planned.job.is_settled_by(earlier)


def _run(
    due: Sequence[Planned],
    journal: Journal,
    findings: Findings,
    scheduler: str | None,
    workers: int | None,
    count: Callable[[int], None],
) -> None:
    from exactree.experiments.cluster import run_jobs

    count(0)
    with closing(run_jobs(due, scheduler, workers)) as records:
        for record in records:
            journal.append(record)
            for fault in findings.add(record):
                _log.error("FAULT: %s", printable(fault))
            count(1)
