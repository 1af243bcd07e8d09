"""`reduct`: a proved smallest or cheapest reduct, and on request all of them or their number."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from exactree.api.reduct_results import ReductResult
from exactree.api.results import Status
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.run import BaseReductRun, ReductRun
from exactree.io.arguments import PriceList, ProblemLike
from exactree.io.files import Location, SaveError
from exactree.reducts.arguments import as_reduction
from exactree.reducts.files import ReductFiles
from exactree.reducts.reports import Clash, Names, named_batches
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop, Stopped, current
from exactree.runtime.run import EngineName, Settings
from exactree_models.errors import InputError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.reducts import Reduction
from exactree_models.table import Table

DEFAULT_LIMIT = 1_000_000
# Up to so many cells, the greedy start and the brief search take milliseconds.
MOST_CELLS_IN_PLACE = 2**20
#: The types of codes for which those kernels are loaded.
_loaded: set[np.dtype[np.integer]] = set()


def reduct(
    source: ProblemLike,
    *,
    engine: str = "auto",
    costs: PriceList | None = None,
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
    certify: bool | Location | None = False,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    progress: Callable[[str], object] | None = None,
) -> ReductResult:
    """Finds a table's core and a smallest or cheapest reduct, and proves that none is better.

    A reduct is a minimal set of attributes that tells apart every two rows that have different
    decisions and that the whole table tells apart. Every value is a symbol here, "missing" too.
    If the table was read with `conflicts="any"`, the rows that a reduct leaves together need only
    share a decision.

    Parameters
    ----------
    source
        A table, or a file or data that `read` makes one of.
    engine
        `auto`, `search`, `sat` (MaxSAT), `cpsat`, or `greedy` for an upper bound alone.
    costs
        Prices by attribute, for the cheapest reduct in place of the smallest. The others cost 1.
    preserve
        What equal rows with different decisions must be told from: every other row
        (`discernibility`), every row that has no such conflict (`positive-region`), or every row
        with another set of possible decisions (`generalized-decision`).
    include
        Attributes that the reduct must hold, even where they are spare.
    exclude
        Attributes that it may not hold.
    all
        Whether to list every reduct as well, up to `limit`.
    count
        Whether to count the reducts, without storing them.
    limit
        With `all`, the most reducts to list.
    on_reduct
        With `all`, a function that is handed each reduct, which is then not stored.
    out
        A file for the reduced table: .csv or .tsv, or .gz of them.
    export
        A file for the hitting-set model: .wcnf, CP-SAT's .pbtxt, or .cnf with a cap at the best
        cost found.
    proof
        A folder for the answer and a DRAT proof that no reduct is better.
    certify
        True has the lower bound checked as the reduct is. A path also saves both, for `verify`.
        The search then gets 60% of a time limit, and the proof the rest.
    time_limit
        Seconds after which it returns the bounds found so far, as Ctrl-C does.
    workers
        Threads for CP-SAT. The other engines use one.
    seed
        The random seed of CP-SAT. The other engines always repeat their answer.
    memory
        The cap on the search's memory, in MB.
    progress
        A function that is handed a line of status many times a second.

    Returns
    -------
    ReductResult
        The best reduct, the core, and what is proved.

    Raises
    ------
    OSError
        If a file cannot be saved after the work. The error's `result` has the answer.

    Examples
    --------
    >>> import exactree
    >>> clinic = "instances/reducts/clinic.csv"
    >>> result = exactree.reduct(clinic)
    >>> result.status.value, result.reduct, result.core
    ('optimal', ('fever', 'rash', 'headache'), ('rash',))
    >>> exactree.reduct(clinic, costs={"fever": 3, "headache": 2}).value
    4
    >>> exactree.reduct(clinic, count=True).count
    5
    """
    reduction = as_reduction(source, preserve, include, exclude, costs)
    if limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    deadline, settings = Deadline(time_limit), Settings(workers, seed, memory)
    method = choose(EngineName, engine, "engine")
    if proof is not None and method is EngineName.GREEDY:
        raise InputError("the greedy engine proves no optimum; choose another for a proof")
    if certify:
        from exactree.api.certify import SEARCH_SHARE, require_destination

        require_destination(certify)
        deadline.limit *= SEARCH_SHARE
    if certify or proof or export:
        reduction.require_pairs("a certificate, a proof or an exported model")
    run = reduct_run(reduction, deadline, settings)
    files = ReductFiles(run, out=out, export=export, proof=proof)
    call = _ReductCall(run, method, files, limit if all else 0, count, on_reduct)
    call.carry_out(progress)
    result = call.result()
    if out is not None and result.reduct is not None:
        files.write("out", result.save)
        result = replace(result, files=files.outcomes())
    if certify:
        from exactree.api.certify_reduct import certified

        assert isinstance(run, ReductRun)
        result = certified(result, run, ReductChecker(reduction), certify)
    if proof is not None and run.finished:
        files.write_answer(result.to_json())
    if files.failure:
        raise SaveError.of(files.failure, result) from files.failure
    return result


def reduct_run(reduction: Reduction, deadline: Deadline, settings: Settings) -> BaseReductRun:
    """The run that suits the table's decisions, with its checker."""
    table = reduction.table
    # Where every row has one decision, there is nothing to choose, and pairs are far quicker.
    if not (
        reduction.has_free_choices and (table.is_many_valued or table.groups.conflicting.any())
    ):
        return ReductRun(reduction, ReductChecker(reduction), deadline, settings)
    from exactree.checker.many_valued import ManyValuedChecker
    from exactree.engines.reducts.many_valued import ManyValuedRun

    return ManyValuedRun(reduction, ManyValuedChecker(reduction), deadline, settings)


