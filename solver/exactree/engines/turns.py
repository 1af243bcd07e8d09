"""Several ways to work on one goal, taking turns in one thread.

A way is a generator that yields the effort of each step. Effort counts work, not time, so a run
repeats exactly.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

from exactree.deadline import Deadline, Stop
from exactree.engines.driving import Backend, Driver, GaveUp, bytes_needed
from exactree.run import Run, Settings
from exactree_models.encodings.formula import Formula, Model
from exactree_models.encodings.places import Places

T = TypeVar("T")
Work: TypeAlias = Generator[float, None, T]

FIRST_EFFORT = 0.2
EFFORT_PER_TURN = 0.02
EFFORT_PER_SPLIT = 1e-6
EFFORT_PER_SPLIT_BYTE = 2e-9


class TooLarge(Exception):
    """A way needs more than its share of the memory. The other ways go on."""


@contextmanager
def within_memory(deadline: Deadline) -> Iterator[None]:
    """Goes around work that has no other way to go on."""
    try:
        yield
    except TooLarge:
        deadline.stop(Stop.MEMORY_LIMIT)


class Solvers(NamedTuple):
    """What sets the engines `sat` and `cpsat` apart."""

    #: For formulas that want search and propagation.
    searching: Backend
    #: For covering problems, where a linear relaxation pays.
    covering: Backend
    has_integers: bool
    #: Whether a call takes up where the last one ended.
    is_incremental: bool


@dataclass(frozen=True)
class Workshop:
    """What one way works with. `portion` is its part of the memory cap."""

    solvers: Solvers
    deadline: Deadline
    settings: Settings
    portion: float = 1.0

    def share(self, fraction: float) -> "Workshop":
        return replace(self, portion=self.portion * fraction)

    def watch(self, taken: int) -> None:
        self.deadline.check()
        if taken > self.portion * self.settings.memory_bytes:
            raise TooLarge

    def formula(self, taken: int = 0) -> Formula:
        return Formula(lambda formula: self.watch(taken + bytes_needed(formula)))

    def searching(self, formula: Formula) -> Driver:
        return self.solvers.searching(formula, self.deadline, self.settings)

    def covering(self, formula: Formula) -> Driver:
        return self.solvers.covering(formula, self.deadline, self.settings)

    def explore(self, places: Places) -> Work[Places]:
        per_split = EFFORT_PER_SPLIT + EFFORT_PER_SPLIT_BYTE * places.sets.bytes_per_set
        effort = 0.0
        for splits in places.explore():
            if (effort := effort + (1 + splits) * per_split) > EFFORT_PER_TURN / 4:
                self.watch(places.bytes)
                yield effort
                effort = 0.0
        yield effort
        return places


def solving(driver: Driver, assumptions: Sequence[int] = ()) -> Work[Model | None]:
    """One call, in turns of growing length."""
    effort = max(FIRST_EFFORT, driver.spent / 4)
    while True:
        before = driver.spent
        try:
            model = driver.solve(assumptions, effort)
        except GaveUp:
            yield driver.spent - before
            effort *= 2
        else:
            yield driver.spent - before
            return model


def turns(
    is_done: Callable[[], bool], deadline: Deadline, ways: Iterable[Iterator[float]]
) -> Work[None]:
    """Gives each turn to the way that has had the least."""
    spent = {way: position * EFFORT_PER_TURN for position, way in enumerate(ways)}
    while not is_done():
        if not spent:
            raise TooLarge
        deadline.check()
        way = min(spent, key=spent.__getitem__)
        try:
            spent[way] += (effort := next(way))
        except (StopIteration, TooLarge):
            del spent[way]
        else:
            yield effort


def take_turns(run: Run, ways: Iterable[Iterator[float]]) -> None:
    completed(turns(lambda: run.finished, run.deadline, ways))


def completed(work: Work[T]) -> T:
    """Runs work through, with no turns for anything else."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            outcome: T = end.value
            return outcome
