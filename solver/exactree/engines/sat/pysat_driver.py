"""Every call to python-sat. `drivers` says how a call can end.

The solver is Glucose, which releases the GIL and can be paused after so many propagations. So
deadlines hold, threads run side by side, and a run repeats exactly. Calls belong under
`Deadline.run`: in the main thread, python-sat would take over Ctrl-C.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from pysat.solvers import Solver

from exactree.engines.sat.drivers import Solvers
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.encodings.formula import Clause, Formula, Model
from exactree_models.errors import WrongAnswerError

SOLVER = "glucose42"
SLICE_PROPAGATIONS = 200_000
PROPAGATIONS_PER_EFFORT = 4_000_000
CLAUSES_PER_CHECK = 5_000


def _run_slice(solver: Solver, assumptions: Sequence[int], budget: Budget) -> bool | None:
    """Whether there is a model, or None if one slice of propagations does not tell."""
    budget.spend(0)  # A slice is paid for afterwards, so that its answer is never lost.
    before = solver.accum_stats()["propagations"]
    solver.prop_budget(SLICE_PROPAGATIONS)
    outcome: bool | None = solver.solve_limited(assumptions, expect_interrupt=True)
    propagations = solver.accum_stats()["propagations"] - before
    budget.spent += (propagations + len(assumptions)) / PROPAGATIONS_PER_EFFORT
    return outcome


def _has_model(solver: Solver, assumptions: Sequence[int], budget: Budget) -> bool:
    while (outcome := _run_slice(solver, assumptions, budget)) is None:
        pass
    return outcome


class _Feed:
    """The clauses of a formula that one solver has yet to see."""

    def __init__(self, formula: Formula, deadline: Deadline) -> None:
        self._formula, self._deadline, self._seen = formula, deadline, 0

    def __iter__(self) -> Iterator[Clause]:
        self._formula.lower_limits()
        while batch := self._formula.clauses[self._seen : self._seen + CLAUSES_PER_CHECK]:
            self._deadline.check()
            self._seen += len(batch)
            yield from batch


class _CoreGuided(RC2):  # type: ignore[misc]
    """The MaxSAT solver RC2, run in slices. Its `cost` is a lower bound at every moment."""

    budget: Budget
    on_bound: Callable[[int], object] | None
    _shrinking = False

    def _call_oracle(self, assumptions: Sequence[int] = (), **_: object) -> bool | None:
        if self._shrinking:
            return _run_slice(self.oracle, assumptions, self.budget)
        if self.on_bound:
            self.on_bound(self.cost)
        return _has_model(self.oracle, assumptions, self.budget)

    def minimize_core(self) -> None:
        self._shrinking = True
        super().minimize_core()
        self._shrinking = False


class Sat:
    """A `Driver`. The objective must not change after the first `minimize`."""

    def __init__(
        self,
        formula: Formula,
        deadline: Deadline,
        _: Settings = Settings(),
        *,
        with_proof: bool = False,
    ) -> None:
        self._formula, self._deadline = formula, deadline
        self._solver = Solver(name=SOLVER, with_proof=with_proof)
        self._feed = _Feed(formula, deadline)
        self._optimizer: tuple[_CoreGuided, _Feed] | None = None
        self._budget = Budget(deadline)

    @property
    def spent(self) -> float:
        return self._budget.spent

    def holds(self, assumptions: Sequence[int] = (), effort: float | None = None) -> bool:
        """As `solve`, where the model itself is not needed."""
        self._solver.append_formula(self._feed)
        return _has_model(self._solver, assumptions, self._granted(effort))

    def solve(self, assumptions: Sequence[int] = (), effort: float | None = None) -> Model | None:
        return _true(self._solver.get_model()) if self.holds(assumptions, effort) else None

    def core(self) -> list[int]:
        """After a call that found no model: assumptions that are enough to leave none."""
        return list(self._solver.get_core() or ())

    def refutation(self) -> list[str]:
        """If made `with_proof`: the lines of a DRAT proof that there is no model.

        What earlier calls learned still follows from the grown formula, and is part of the proof.
        """
        if self.holds():
            raise WrongAnswerError("the formula for a better answer has a model")
        # Deletions are left out: checkers disagree about those of clauses that are reasons.
        return [*(step for step in self._solver.get_proof() if step[0] not in "d0"), "0"]

    def hint(self, literals: Iterable[int]) -> None:
        self._solver.set_phases(list(literals))

    def minimize(
        self,
        on_model: Callable[[Model], object] | None = None,
        on_bound: Callable[[int], object] | None = None,
        effort: float | None = None,
    ) -> Model | None:
        # A call that raises leaves RC2 in mid-step, so only a call that returns keeps it.
        kept, self._optimizer = self._optimizer, None
        optimizer, feed = kept or (self._core_guided(), _Feed(self._formula, self._deadline))
        optimizer.budget, optimizer.on_bound = self._granted(effort), on_bound
        for clause in feed:
            optimizer.add_clause(clause)
        if (literals := optimizer.compute()) is None:
            return None
        self._optimizer = optimizer, feed
        model = _true(literals)
        if on_model:
            on_model(model)
        if on_bound:
            on_bound(self._formula.cost(model))
        return model

    def _granted(self, effort: float | None) -> Budget:
        self._budget.grant(math.inf if effort is None else effort)
        return self._budget

    def _core_guided(self) -> _CoreGuided:
        soft = WCNF()
        for variable, weight in self._formula.objective.items():
            soft.append([-variable], weight=weight)
        return _CoreGuided(soft, solver=SOLVER, exhaust=True, minz=True)


SOLVERS = Solvers(searching=Sat, covering=Sat, has_integers=False, is_incremental=True)


def _true(literals: Iterable[int] | None) -> Model:
    return frozenset([literal for literal in literals or () if literal > 0])
