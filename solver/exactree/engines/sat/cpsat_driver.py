"""Every call to OR-Tools' CP-SAT. `drivers` says how a call can end.

Importing this module takes half a second, so import it under `deadline.loading()`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from functools import partial
from itertools import compress, count, islice

from ortools.sat.python import cp_model

from exactree.engines.sat.drivers import Solvers, bytes_needed
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import TICK_SECONDS, Deadline, Stop, Stopped, in_thread
from exactree.runtime.run import Settings
from exactree_models import limits
from exactree_models.encodings import exchange
from exactree_models.encodings.formula import Formula, Model

CONSTRAINTS_PER_CHECK = 5_000
# Loading a model takes time that the solver does not count.
LITERALS_PER_EFFORT = 1_000_000
# With fewer workers than this, the default portfolio has no solver with the full linear relaxation.
FULL_PORTFOLIO_WORKERS = 8
BYTES_PER_WORKER = 24 * 2**20


class _Listener(cp_model.CpSolverSolutionCallback):
    def __init__(self, on_model: Callable[[Model], object]) -> None:
        super().__init__()
        self._on_model = on_model
        self.error: BaseException | None = None

    def on_solution_callback(self) -> None:
        try:
            self._on_model(_true(self.response_proto.solution))
        except BaseException as error:  # It must not unwind through the solver's own threads.
            self.error = error
            self.stop_search()


class CpSat:
    """A `Driver`. Each call starts afresh, from the hint. `parameters` go to the solver."""

    def __init__(
        self,
        formula: Formula,
        deadline: Deadline,
        settings: Settings = Settings(),
        **parameters: int,
    ) -> None:
        self._formula, self._deadline, self._settings = formula, deadline, settings
        self._parameters = parameters
        self._model = cp_model.CpModel()
        self._known = exchange.Extent()
        self.spent = 0.0

    def hint(self, literals: Iterable[int]) -> None:
        values = {abs(literal) - 1: int(literal > 0) for literal in literals}
        self._model.proto.clear_solution_hint()
        self._model.proto.solution_hint.vars.extend(list(values))
        self._model.proto.solution_hint.values.extend(list(values.values()))

    def solve(self, assumptions: Sequence[int] = (), effort: float | None = None) -> Model | None:
        self._catch_up()
        self._model.proto.clear_objective()
        # Assumptions would switch off presolve and all workers but one; unit clauses do not.
        model = self._model.clone() if assumptions else self._model
        _merge(model, "".join(exchange.cp_clause([literal]) for literal in assumptions))
        return self._run(model, self._solver(effort, relaxed=False), None)

    def minimize(
        self,
        on_model: Callable[[Model], object] | None = None,
        on_bound: Callable[[int], object] | None = None,
        effort: float | None = None,
    ) -> Model | None:
        objective = self._formula.objective
        # Bounds come back as floats, which are exact only up to this total.
        limits.require_at_most(
            sum(objective.values()), limits.MAX_TOTAL_WEIGHT, "units of cost", "round the costs"
        )
        self._catch_up()
        self._model.proto.clear_objective()
        _merge(self._model, exchange.cp_objective(objective))
        solver = self._solver(effort, relaxed=True)
        bounds = [0]
        # Rounding down cannot overstate a bound.
        solver.best_bound_callback = lambda bound: bounds.append(math.floor(bound))

        def report() -> None:
            if on_bound:
                on_bound(max(bounds))

        model = self._run(self._model, solver, _Listener(on_model) if on_model else None, report)
        if model is not None:
            bounds.append(self._formula.cost(model))  # `_run` returns only a proved optimum.
            report()
        return model

    def _catch_up(self) -> None:
        lines = exchange.cp_additions(self._formula, self._known)
        while text := "".join(islice(lines, CONSTRAINTS_PER_CHECK)):
            self._deadline.check()
            _merge(self._model, text)
        self._known = exchange.Extent.of(self._formula)

    def _solver(self, effort: float | None, *, relaxed: bool) -> cp_model.CpSolver:
        solver = cp_model.CpSolver()
        parameters, workers = solver.parameters, affordable_workers(self._formula, self._settings)
        parameters.catch_sigint_signal = False
        parameters.num_workers = workers
        parameters.random_seed = self._settings.seed
        parameters.max_memory_in_mb = self._settings.memory
        parameters.absolute_gap_limit = 0
        parameters.linearization_level = 2 if relaxed and workers == 1 else int(relaxed)
        if relaxed and 1 < workers < FULL_PORTFOLIO_WORKERS:
            parameters.subsolvers.extend(["max_lp", "core", "no_lp", "quick_restart"])
        if effort is not None:
            parameters.max_deterministic_time = effort
        for name, value in self._parameters.items():
            setattr(parameters, name, value)
        return solver

    def _run(
        self,
        model: cp_model.CpModel,
        solver: cp_model.CpSolver,
        listener: _Listener | None,
        report: Callable[[], None] = lambda: None,
    ) -> Model | None:
        self._deadline.check()
        outcome = in_thread(lambda: solver.solve(model, listener))
        try:
            while not wait([outcome], TICK_SECONDS).done and not self._deadline.expired:
                report()
        finally:
            while not outcome.done():  # A stop that comes before the search has begun is lost.
                solver.stop_search()
                wait([outcome], TICK_SECONDS)
        if listener and listener.error:
            raise listener.error
        status = outcome.result()
        self.spent += solver.deterministic_time + self._formula.size / LITERALS_PER_EFFORT
        if status == cp_model.OPTIMAL:
            return _true(solver.response_proto.solution)
        if status == cp_model.INFEASIBLE:
            return None
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT rejects a model: {model.validate()}")
        report()
        self._deadline.check()
        if math.isfinite(solver.parameters.max_deterministic_time):
            raise OutOfEffort
        self._deadline.stop(Stop.MEMORY_LIMIT)
        raise Stopped


# Searches solve large models again and again, so preparing one costs more than it saves.
_UNPREPARED = partial(
    CpSat,
    cp_model_presolve=False,
    cp_model_probing_level=0,
    symmetry_level=0,
    linearization_level=0,
)
SOLVERS = Solvers(searching=_UNPREPARED, covering=CpSat, has_integers=True, is_incremental=False)


def affordable_workers(formula: Formula, settings: Settings) -> int:
    """Each worker loads a copy of the model. The copies may take half the memory cap."""
    copies = settings.memory_bytes // 2 // (bytes_needed(formula) + BYTES_PER_WORKER)
    return max(1, min(settings.workers, copies))


def _merge(model: cp_model.CpModel, text: str) -> None:
    if not model.proto.merge_text_format(text):
        raise RuntimeError("CP-SAT cannot read a model's text")


def _true(values: Iterable[int]) -> Model:
    return frozenset(compress(count(1), values))
