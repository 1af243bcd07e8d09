"""The interface between an engine and its caller.

An engine is a module that fits `Engine`. It offers each better tree to a `Run`, and proves each
higher bound, as soon as it has them, so that it can be stopped at any moment.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Exact
from exactree_models.verdict import Verdict

#: What an engine works on, such as a listing of inputs or a rule system.
Subject_contra = TypeVar("Subject_contra", contravariant=True)

LEAST_MEMORY_MB = 1
# No machine has more, and a larger cap would overflow the integers of kernels and solvers.
MOST_MEMORY_MB = 2**30


class EngineName(StrEnum):
    AUTO = "auto"
    SEARCH = "search"
    SAT = "sat"
    CPSAT = "cpsat"
    GREEDY = "greedy"


@dataclass(frozen=True)
class Settings:
    workers: int = 1
    seed: int = 0
    #: The cap on what an engine may allocate, in MB.
    memory: int = DEFAULT_MEMORY_MB

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not hasattr(value, "__index__"):
                raise InputError(f"{name} must be a whole number, not {value!r}")
            object.__setattr__(self, name, int(value))  # A NumPy integer would overflow.
        if not 1 <= self.workers <= 256:
            raise InputError(f"the number of workers must be from 1 to 256, not {self.workers}")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"the seed must be from 0 to {2**31 - 1}, not {self.seed}")
        if self.memory < LEAST_MEMORY_MB:
            raise InputError(f"the memory cap must be at least {LEAST_MEMORY_MB} MB")
        object.__setattr__(self, "memory", min(self.memory, MOST_MEMORY_MB))

    @property
    def memory_bytes(self) -> int:
        return self.memory * 2**20


class Checked(NamedTuple):
    strategy: Strategy
    verdict: Verdict


class Run:
    """One goal's two bounds: the best checked tree, and what no tree can beat."""

    def __init__(
        self,
        goal: Goal,
        check: Callable[[Strategy], Verdict],
        deadline: Deadline,
        settings: Settings = Settings(),
    ) -> None:
        self.goal = goal
        self.check = check
        self.deadline = deadline
        self.settings = settings
        self.best: Checked | None = None
        self.lower: Exact = int(goal.cost in (Cost.NODES, Cost.LEAVES))
        self.infeasible = False
        self._lock = threading.Lock()

    @property
    def upper(self) -> Exact | None:
        return None if self.best is None else self.best.verdict.costs[self.goal.cost]

    @property
    def finished(self) -> bool:
        return self.infeasible or self.upper == self.lower

    def offer(self, tree: Strategy) -> Verdict:
        """Checks a tree, and keeps it if it is the best so far within the goal's caps."""
        verdict = self.check(tree)
        self.accept(tree, verdict)
        return verdict

    def accept(self, strategy: Strategy, verdict: Verdict) -> None:
        """As `offer`, for a tree or a strategy that the checker has already seen."""
        if not verdict.valid:
            raise WrongAnswerError(f"an engine's tree is wrong: {verdict.reason}")
        if self.goal.kind is TreeKind.DDT and not verdict.deterministic:
            raise WrongAnswerError("an engine's tree is not deterministic")
        with self._lock:
            offered = Checked(strategy, verdict)
            better = self.best is None or self._rank(offered) < self._rank(self.best)
            if better and self.goal.admits(verdict.costs):
                self.best = offered
            self._require_consistent()

    def prove(self, lower: Exact) -> None:
        """Records that no tree within the caps costs less than `lower`."""
        with self._lock:
            self.lower = max(self.lower, lower)
            self.infeasible |= self.lower > self.goal.caps.get(self.goal.cost, self.lower)
            self._require_consistent()

    def refute(self) -> None:
        """Records that no tree is within the caps."""
        with self._lock:
            self.infeasible = True
            self._require_consistent()

    def _rank(self, checked: Checked) -> tuple[Exact, bool]:
        """At equal cost, a stored tree is better than a rule for walking one."""
        return checked.verdict.costs[self.goal.cost], not isinstance(checked.strategy, Tree)

    def _require_consistent(self) -> None:
        if self.upper is not None and (self.infeasible or self.upper < self.lower):
            raise WrongAnswerError(f"a checked tree of {self.goal.cost} {self.upper} beats a proof")


class Engine(Protocol[Subject_contra]):
    """An exact method. The module itself is the engine."""

    def supports(self, subject: Subject_contra, goal: Goal, /) -> bool:
        """Whether `run` can settle the goal, given time and memory. This is quick."""

    def run(self, subject: Subject_contra, run: Run, /) -> None:
        """Works until the run is finished or its deadline has stopped."""


class Starter(Protocol[Subject_contra]):
    """A quick method that gives a run its first tree and bound. The module is the starter."""

    def start(self, subject: Subject_contra, run: Run, /) -> None: ...
