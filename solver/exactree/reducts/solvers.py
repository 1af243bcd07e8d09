"""The `sat` and `cpsat` engines: a hitting-set model that gains its clauses on demand."""

from exactree.deadline import Deadline
from exactree.engines.driving import Backend, watched_formula
from exactree.reducts.objects import as_sets
from exactree.reducts.run import ReductRun
from exactree_models.encodings.hitting_set import HittingSet

# The model starts from this many of the smallest known entries.
FIRST_ENTRIES = 2_000


def _backend(engine: str, deadline: Deadline) -> Backend:
    with deadline.loading():
        if engine == "sat":
            from exactree.engines.sat_driver import Sat

            return Sat
        from exactree.engines.cpsat_driver import CpSat

        return CpSat


def run(race: ReductRun, engine: str) -> None:
    """Each model's optimum is a lower bound. Completed greedily, its answer is an upper one."""
    evidence = race.evidence
    encoding = HittingSet(race.reduction, watched_formula(race.deadline, race.settings))
    driver = _backend(engine, race.deadline)(encoding.formula, race.deadline, race.settings)
    evidence.sort(evidence.count)
    fresh = slice(FIRST_ENTRIES)
    while race.best and not race.finished:
        encoding.require(as_sets(evidence.entries[:, fresh]))
        fresh = slice(evidence.count, None)
        driver.hint(encoding.literals(race.best.attributes))
        if (model := driver.minimize(on_bound=race.prove)) is not None:
            race.offer(evidence.greedy(encoding.decode(model)))
