"""A job is one instance, one measure and one engine. Its record is one line of results.jsonl."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeAlias

from exactree.api.results import Status
from exactree.runtime.deadline import Stop
from exactree_models.costs import Cost, Queries, TreeKind, costs_named
from exactree_models.errors import InputError, unknown

Record: TypeAlias = dict[str, Any]
JobKey: TypeAlias = tuple[object, ...]

RECORD_VERSION = 1
BOUNDS, HEURISTICS, REDUCT = "bounds", "heuristics", "reduct"
_PREFIXES = {
    "": (TreeKind.DDT, Queries.ATTRIBUTES),
    "ndt": (TreeKind.NDT, Queries.ATTRIBUTES),
    **{kind.value: (TreeKind.DDT, kind) for kind in Queries if kind is not Queries.ATTRIBUTES},
}


class JobFailure(StrEnum):
    """Why a job has no result. These join the values of `Stop` in a record's `stopped`."""

    BAD_INPUT = "bad-input"
    CRASH = "crash"
    WRONG_ANSWER = "wrong-answer"
    WORKER_LOST = "worker-lost"


class TreeMeasure(NamedTuple):
    """The arguments of `solve` that a measure such as `depth,nodes` or `ndt:depth` stands for."""

    minimize: str
    tree: TreeKind
    queries: Queries

    @classmethod
    def parse(cls, measure: str) -> "TreeMeasure":
        prefix, _, minimize = measure.rpartition(":")
        if prefix not in _PREFIXES:
            raise unknown("prefix of a measure called", prefix, filter(None, _PREFIXES))
        try:
            return cls(",".join(costs_named(minimize)), *_PREFIXES[prefix])
        except InputError:
            measures = [*map(str, Cost), BOUNDS, HEURISTICS, REDUCT]
            raise unknown("measure", minimize, measures) from None


@dataclass(frozen=True)
class BatchJob:
    instance: str
    sha256: str | None
    group: str
    measure: str
    #: None for the measures that have no choice of engine.
    engine: str | None
    task: str | None
    #: Arguments of `read`.
    reading: dict[str, Any]
    seed: int
    time_limit: float | None
    memory_limit: int
    #: Further arguments of `solve`, such as its caps. A record without this key has none.
    options: dict[str, Any] = field(default_factory=dict)
    certify: bool = False
    #: The name of a greedy job's heuristic or, with the measure `bounds`, of algorithm U's γ.
    heuristic: str | None = None
    #: Its hash, and its parcel as text. No record keeps the parcel, so none can run code.
    function_sha256: str | None = None
    function: str | None = field(default=None, repr=False)
    #: Whether the instance comes as a parcel, and not as a file's content.
    in_memory: bool = False

    @property
    def file_name(self) -> str:
        return "parcel" if self.in_memory else PurePosixPath(self.instance).name

    @property
    def key(self) -> JobKey:
        return job_key(vars(self))

    def record(self, **outcome: object) -> Record:
        blank = dict.fromkeys(["value", "lower_bound", "seconds", "memory_mb", "error"])
        unproved = {"status": Status.UNKNOWN.value, "stopped": Stop.FINISHED.value, **blank}
        asked = {key: value for key, value in asdict(self).items() if key != "function"}
        return {"version": RECORD_VERSION, **asked, **unproved, **outcome}

    def is_settled_by(self, record: Record) -> bool:
        """Whether this job's earlier record stands. Only asking for more is worth another run."""
        if self.certify and not record.get("certify"):
            return False
        if record["stopped"] == Stop.TIME_LIMIT:
            earlier = record["time_limit"]
            return earlier is None or (self.time_limit is not None and self.time_limit <= earlier)
        had_less = self.memory_limit > record["memory_limit"]
        return not (record["stopped"] == Stop.MEMORY_LIMIT and had_less)


def problem_key(record: Record) -> tuple[object, ...]:
    """What was solved."""
    reading = json.dumps(record["reading"], sort_keys=True)
    return record["instance"], record["sha256"], record["task"], reading


def job_key(record: Record) -> JobKey:
    """What was asked. A job with other limits is still the same job."""
    method = record["engine"], record.get("heuristic"), record.get("function_sha256")
    return *problem_key(record), measure_with_options(record), *method, record["seed"]


def heuristic_key(record: Record) -> tuple[bool, str | None]:
    """A γ and a heuristic may share a name."""
    return record["measure"] == BOUNDS, record.get("heuristic")


def measure_with_options(record: Record, measure: str | None = None) -> str:
    """The name of an optimum, such as "errors max_depth=3". By default it is the record's own."""
    options = (f"{name}={value}" for name, value in sorted(record.get("options", {}).items()))
    return " ".join([measure or record["measure"], *options])
