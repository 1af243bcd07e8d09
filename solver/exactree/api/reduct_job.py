"""One call of `reduct`: its phases, and what they have achieved at any moment."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from exactree.api.iter_reducts import checked_batches
from exactree.api.reduct_results import Clash, Names, ReductResult, require_table_path, source_of
from exactree.api.results import Status
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts import enumeration as walking
from exactree.engines.reducts import portfolio, solvers
from exactree.engines.reducts.entries import simplified_entries
from exactree.engines.reducts.run import Found, ReductRun
from exactree.engines.reducts.search import Search
from exactree.io.files import Location, require_folder, require_writable
from exactree.runtime.deadline import Deadline, Stop, Stopped, current
from exactree.runtime.run import EngineName, Settings
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.reducts import Reduction
from exactree_models.table import Table
from exactree_models.values import Exact

ANSWER_FILE = "answer.json"
# The effort of the search that comes before all else. It settles most tables.
QUICK_EFFORT = 10_000
# Up to so many cells, that search and the greedy start take milliseconds.
MOST_CELLS_IN_PLACE = 2**20
_kernels_are_loaded = threading.Event()


@dataclass
class Job:
    race: ReductRun
    engine: EngineName
    #: How many reducts to list.
    limit: int
    counts: bool
    on_reduct: Callable[[Names], object] | None
    reducts: list[Names] = field(default_factory=list)
    at_least: int = 0
    total: int | None = None
    wanted: dict[str, Location] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    search: Search | None = None
    is_done: bool = False

    def plan_files(self, **paths: Location | None) -> None:
        """Refuses bad paths before any long work."""
        self.wanted = {option: path for option, path in paths.items() if path is not None}
        for option, path in self.wanted.items():
            if option == "out":
                require_table_path(path, self.race.reduction.table)
            elif option == "export":
                with self.race.deadline.loading():
                    from exactree.io.formulas import model_suffix
                model_suffix(path)
                require_writable(path, source_of(self.race.reduction.table))
            elif self.engine is EngineName.GREEDY:
                raise InputError("the greedy engine proves no optimum; choose another for a proof")
            else:
                self._clear_proof(path)

    def _clear_proof(self, folder: Location) -> None:
        """An earlier run's files must not pass for this one's."""
        with self.race.deadline.loading():
            from exactree.io.formulas import FORMULA_FILE, REFUTATION_FILE
        require_folder(folder)
        paths = [Path(folder, name) for name in (ANSWER_FILE, FORMULA_FILE, REFUTATION_FILE)]
        for path in paths:
            require_writable(path, source_of(self.race.reduction.table))
        for path in paths:
            path.unlink(missing_ok=True)

    def run(self, progress: Callable[[str], object] | None) -> None:
        """A small table starts in the caller's thread: another would cost more than the work."""
        deadline, table = self.race.deadline, self.race.reduction.table
        if not _kernels_are_loaded.is_set():
            with deadline.loading():
                deadline.run(_load_kernels)
        is_plain = not (self.limit or self.counts or self.wanted.keys() - {"out"})
        if is_plain and len(table) * len(table.columns) <= MOST_CELLS_IN_PLACE:
            token = current.set(deadline)
            try:
                self._begin()
                self.is_done = self.race.finished
            except KeyboardInterrupt:
                deadline.stop(Stop.INTERRUPTED)
            except Stopped:
                pass
            finally:
                current.reset(token)
        if not self.is_done and not deadline.expired:
            deadline.run(self._work, progress and partial(self._report, progress))

    def _begin(self) -> None:
        self.race.start()
        if self.engine in (EngineName.AUTO, EngineName.SEARCH) and not self.race.finished:
            self.search = Search(self.race)
            self.search.run(QUICK_EFFORT)

    def _work(self) -> None:
        race, export, proof = self.race, self.wanted.get("export"), self.wanted.get("proof")
        if export or proof:
            with race.deadline.loading():
                from exactree.api import reduct_proofs as exporting
        # A model with an objective is written first, so that it exists even if time runs out.
        exports_first = export and not exporting.needs_optimum(export)
        if not race.best:
            self._begin()
        if export and exports_first:
            exporting.write_model(race, export)
            self.written.add("export")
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
        if self.search and self.engine is EngineName.AUTO:
            if "proof" not in self.wanted:  # A proof needs the pairs that the engines meet.
                self.race.prove(portfolio.covering_bound(self.race))
            portfolio.run(self.search)
        elif self.search:
            self.search.run()
        elif self.engine is not EngineName.GREEDY:
            solvers.run(self.race, self.engine)

    def _report(self, progress: Callable[[str], object]) -> None:
        race, unit = self.race, self.race.reduction.unit
        if self.at_least and self.total is None:
            progress(f"{self.at_least:,} reducts so far")
        else:
            best = f"{float(race.upper * unit):g}" if race.best else "none yet"
            progress(f"best {best}, lower bound {float(race.lower * unit):g}")

    def result(self) -> ReductResult:
        """What is known now, once the checker has passed it."""
        race, reduction = self.race, self.race.reduction
        best, core, obstacle, lower = race.best, race.core, race.obstacle, race.lower
        is_done, total, enumerates = self.is_done, self.total, bool(self.limit or self.counts)
        copy_context().run(_check, race, best, core, lower)
        status, value = Status.UNKNOWN, None
        if obstacle:
            status = Status.INFEASIBLE
        elif best:
            value = reduction.cost(best.attributes)
            is_proved = value == lower and (total is not None or not enumerates)
            status = Status.OPTIMAL if is_proved else Status.FEASIBLE
        return ReductResult(
            problem=reduction.table,
            preserve=reduction.preserve,
            status=status,
            engine=race.engine if self.engine is EngineName.AUTO else self.engine.value,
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


def _load_kernels() -> None:
    """Solves a tiny table, so that no call has to compile where Ctrl-C could break it off."""
    table = Table(["000", "110", "011", "101"], "abbb")
    race = ReductRun(Reduction(table), Deadline(), Settings())
    job = Job(race, EngineName.SEARCH, limit=0, counts=False, on_reduct=None)
    job._begin()
    job.result()
    _kernels_are_loaded.set()


def _check(race: ReductRun, best: Found | None, core: Found | None, lower: int) -> None:
    current.set(race.deadline)  # So that loading the checker's kernels stays off the clock.
    reduction = race.reduction
    if not (best or race.obstacle):
        return
    checker = ReductChecker(reduction.table, reduction.preserve)
    if race.obstacle and not checker.clash(reduction.allowed):
        raise WrongAnswerError("the allowed attributes suffice, against an engine's proof")
    if best:
        sets = checker.as_sets([best.attributes])
        checker.require_sufficient(sets)
        checker.require_minimal(sets, reduction.included, checker.differences(best.witnesses))
        if reduction.cost(best.attributes) < lower or best.attributes & reduction.excluded:
            raise WrongAnswerError("an engine's reduct beats a proof or an exclusion")
    if core and core.attributes:
        checker.require_core(core.attributes, checker.differences(core.witnesses))


def _priced(units: int, unit: Exact) -> Exact:
    price = units * unit
    return int(price) if price.denominator == 1 else price
