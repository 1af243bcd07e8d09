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

from exactree.api.results import BaseResult
from exactree.experiments.batch.claims import Findings
from exactree.experiments.batch.contenders import Functions, gammas_of, heuristics_of
from exactree.experiments.batch.jobs import JobKey, Record
from exactree.experiments.batch.journal import REPORT, RESULTS, Journal, open_journal
from exactree.experiments.batch.suites import PlannedJob, plan
from exactree.experiments.report.page import write_report
from exactree.io.arguments import ProblemLike
from exactree.io.files import Location
from exactree.io.problems import read_problem
from exactree.io.text import located
from exactree.runtime.deadline import Stop, Timing
from exactree.runtime.run import Settings
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.values import printable

SHOWN_ERRORS = 10

_log = logging.getLogger("exactree")


class BatchProgress(NamedTuple):
    done: int
    total: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.done:,} of {self.total:,} jobs done in {self.seconds:.0f} s"


@dataclass(frozen=True, kw_only=True)
class BenchResult(BaseResult):
    """What `bench` returns. Its `seconds` are those of the whole batch, with its report.

    Attributes
    ----------
    folder : Path
        Where results.jsonl and the report are.
    jobs, ran, resumed : int
        How many jobs were asked for, how many of them this call ran, and how many it found done.
    records : tuple of dict
        The line of results.jsonl for each job that was asked for, whenever it ran.
    statuses : dict
        How many of the records have each status.
    failures : list of dict
        The records that have an error.
    faults : tuple of str
        The contradictions among all the records in the folder.
    """

    json_keys = ("jobs", "ran", "resumed", "statuses", "faults")

    folder: Path
    jobs: int
    ran: int
    resumed: int
    records: tuple[Record, ...] = field(repr=False)
    faults: tuple[str, ...]

    @property
    def statuses(self) -> dict[str, int]:
        return dict(Counter(record["status"] for record in self.records).most_common())

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record["error"] is not None]

    def _more_json(self) -> dict[str, object]:
        files = {"results": str(self.folder / RESULTS), "report": str(self.folder / REPORT)}
        return {"failed": len(self.failures), **files}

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
    """A batch's results contradict each other, a check or a theorem. All of them were saved.

    Attributes
    ----------
    result : BenchResult
        What `bench` would have returned. Its `faults` are the contradictions.
    """

    def __init__(self, result: BenchResult) -> None:
        super().__init__("\n".join(result.faults))
        self.result = result


