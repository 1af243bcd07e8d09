"""The solvers that a search calls, with its deadline and its share of the memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from exactree.engines.sat.drivers import Driver, DriverFactory, bytes_needed
from exactree.runtime.budget import EFFORT_PER_TURN, OutOfEffort, OutOfRoom, Work
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.encodings.formula import Formula, Model
from exactree_models.encodings.places import Places

T = TypeVar("T")

FIRST_EFFORT = 0.2
EFFORT_PER_SPLIT = 1e-6
EFFORT_PER_SPLIT_BYTE = 2e-9


class Solvers(NamedTuple):
    """What sets the engines `sat` and `cpsat` apart."""

    #: For formulas that want search and propagation.
    searching: DriverFactory
    #: For covering problems, where a linear relaxation pays.
    covering: DriverFactory
    has_integers: bool
    #: Whether a call takes up where the last one ended.
    is_incremental: bool


@dataclass(frozen=True)
class Backend:
    """What one way works with. `portion` is its part of the memory cap."""

    solvers: Solvers
    deadline: Deadline
    settings: Settings
    portion: float = 1.0

    def share(self, fraction: float) -> "Backend":
        return replace(self, portion=self.portion * fraction)

    def watch(self, taken: int) -> None:
        self.deadline.check()
        if taken > self.portion * self.settings.memory_bytes:
            raise OutOfRoom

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
        except OutOfEffort:
            yield driver.spent - before
            effort *= 2
        else:
            yield driver.spent - before
            return model
