"""From paths, options and TOML suites to the jobs of a batch."""

import hashlib
import math
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from exactree import Table
from exactree.experiments.batch.contenders import Contender
from exactree.experiments.batch.jobs import BOUNDS, HEURISTICS, REDUCT, BatchJob, TreeMeasure
from exactree.experiments.batch.journal import is_batch_output
from exactree.experiments.batch.options import option_sets
from exactree.experiments.batch.parcels import packed
from exactree.experiments.generate import family_named, generate, problem_text
from exactree.io.files import Location
from exactree.io.options import ReadOptions
from exactree.io.text import located, read_text
from exactree.runtime.run import EngineName, Settings
from exactree_models import limits
from exactree_models.costs import Queries, TreeKind
from exactree_models.errors import InputError, choose, unknown
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.tasks import task_of

MAX_JOBS = 2_000_000
DEFAULT_TIME_LIMIT = 60.0
# An engine gets half, which is its own default.
DEFAULT_MEMORY_LIMIT_MB = 2 * limits.DEFAULT_MEMORY_MB
INSTANCE_SUFFIXES = (".rules", ".csv", ".tsv", ".xlsx", ".arff", ".tab", ".dmn", ".pla", ".tt")

# For each key of a suite: the types of its value, and how a message describes them.
_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "name": (str, "text"),
    "paths": ((str, list), "a path or a list of paths"),
    "family": (str, "text"),
    "parameters": (dict, "a table"),
    "count": (int, "a whole number"),
    "measures": ((str, list, tuple), "a measure or a list of measures"),
    "engines": ((str, list, tuple), "an engine or a list of engines"),
    "task": (str, "the name of a task"),
    "reading": (dict, "a table"),
    "options": (dict, "a table"),
    "seed": (int, "a whole number"),
    "time_limit": ((int, float), "a number of seconds"),
    "memory": (int, "a whole number of MB"),
    "certify": (bool, "true or false"),
}


class Instance(NamedTuple):
    name: str
    sha256: str | None
    load: Callable[[], bytes]


class PlannedJob(NamedTuple):
    job: BatchJob
    load: Callable[[], bytes]


@dataclass(frozen=True)
class Group:
    """Instances that share their settings: files and folders, a family, or problems in memory."""

    name: str = ""
    paths: Sequence[str] = ()
    family: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    count: int = 1
    measures: Sequence[str] = ()
    engines: Sequence[str] = ()
    task: str | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    time_limit: float = DEFAULT_TIME_LIMIT
    memory: int = DEFAULT_MEMORY_LIMIT_MB
    certify: bool = False
    # A suite is data, and cannot set what follows.
    problems: Mapping[str, Problem | Key] = field(default_factory=dict)
    heuristics: Sequence[Contender] = ()
    gammas: Sequence[Contender] = ()

    @classmethod
    def of(cls, settings: Mapping[str, Any], **from_caller: Any) -> "Group":
        for key, value in settings.items():
            if key not in _KEYS:
                raise unknown("setting", key, _KEYS)
            kinds, described = _KEYS[key]
            if not isinstance(value, kinds) or (isinstance(value, bool) and kinds is not bool):
                raise InputError(f"{key} must be {described}, not {value!r}")
        lists = {
            key: [str(item) for item in _listed(settings[key])]
            for key in settings.keys() & {"paths", "measures", "engines"}
        }
        task = {"task": task_of(settings["task"]).name} if "task" in settings else {}
        return cls(**{**settings, **lists, **task}, **from_caller)

    def __post_init__(self) -> None:
        if bool(self.paths or self.problems) == bool(self.family):
            raise InputError("a group needs either paths or a family")
        if not self.family and (self.parameters or self.count != 1):
            raise InputError("parameters and count go with a family, not with paths")
        if self.count < 1:
            raise InputError(f"count must be at least 1, not {self.count}")
        if not self.time_limit >= 0:
            raise InputError(f"the time limit must be at least 0 seconds, not {self.time_limit}")
        for option, value in self.reading.items():
            if option not in (known := ReadOptions.__annotations__):
                raise unknown("reading option", option, known)
            if not all(isinstance(item, str | int) for item in _listed(value)):
                raise InputError(f"{option} must be text, a whole number or a list of those")
        Settings(seed=self.seed, memory=self.memory)
        if self.options and not any(_is_of_solve(measure) for measure, _ in self.runs()):
            raise InputError(f"{min(self.options)} needs a measure of trees, such as errors")
        if self.heuristics and not any(_has_heuristics(measure) for measure, _ in self.runs()):
            raise InputError("a heuristic needs a measure of deterministic trees, such as depth")

    def runs(self) -> list[tuple[str, str | None]]:
        """The pairs of a measure and an engine."""
        engines = [choose(EngineName, name, "engine").value for name in self.engines]
        # `bounds` picks its own engines, so named ones get its two exact measures.
        default = [BOUNDS, "depth", "ndt:depth"] if engines else [BOUNDS]
        # The bounds would need a key's inputs listed.
        has_key = any(isinstance(problem, Key) for problem in self.problems.values())
        if self.heuristics or has_key or self.reading.get("read_as") == "key":
            default = ["depth"]
        runs: list[tuple[str, str | None]] = []
        for given in self.measures or default:
            # One spelling for each measure, or its jobs would run again and miss the cross-checks.
            measure = "".join(given.split()).lower().replace("_", "-")
            if measure in (BOUNDS, HEURISTICS):
                runs.append((measure, None))
                continue
            if measure != REDUCT:
                TreeMeasure.parse(measure)
            runs += [(measure, engine) for engine in engines or [EngineName.AUTO.value]]
        return runs

    def _contested_runs(self) -> list[tuple[str, str | None, Contender]]:
        """The heuristics take the place of the greedy engine's own, and each γ that of U's."""
        runs: list[tuple[str, str | None, Contender]] = []
        for measure, engine in self.runs():
            greedy = None if measure == HEURISTICS else EngineName.GREEDY.value
            heuristics = self.heuristics if _has_heuristics(measure) else ()
            if not ((heuristics and engine == greedy) or (self.gammas and measure == BOUNDS)):
                runs.append((measure, engine, Contender()))
            runs += [(measure, greedy, heuristic) for heuristic in heuristics]
        return [*dict.fromkeys(runs), *((BOUNDS, None, gamma) for gamma in self.gammas)]

    def jobs(self) -> Iterator[PlannedJob]:
        sweep = option_sets(self.options)
        runs = [
            (measure, engine, options, contender)
            for measure, engine, contender in self._contested_runs()
            for options in (sweep if _is_of_solve(measure) else [{}])
        ]
        time_limit = None if math.isinf(self.time_limit) else self.time_limit
        shared = self.task, self.reading, self.seed, time_limit, self.memory
        instances = self._drawn(self.family, len(runs)) if self.family else self._files()
        if self.problems:
            instances = self._in_memory()
        for name, sha256, load in instances:
            group = self.name or self.family or Path(name).parent.as_posix()
            for measure, engine, options, contender in runs:
                job = BatchJob(name, sha256, group, measure, engine, *shared, options, self.certify)
                job = replace(job, **contender._asdict(), in_memory=bool(self.problems))
                yield PlannedJob(job, load)

    def _in_memory(self) -> Iterator[Instance]:
        for name, parcel in packed(self.problems).items():
            yield Instance(name, parcel.sha256, partial(bytes, parcel.content))

    def _files(self) -> Iterator[Instance]:
        for path in (file for given in self.paths for file in _files_in(Path(given))):
            try:
                sha256 = hashlib.sha256(_content(path)).hexdigest()
            except InputError:
                sha256 = None  # Its jobs meet the same error, and record it.
            yield Instance(path.as_posix(), sha256, partial(_content, path))

    def _drawn(self, name: str, jobs_each: int) -> Iterator[Instance]:
        family = family_named(name)
        choices = {key: _listed(value) for key, value in self.parameters.items()}
        seeds = range(self.seed, self.seed + (self.count if family.is_random else 1))
        wanted = math.prod(map(len, choices.values())) * self.count * jobs_each
        limits.require_at_most(wanted, MAX_JOBS, "jobs")
        for *values, seed in product(*choices.values(), seeds):
            given: dict[str, Any] = dict(zip(choices, values, strict=True))
            family.arguments(given)
            problem = generate(name, seed=seed, **given)
            shown = {**given, "seed": seed} if family.is_random else given
            stem = "_".join([family.name, *(f"{key}={value}" for key, value in shown.items())])
            suffix = ".csv" if isinstance(problem, Table) else ".rules"
            data = problem_text(problem).encode()
            yield Instance(stem + suffix, hashlib.sha256(data).hexdigest(), partial(bytes, data))


