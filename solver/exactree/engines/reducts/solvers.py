"""The `sat` and `cpsat` engines: a hitting-set model that gains its clauses on demand."""

from contextlib import suppress

from exactree.engines.reducts.objects import as_sets
from exactree.engines.reducts.run import ReductRun
from exactree.engines.sat.drivers import DriverFactory, watched_formula
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import Deadline
from exactree_models.encodings.formula import Model
from exactree_models.encodings.hitting_set import HittingSet

# The model starts from this many of the smallest known entries.
FIRST_ENTRIES = 2_000


def _backend(engine: str, deadline: Deadline) -> DriverFactory:
    with deadline.loading():
        if engine == "sat":
            from exactree.engines.sat.pysat_driver import Sat

            return Sat
        from exactree.engines.sat.cpsat_driver import CpSat

        return CpSat


def run(race: ReductRun, engine: str, effort: float | None = None) -> int:
    """Works until the optimum is proved or the effort is spent, and returns its own bound.

    Each model's optimum is a lower bound. Completed greedily, each answer is an upper one.
    """
    evidence, race.engine = race.evidence, engine
    encoding = HittingSet(race.reduction, watched_formula(race.deadline, race.settings))
    driver = _backend(engine, race.deadline)(encoding.formula, race.deadline, race.settings)
    own_bound = 0

    def prove(bound: int) -> None:
        nonlocal own_bound
        own_bound = max(own_bound, bound)
        race.prove(bound)

    def complete(model: Model) -> None:
        race.offer(evidence.greedy(encoding.decode(model)))

    evidence.sort(evidence.count)
    fresh = slice(FIRST_ENTRIES)
    with suppress(OutOfEffort):
        while race.best and not race.finished and (effort is None or driver.spent < effort):
            encoding.require(as_sets(evidence.entries[:, fresh]))
            fresh = slice(evidence.count, None)
            driver.hint(encoding.literals(race.best.attributes))
            driver.minimize(complete, prove, effort and effort - driver.spent)
    return own_bound
