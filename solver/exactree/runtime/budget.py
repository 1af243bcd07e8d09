"""How much work and memory a search may take, and how several searches share one thread.

Effort counts steps and not seconds, so a run repeats exactly.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run

T = TypeVar("T")
#: A search that can be paused. It yields the effort of each step, and returns what it found.
Work: TypeAlias = Generator[float, None, T]

#: The effort of one step of a `Work`. Its unit is about a second of one core.
EFFORT_PER_TURN = 0.02


class OutOfEffort(Exception):
    """The effort that a search was given did not settle it. That proves nothing."""


class OutOfRoom(Exception):
    """A search is past its share of the memory cap, or past a fixed limit. That proves nothing."""

    def __init__(self, reason: Stop = Stop.MEMORY_LIMIT) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass
class Budget:
    """What one search may use: effort in the search's own unit, and memory in bytes."""

    deadline: Deadline
    effort: float = math.inf
    memory: float = math.inf
    spent: float = 0

    @property
    def left(self) -> float:
        return max(0, self.effort - self.spent)

    def spend(self, effort: float = 1) -> None:
        """Counts a step. Raises `Stopped` at the deadline, and `OutOfEffort` past the effort."""
        self.deadline.check()
        self.spent += effort
        if self.spent > self.effort:
            raise OutOfEffort

    def hold(self, size: float) -> None:
        """Says how many bytes the search now holds. Raises `OutOfRoom` if they do not fit."""
        self.deadline.check()
        if size > self.memory:
            raise OutOfRoom

    def grant(self, effort: float) -> None:
        """Allows this much more effort from now on."""
        self.effort = self.spent + effort

    def share(self, fraction: float) -> "Budget":
        """A budget for one of several searches that run side by side."""
        return Budget(self.deadline, self.left * fraction, self.memory * fraction)


def rounds(first: float, growth: float = 2) -> Iterator[float]:
    """Ever larger efforts. The rounds that fall short cost about as much as the last one."""
    effort = first
    while True:
        yield effort
        effort *= growth


@contextmanager
def within_memory(deadline: Deadline) -> Iterator[None]:
    """Goes around work that has no other way to go on, and stops it at the limit that it met."""
    try:
        yield
    except OutOfRoom as error:
        deadline.stop(error.reason)


def turns(
    is_done: Callable[[], bool], deadline: Deadline, searches: Iterable[Iterator[float]]
) -> Work[None]:
    """Interleaves searches until `is_done`: the next step goes to the one that has spent least.

    A search that ends or runs out of room drops out. If all do, this raises `OutOfRoom`.
    """
    # The earlier searches get a head start, so an easy problem never sets up the later ones.
    spent = {search: position * EFFORT_PER_TURN for position, search in enumerate(searches)}
    while not is_done():
        if not spent:
            raise OutOfRoom
        deadline.check()
        search = min(spent, key=spent.__getitem__)
        try:
            effort = next(search)
        except (StopIteration, OutOfRoom):
            del spent[search]
        else:
            spent[search] += effort
            yield effort


def take_turns(run: Run, searches: Iterable[Iterator[float]]) -> None:
    """Interleaves searches until the run's bounds meet."""
    completed(turns(lambda: run.finished, run.deadline, searches))


def completed(work: Work[T]) -> T:
    """Runs work to its end without a pause, and returns what it found."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            found: T = end.value
            return found
