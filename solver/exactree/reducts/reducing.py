"""`reduct`: a proved smallest or cheapest reduct, and on request all of them or their number."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from exactree.checker.reducts import ReductChecker
from exactree.deadline import Deadline, Stop
from exactree.formats.files import Location, require_writable, write_atomically
from exactree.reducts import portfolio, solvers, walking
from exactree.reducts.enumerating import checked_batches
from exactree.reducts.results import Clash, Names, ReductResult, source_of
from exactree.reducts.run import ReductRun
from exactree.reducts.search import Search
from exactree.reducts.streaming import simplified_entries
from exactree.reducts.tables import as_reduction
from exactree.results import Status
from exactree.run import Settings
from exactree_models.errors import InputError, WrongAnswerError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.values import Exact

DEFAULT_LIMIT = 1_000_000
QUICK_EFFORT = 20_000
ANSWER_FILE = "answer.json"


class Engine(StrEnum):
    AUTO = "auto"
    SEARCH = "search"
    SAT = "sat"
    CPSAT = "cpsat"
    GREEDY = "greedy"


def reduct(
    source: Any,
    *,
    engine: str = "auto",
    costs: Mapping[str, object] | None = None,
    preserve: str = "discernibility",
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    all: bool = False,
    count: bool = False,
    limit: int = DEFAULT_LIMIT,
    on_reduct: Callable[[Names], object] | None = None,
    out: Location | None = None,
    export: Location | None = None,
    proof: Location | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    progress: Callable[[str], object] | None = None,
) -> ReductResult:
    """A smallest reduct of a table, or with `costs` a cheapest one, and the core.

    `all` lists up to `limit` reducts, to `on_reduct` if that is given, and `count` counts them all.
    `out` gets the reduced table, `export` the hitting-set model, and the folder `proof` a
    refutation of any better answer.
    """
    reduction = as_reduction(source, preserve, include, exclude, costs)
    if limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    race = ReductRun(reduction, Deadline(time_limit), Settings(workers, seed, memory))
    job = _Job(race, choose(Engine, engine, "engine"), limit if all else 0, count, on_reduct)
    job.plan_files(out=out, export=export, proof=proof)
    race.deadline.supervise(job.work, progress and (lambda: progress(job.standing())))
    result = job.result()
    if out is not None and result.reduct is not None:
        result.save(out)
        result = replace(result, files={**result.files, "out": str(out)})
    if proof is not None and result.files["proof"]:
        answer = json.dumps(result.to_json(), indent=1) + "\n"
        write_atomically(Path(proof, ANSWER_FILE), answer, source=source_of(reduction.table))
    return result


@dataclass
class _Job:
    """One call's work, and what it has achieved at any moment."""

    race: ReductRun
    engine: Engine
    #: How many reducts to list.
    limit: int
    counts: bool
    on_reduct: Callable[[Names], object] | None
    reducts: list[Names] = field(default_factory=list)
    at_least: int = 0
    total: int | None = None
    wanted: dict[str, Location] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    is_done: bool = False

    def plan_files(self, **paths: Location | None) -> None:
        """Refuses bad paths before any long work."""
        self.wanted = {option: path for option, path in paths.items() if path is not None}
        for option, path in self.wanted.items():
            if option != "proof":
                require_writable(path, source_of(self.race.reduction.table))
            elif self.engine is Engine.GREEDY:
                raise InputError("the greedy engine proves no optimum; choose another for a proof")
            elif Path(path).exists() and not Path(path).is_dir():
                raise InputError("a proof needs a folder, and this is a file", str(path))

    def work(self) -> None:
        race, export, proof = self.race, self.wanted.get("export"), self.wanted.get("proof")
        if export or proof:
            with race.deadline.loading():
                from exactree.reducts import exporting
        # A model with an objective is written first, so that it exists even if time runs out.
        exports_first = export and not exporting.needs_optimum(export)
        race.start()
        if export and exports_first:
            exporting.write_model(race, export)
            self.written.add("export")
        if self.engine is Engine.AUTO and (self.limit or self.counts) and not race.finished:
            Search(race).run(QUICK_EFFORT)  # Listing or counting may well take all the time.
        if race.obstacle:
            self.total = 0
        elif self.limit:
            self._list()
        if self.counts and self.total is None:
            self._count()
        if not race.finished and (self.total is not None or not self.limit or export or proof):
            self._minimize()
        if export and not exports_first:
            exporting.write_model(race, export)
            self.written.add("export")
        if proof:
            exporting.write_proof(race, proof)
            self.written.add("proof")
        self.is_done = True

    def _list(self) -> None:
        for batch in checked_batches(self.race):
            for names in batch[: self.limit - self.at_least]:
                (self.on_reduct or self.reducts.append)(names)
            self.at_least += len(batch)
            if self.at_least > self.limit:
                return
        self.total = self.at_least

    def _count(self) -> None:
        race = self.race
        entries = simplified_entries(race.evidence, race.settings).words
        for at_least in walking.counts(entries, race.deadline, race.settings):
            self.at_least = max(self.at_least, at_least)
        self.total = self.at_least

    def _minimize(self) -> None:
        race = self.race
        if self.engine is Engine.AUTO:
            portfolio.run(race)
        elif self.engine is Engine.SEARCH:
            Search(race).run()
        elif self.engine is not Engine.GREEDY:
            solvers.run(race, self.engine)

    def standing(self) -> str:
        race, unit = self.race, self.race.reduction.unit
        if self.at_least and self.total is None:
            return f"{self.at_least:,} reducts so far"
        best = f"{float(race.upper * unit):g}" if race.best else "none yet"
        return f"best {best}, lower bound {float(race.lower * unit):g}"

    def result(self) -> ReductResult:
        """What is known now, once the checker has passed it."""
        race, reduction = self.race, self.race.reduction
        best, core, obstacle, lower = race.best, race.core, race.obstacle, race.lower
        is_done, total, enumerates = self.is_done, self.total, bool(self.limit or self.counts)
        status, value = Status.UNKNOWN, None
        if obstacle:
            status = Status.INFEASIBLE
            checker = ReductChecker(reduction.table, reduction.preserve)
            if not checker.clash(reduction.allowed):
                raise WrongAnswerError("the allowed attributes suffice, against an engine's proof")
        elif best:
            value = reduction.cost(best.attributes)
            is_proved = value == lower and (total is not None or not enumerates)
            status = Status.OPTIMAL if is_proved else Status.FEASIBLE
            checker = ReductChecker(reduction.table, reduction.preserve)
            sets = checker.as_sets([best.attributes])
            checker.require_reducts(sets, reduction.included, checker.differences(best.witnesses))
            if core and core.attributes:
                checker.require_core(core.attributes, checker.differences(core.witnesses))
            if value < lower or best.attributes & reduction.excluded:
                raise WrongAnswerError("an engine's reduct beats a proof or an exclusion")
        return ReductResult(
            problem=reduction.table,
            preserve=reduction.preserve,
            status=status,
            engine=race.engine if self.engine is Engine.AUTO else self.engine.value,
            value=None if value is None else _priced(value, reduction.unit),
            lower_bound=None if obstacle else _priced(lower, reduction.unit),
            reduct=reduction.names(best.attributes) if best else None,
            core=reduction.names(core.attributes) if core else None,
            included=reduction.names(reduction.included),
            excluded=reduction.names(reduction.excluded),
            counterexample=Clash.of(reduction.table, *obstacle) if obstacle else None,
            reducts=tuple(self.reducts) if self.limit and not self.on_reduct else None,
            count=total if enumerates else None,
            count_lower_bound=max(self.at_least, int(bool(best))) if enumerates else None,
            files={k: str(path) if k in self.written else None for k, path in self.wanted.items()},
            stopped=Stop.FINISHED if is_done else race.deadline.reason,
            seconds=race.deadline.seconds,
            loading_seconds=race.deadline.loading_seconds,
        )


def _priced(units: int, unit: Exact) -> Exact:
    price = units * unit
    return int(price) if price.denominator == 1 else price