@dataclass
class _ReductCall:
    """What one call was asked for, in the order of doing it, and how far it has got."""

    run: BaseReductRun
    engine: EngineName
    files: ReductFiles
    #: How many reducts to list.
    limit: int
    counts: bool
    on_reduct: Callable[[Names], object] | None
    reducts: list[Names] = field(default_factory=list)
    #: How many reducts there are at least, and whether that is all.
    at_least: int = 0
    is_counted: bool = False
    is_done: bool = False

    def carry_out(self, progress: Callable[[str], object] | None) -> None:
        """A small table starts in the caller's thread: another would cost more than the work."""
        deadline, table = self.run.deadline, self.run.reduction.table
        is_plain = not (self.limit or self.counts or self.files.has_formulas)
        begins_here = is_plain and len(table) * len(table.columns) <= MOST_CELLS_IN_PLACE
        if begins_here:
            self._begin_here()
        if not self.is_done and not deadline.expired:
            work = partial(self._work, has_begun=begins_here)
            deadline.run(work, progress and (lambda: self._show(progress)))

    def _begin_here(self) -> None:
        deadline, kind = self.run.deadline, self.run.reduction.codes.dtype
        if kind not in _loaded:
            with deadline.loading():
                deadline.run(partial(_load_kernels, kind))
        token = current.set(deadline)
        try:
            with within_memory(deadline):
                deadline.check()  # Loading may have been broken off.
                self.run.begin()
                self.run.search_briefly(self.engine)
                self.is_done = self.run.finished
        except KeyboardInterrupt:
            deadline.stop(Stop.INTERRUPTED)
        except Stopped:
            pass
        finally:
            current.reset(token)

    def _work(self, *, has_begun: bool) -> None:
        run, files = self.run, self.files
        with within_memory(run.deadline):
            if not has_begun:
                run.begin()
                run.search_briefly(self.engine)
            files.write_before_search()
            if self.limit:
                self._list()
            if self.counts and not self.is_counted:
                for at_least in run.counts():
                    self.at_least = max(self.at_least, at_least)
                self.is_counted = True
            # A list that was cut off is `feasible` whatever the search would prove.
            if self.is_counted or not self.limit or files.has_formulas:
                run.minimize(self.engine, from_entries_alone="proof" in files.paths)
            files.write_after_search()
            self.is_done = True

    def _list(self) -> None:
        for batch in named_batches(self.run.reduction.table, self.run.batches()):
            for names in batch[: self.limit - self.at_least]:
                (self.on_reduct or self.reducts.append)(names)
            self.at_least += len(batch)
            if self.at_least > self.limit:
                return
        self.is_counted = True

    def _show(self, progress: Callable[[str], object]) -> None:
        run, price = self.run, self.run.reduction.price
        if self.at_least and not self.is_counted:
            progress(f"{self.at_least:,} reducts so far")
        else:
            best = "none yet" if run.best is None else f"{float(price(run.upper)):g}"
            progress(f"best {best}, lower bound {float(price(run.lower)):g}")

    def result(self) -> ReductResult:
        run, reduction = self.run, self.run.reduction
        is_done, is_counted, enumerates = self.is_done, self.is_counted, self.limit or self.counts
        best, lower, core, obstacle = run.findings()
        value = None if best is None else reduction.price(run.elements.cost(best))
        lower_bound = None if obstacle else reduction.price(lower)
        # `optimal` also vouches for the list or the count.
        proved = lower_bound if is_counted or not enumerates else None
        return ReductResult(
            status=Status.of(value, proved, infeasible=obstacle is not None),
            value=value,
            lower_bound=lower_bound,
            reduct=None if best is None else reduction.names(best),
            core=None if core is None else reduction.names(core),
            engine=(run.engine if self.engine is EngineName.AUTO else self.engine).value,
            included=reduction.names(reduction.included),
            excluded=reduction.names(reduction.excluded),
            counterexample=Clash.of(reduction.table, *obstacle) if obstacle else None,
            reducts=tuple(self.reducts) if self.limit and not self.on_reduct else None,
            count=self.at_least if is_counted else None,
            count_lower_bound=max(self.at_least, int(best is not None)) if enumerates else None,
            files=self.files.outcomes(),
            problem=reduction.table,
            preserve=reduction.preserve,
            timing=run.deadline.timing(finished=is_done),
        )


def _load_kernels(kind: np.dtype[np.integer]) -> None:
    """Solves a tiny table, so that no call has to compile where Ctrl-C could break it off."""
    table = Table(["000", "110", "011", "101"], "abbb")
    columns = [column._replace(codes=column.codes.astype(kind)) for column in table.columns]
    reduction = Reduction(Table(columns, table.decision))
    run = ReductRun(reduction, ReductChecker(reduction), Deadline(), Settings())
    run.begin()
    run.search_briefly(EngineName.SEARCH)
    run.findings()
    _loaded.add(kind)
