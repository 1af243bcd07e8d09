"""The solvers that a search calls, with its deadline and its share of the memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from exactree.engines.sat.drivers import Driver, Solvers, bytes_needed
from exactree.runtime.budget import EFFORT_PER_TURN, Budget, OutOfEffort, Work, rounds
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.encodings.formula import Formula, Model
from exactree_models.encodings.places import Places

FIRST_CALL_EFFORT = 0.2
EFFORT_PER_SPLIT = 1e-6
EFFORT_PER_SPLIT_BYTE = 2e-9


@dataclass(frozen=True)
class Backend:
    """What one search works with. Whatever outgrows `budget` raises `OutOfRoom`."""

    solvers: Solvers
    budget: Budget
    settings: Settings

    @classmethod
    def of(cls, engine: EngineName, deadline: Deadline, settings: Settings = Settings()) -> Self:
        """Loads CP-SAT for the engine `cpsat`, and python-sat for every other."""
        with deadline.loading():
            if engine is EngineName.CPSAT:
                from exactree.engines.sat.cpsat_driver import SOLVERS
            else:
                from exactree.engines.sat.pysat_driver import SOLVERS
        return cls(SOLVERS, Budget(deadline, memory=settings.memory_bytes), settings)

    @property
    def deadline(self) -> Deadline:
        return self.budget.deadline

    def share(self, fraction: float) -> Self:
        return replace(self, budget=self.budget.share(fraction))

    def formula(self, taken: int = 0) -> Formula:
        """An empty formula. The search holds `taken` bytes beside it."""
        return Formula(lambda formula: self.budget.hold(taken + bytes_needed(formula)))

    def searching(self, formula: Formula) -> Driver:
        return self.solvers.searching(formula, self.deadline, self.settings)

    def covering(self, formula: Formula) -> Driver:
        return self.solvers.covering(formula, self.deadline, self.settings)

    def explore(self, places: Places) -> Work[Places]:
        """Lists the places, with pauses for other searches."""
        per_split = EFFORT_PER_SPLIT + EFFORT_PER_SPLIT_BYTE * places.sets.bytes_per_set
        effort = 0.0
        for splits in places.explore():
            effort += (1 + splits) * per_split
            if effort > EFFORT_PER_TURN / 4:
                self.budget.hold(places.bytes)
                yield effort
                effort = 0.0
        yield effort
        return places


def solving(driver: Driver, assumptions: Sequence[int] = ()) -> Work[Model | None]:
    """One call, in turns of growing length."""
    efforts = rounds(max(FIRST_CALL_EFFORT, driver.spent / 4))
    while True:
        before = driver.spent
        try:
            model = driver.solve(assumptions, next(efforts))
        except OutOfEffort:
            yield driver.spent - before
        else:
            yield driver.spent - before
            return model