def plan(
    paths: Sequence[Location],
    options: Mapping[str, object],
    problems: Mapping[str, Problem | Key] | None = None,
    **contenders: Sequence[Contender],
) -> list[PlannedJob]:
    """The jobs of instance files, folders and suites. `options` override a suite's settings."""
    planned: list[PlannedJob] = []
    if problems:
        planned += Group.of({"name": "problems", **options}, problems=problems, **contenders).jobs()
        limits.require_at_most(len(planned), MAX_JOBS, "jobs")
    for path in map(Path, paths):
        is_suite = path.suffix.lower() == ".toml"
        with located(path if is_suite else None):
            groups = _suite(path, options) if is_suite else [Group.of({"paths": [path], **options})]
            for group in groups:
                planned += replace(group, **contenders).jobs()  # type: ignore[arg-type]
                limits.require_at_most(len(planned), MAX_JOBS, "jobs")
    if not planned:
        raise InputError("there are no instances")
    return planned


def _suite(path: Path, options: Mapping[str, object]) -> list[Group]:
    try:
        shared = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"this is not TOML: {error}") from None
    tables = shared.pop("group", [{}])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("start each group with the line [[group]]")
    groups = [Group.of(_layered(shared, table, options)) for table in tables]
    return [replace(g, paths=[str(path.parent / given) for given in g.paths]) for g in groups]


def _layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A later setting overrides an earlier one, and so does each single one of the options."""
    settings: dict[str, Any] = {}
    for layer in layers:
        earlier, later = settings.get("options"), layer.get("options")
        settings |= layer
        if isinstance(earlier, dict) and isinstance(later, dict):
            settings["options"] = earlier | later
    return settings


def _is_of_solve(measure: str) -> bool:
    return measure not in (BOUNDS, HEURISTICS, REDUCT)


def _has_heuristics(measure: str) -> bool:
    if not _is_of_solve(measure):
        return measure == HEURISTICS
    return TreeMeasure.parse(measure)[1:] == (TreeKind.DDT, Queries.ATTRIBUTES)


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.is_file():
            raise InputError("there is no such file or folder", str(path))
        return [path]
    found = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if _is_instance(Path(folder, name))]
    if not found:
        raise InputError(f"no file here ends in {', '.join(INSTANCE_SUFFIXES)}", str(path))
    return sorted(found)


def _is_instance(path: Path) -> bool:
    name = path.name.lower().removesuffix(".gz")
    # Excel keeps a file ~$name.xlsx beside an open workbook.
    hidden = name.startswith((".", "~$"))
    return name.endswith(INSTANCE_SUFFIXES) and not hidden and not is_batch_output(path)


def _content(path: Path) -> bytes:
    try:
        limits.require_at_most(path.stat().st_size, limits.MAX_FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
