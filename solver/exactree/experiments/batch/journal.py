"""The output folder and its results.jsonl, which only ever grows by whole lines."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import BinaryIO

from exactree.experiments.batch.jobs import (
    RECORD_VERSION,
    BatchJob,
    JobKey,
    Record,
    heuristic_key,
    job_key,
)
from exactree.runtime.extras import needs
from exactree_models.errors import InputError

RESULTS = "results.jsonl"
REPORT = "report.html"
WORST = "worst"
TABLE_NAMES = ("greedy", "instances", "slack", "depths", "engines", "jobs")
_OUTPUTS = {REPORT, *(name + suffix for name in TABLE_NAMES for suffix in (".csv", ".tex", ".pdf"))}
_LATER = ("options", "certify", "heuristic", "function_sha256", "function", "in_memory")
_REQUIRED = {field.name for field in fields(BatchJob) if field.name not in _LATER} | {
    "status",
    "stopped",
    "value",
    "lower_bound",
}


def is_batch_output(path: Path) -> bool:
    if path.parent.name == WORST and re.match("[0-9a-f]{8}-", path.name):
        return path.parent.with_name(RESULTS).exists()
    return path.name in _OUTPUTS and path.with_name(RESULTS).exists()


class Journal:
    """The records in an open results.jsonl."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        #: The newest record of each job.
        self.latest: dict[JobKey, Record] = {}
        kept, is_ended = 0, True
        with open(file.name, "rb") as earlier:
            for number, line in enumerate(earlier, 1):
                record = _parsed(line)
                if record is None and line.startswith(b"{") and not line.endswith(b"\n"):
                    file.truncate(kept)  # A killed run was writing this line.
                    break
                if line.strip():
                    self._keep(_checked(record, file.name, number))
                kept, is_ended = kept + len(line), line.endswith(b"\n")
        if not is_ended:
            file.write(b"\n")

    def _keep(self, record: Record) -> None:
        self.latest.pop(key := job_key(record), None)
        self.latest[key] = record

    def append(self, record: Record) -> None:
        self._file.write(json.dumps(record, allow_nan=False).encode() + b"\n")
        self._file.flush()
        self._keep(record)

    def settles(self, job: BatchJob) -> bool:
        """Whether the job has a record that another run would not improve."""
        earlier = self.latest.get(job.key)
        return earlier is not None and job.is_settled_by(earlier)

    def earlier_names(self, planned: dict[str, str | None]) -> dict[str, str]:
        """The recorded names of those instances that have moved, or are reached by another path."""
        recorded = {record["instance"]: record["sha256"] for record in self.latest.values()}
        at_place, vanished = {}, defaultdict(list)
        for name in sorted(recorded.keys() - planned.keys(), reverse=True):
            if os.path.exists(name):
                at_place[os.path.realpath(name)] = name
            else:
                vanished[Path(name).name, recorded[name]].append(name)
        names = {}
        for name in sorted(planned.keys() - recorded.keys()):
            if at_place and (same := at_place.pop(os.path.realpath(name), None)):
                names[name] = same
            elif alike := vanished.get((Path(name).name, planned[name])):
                names[name] = alike.pop()
        return names

    def current(self, planned: Iterable[BatchJob]) -> list[Record]:
        """The records of each instance's present content, and of each function's present code."""
        records = self.latest.values()
        known = [*records, *map(vars, planned)]
        contents = {each["instance"]: each["sha256"] for each in known}
        codes = {heuristic_key(each): each.get("function_sha256") for each in known}
        return [
            record
            for record in records
            if contents[record["instance"]] == record["sha256"]
            and codes[heuristic_key(record)] == record.get("function_sha256")
        ]


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    with needs("bench"):
        import locket

    if folder.exists() and not folder.is_dir():
        raise InputError("the output must be a folder, and this is a file", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / RESULTS).exists() and (taken := _OUTPUTS.intersection(os.listdir(folder))):
        raise InputError(f"the report would replace {min(taken)}; choose a new folder", str(folder))
    lock = locket.lock_file(str(folder / ".lock"), timeout=0)
    try:
        with lock, open(folder / RESULTS, "ab") as file:
            yield Journal(file)
    except locket.LockError:
        raise InputError("another batch is writing to this folder", str(folder)) from None


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _checked(record: object, file: str, line: int) -> Record:
    if isinstance(record, dict) and record.get("version", RECORD_VERSION) != RECORD_VERSION:
        cause = f"this record has version {record['version']}, and exactree reads {RECORD_VERSION}"
        raise InputError(cause, file, line)
    if not isinstance(record, dict) or not record.keys() >= _REQUIRED:
        raise InputError("this is not a job's record; delete the line to go on", file, line)
    return record
