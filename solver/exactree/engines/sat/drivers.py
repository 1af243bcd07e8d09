"""What the two drivers have in common.

A call to either ends in one of three ways. It returns a model. It returns None, which is a proof
that there is no model. Or it raises: `Stopped` at the deadline, or `OutOfEffort`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.encodings.formula import Formula, Model

# What a formula takes in Python and in a solver together.
BYTES_PER_VARIABLE = 200
BYTES_PER_CLAUSE = 100
BYTES_PER_LITERAL = 36
BYTES_PER_ARITHMETIC = 2000


class Driver(Protocol):
    """A solver that follows a growing formula. `effort` counts work, not time, so runs repeat.

    A unit of effort is very roughly a second.
    """

    @property
    def spent(self) -> float:
        """The effort of all calls so far."""

    def solve(self, assumptions: Sequence[int] = (), effort: float | None = None) -> Model | None:
        """Any model in which the assumed literals are true."""

    def minimize(
        self,
        on_model: Callable[[Model], object] | None = None,
        on_bound: Callable[[int], object] | None = None,
        effort: float | None = None,
    ) -> Model | None:
        """A model of least cost. The callbacks get models and lower bounds met on the way."""

    def hint(self, literals: Iterable[int]) -> None:
        """Values to try first."""


# `Sat` or `CpSat` itself.
DriverFactory: TypeAlias = Callable[[Formula, Deadline, Settings], Driver]


class Solvers(NamedTuple):
    """What sets the engines `sat` and `cpsat` apart."""

    #: For formulas that want search and propagation.
    searching: DriverFactory
    #: For covering problems, where a linear relaxation pays.
    covering: DriverFactory
    has_integers: bool
    #: Whether a call takes up where the last one ended.
    is_incremental: bool


def bytes_needed(formula: Formula) -> int:
    return (
        formula.variables * BYTES_PER_VARIABLE
        + len(formula.clauses) * BYTES_PER_CLAUSE
        + len(formula.arithmetic) * BYTES_PER_ARITHMETIC
        + formula.size * BYTES_PER_LITERAL
    )


def watched_formula(deadline: Deadline, settings: Settings = Settings()) -> Formula:
    """An empty formula whose building stops at the deadline and at the memory cap."""

    def watch(formula: Formula) -> None:
        if bytes_needed(formula) > settings.memory_bytes:
            deadline.stop(Stop.MEMORY_LIMIT)
        deadline.check()

    return Formula(watch)