def bench(
    paths: ProblemLike | Iterable[ProblemLike] | Mapping[str, ProblemLike],
    out: Location,
    *,
    measures: Sequence[str] | None = None,
    engines: Sequence[str] | None = None,
    heuristic: Functions | None = None,
    gamma: Functions | None = None,
    task: str | None = None,
    reading: Mapping[str, object] | None = None,
    options: Mapping[str, object] | None = None,
    time_limit: float | None = None,
    memory: int | None = None,
    seed: int | None = None,
    certify: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[BatchProgress], object] | None = None,
) -> BenchResult:
    """Runs every instance with every measure and engine, cross-checks them, and writes a report.

    Only the jobs that `out` does not hold yet are run, so the same call resumes a batch. The
    options that are given override the settings of a suite. It needs the `bench` extra.

    Parameters
    ----------
    paths
        Instance files, folders of them, or TOML suites. Problems in memory may stand among them,
        and are called problem-1, problem-2 and so on. A mapping gives them other names.
    out
        The folder for results.jsonl, report.html and its tables.
    measures
        What a job computes: "bounds" (the default), "heuristics", "reduct", or what `solve`
        minimizes, such as "errors", "depth,nodes", "ndt:depth" or "hypotheses:depth".
    engines
        Any of "auto" (the default), "search", "sat", "cpsat" and "greedy". With no `measures`,
        they run on "depth" and "ndt:depth", beside "bounds". Keys get just "depth".
    heuristic
        One as `solve` takes it, a list of them, or a mapping from names. Each gets a greedy job
        beside the `engines`, for each measure of deterministic trees. That is "depth" by default.
    gamma
        Likewise for measures of `algorithm_u`. Each gets a job of "bounds", which checks the
        logarithmic bound wherever the measure meets its conditions.
    task
        What the rule systems among the instances answer, as in `solve`.
    reading
        Arguments of `read`, for every instance.
    options
        Arguments of `solve`, for the measures of trees: the caps, `splits`, and those on errors,
        as in {"max_depth": 3}. With a list of values, each gets a job.
    time_limit
        Seconds for each job, reading included. The default is 60, and `math.inf` lifts the limit.
    memory
        MB for each job's whole process. The default is 4096.
    seed
        Seeds the engines, and is the first seed of a family. The default is 0.
    certify
        Whether each job has its lower bound checked, as in `solve`. Its record says `certified`.
    workers
        How many jobs run at once. The default is one for each core.
    scheduler
        The address of a dask cluster to run on, in place of this machine.
    progress
        Called after each job with an object that has `done`, `total` and `seconds`.

    Returns
    -------
    BenchResult
        Each job's record, and how many have each status.

    Raises
    ------
    DisagreementError
        If results contradict each other, once all the jobs have run.

    Examples
    --------
    >>> import exactree, tempfile
    >>> with tempfile.TemporaryDirectory() as out:
    ...     exactree.bench("instances/reducts", out, measures=["reduct"], workers=1).statuses
    {'optimal': 2}
    """
    started = time.perf_counter()
    if workers is not None:
        if scheduler:
            raise InputError("a scheduler has its own workers; give only one of the two")
        Settings(workers=workers)  # Refuses a bad number.
    settings: dict[str, object] = {"measures": measures, "engines": engines, "task": task}
    settings |= {"options": options or None, "certify": certify}
    settings |= {"reading": reading, "time_limit": time_limit, "memory": memory, "seed": seed}
    given = {key: value for key, value in settings.items() if value is not None}
    files, problems = _instances(paths, reading or {})
    planned = plan(
        files, given, problems, heuristics=heuristics_of(heuristic), gammas=gammas_of(gamma)
    )

    with open_journal(folder := Path(out)) as journal:
        wanted = _under_recorded_names(planned, journal)
        jobs = [job for job, _ in wanted.values()]
        due = [each for each in wanted.values() if not journal.settles(each.job)]
        resumed, ran, stopped = len(wanted) - len(due), 0, Stop.FINISHED

        def show_progress() -> None:
            if progress:
                progress(BatchProgress(resumed + ran, len(wanted), time.perf_counter() - started))

        try:
            if due:
                from exactree.experiments.batch.cluster import run_jobs

                show_progress()
                findings = Findings(journal.current(jobs))
                with closing(run_jobs(due, scheduler, workers)) as ending:
                    for record in ending:
                        journal.append(record)
                        ran += 1
                        for fault in findings.add(record):
                            _log.error("FAULT: %s", printable(fault))
                        show_progress()
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPTED
        # A job that ran again has replaced its record, so the claims are gathered afresh.
        records = journal.current(jobs)
        write_report(records, findings := Findings(records), folder, wanted.values())

    result = BenchResult(
        folder=folder,
        jobs=len(wanted),
        ran=ran,
        resumed=resumed,
        records=tuple(journal.latest[key] for key in wanted if key in journal.latest),
        faults=tuple(findings.faults),
        timing=Timing(stopped, time.perf_counter() - started, 0.0),
    )
    if result.faults:
        raise DisagreementError(result)
    return result


def _instances(given: Any, reading: Any) -> tuple[list[Location], dict[str, Problem | Key]]:
    """The paths, and the problems by name."""
    files, named = [], {}
    if isinstance(given, Mapping):
        named = {str(name): each for name, each in given.items()}
    else:
        is_one = isinstance(given, str) or hasattr(given, "columns")
        for each in given if isinstance(given, Iterable) and not is_one else [given]:
            if isinstance(each, str | os.PathLike):
                files.append(each)
            else:
                named[f"problem-{len(named) + 1}"] = each
    for name, each in named.items():
        with located(name):
            is_read = isinstance(each, Problem | Key)
            named[name] = each if is_read else read_problem(each, reading)
    return files, named


def _under_recorded_names(
    planned: Sequence[PlannedJob], journal: Journal
) -> dict[JobKey, PlannedJob]:
    """Each job once, by its key. An instance that has moved keeps the name that it first had."""
    names = journal.earlier_names({job.instance: job.sha256 for job, _ in planned})
    renamed = (
        PlannedJob(replace(job, instance=names.get(job.instance, job.instance)), load)
        for job, load in planned
    )
    return {each.job.key: each for each in renamed}
