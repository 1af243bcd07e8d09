"""Trials that call each engine directly: `auto` picks one, and `solve` has no cache below 1 MB."""

from dataclasses import dataclass
from functools import partial
from math import inf

from exactree import Table, solve
from exactree.checker.trees import checker_for
from exactree.engines.diagram import engine as boxes
from exactree.engines.greedy import algorithm_u
from exactree.engines.greedy import tables as greedy
from exactree.engines.subtables import fronts as subtables
from exactree.engines.symbolic import engine as symbolic
from exactree.engines.witness import engine as search
from exactree.engines.witness import samples as sampled
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.expansion import expand
from exactree_models.listing import list_table
from tests.differential.trial import SHAPES, projected
from tests.oracle import COSTS, Plain

SECONDS = 0.5


@dataclass(frozen=True)
class InKilobytes(Settings):
    @property
    def memory_bytes(self):
        return self.memory * 2**10


def against_brute_force(draw, trial):
    problem = trial.problem = draw(trial.rng)
    plain, kind = Plain.of(problem), TreeKind.DDT
    if not isinstance(problem, Table) and trial.rng.random() < 0.1:
        kind, points = TreeKind.NDT, [{"depth": plain.ndt_depth()}]
        (cost,), caps, expected = trial.goal(projected(points), ["depth"], ["depth"])
    else:
        costs = (*_costs(problem), *SHAPES, "depth", "cost")
        (cost,), caps, expected = trial.goal(plain.front, costs, (*SHAPES, "cost"), pairs=0)
    optimum = inf if expected is None else expected[0]
    for name, (lower, upper) in _bounds(trial, cost, caps, kind).items():
        assert lower <= optimum <= upper, f"{name}: {lower} to {upper}, expected {optimum}"


def against_each_other(draw, trial):
    rng = trial.rng
    problem = trial.problem = draw(rng)
    cost, caps = rng.choice([*_costs(problem), "depth"]), {}
    if rng.random() < 0.6:
        capped = rng.choice([name for name in (*SHAPES, "cost") if name != cost])
        near = solve(problem, capped, time_limit=SECONDS).value or 0
        caps[capped] = max(0, near + rng.choice([-1, 0, 0, 1, 2]))
    trial.facts |= {"minimize": cost, "caps": caps}
    bounds = _bounds(trial, cost, caps, TreeKind.DDT)
    lowers, uppers = zip(*bounds.values(), strict=True)
    assert max(lowers) <= min(uppers), str(bounds)


def _costs(problem):
    has_weights = isinstance(problem, Table) or problem.is_uniform or problem.samples
    return [name for name in COSTS if has_weights or "average" not in name]


def _bounds(trial, cost, caps, kind):
    """What each engine that takes the goal proves of it. No tree at all counts as infinite."""
    problem = trial.problem
    goal = Goal(Cost(cost), {Cost(name): cap for name, cap in caps.items()}, kind)
    roomy = Settings(**trial.settings() | {"memory": 2048})
    tight = InKilobytes(roomy.workers, roomy.seed, trial.rng.choice([32, 48, 64, 128]))
    if isinstance(problem, Table):
        listing = list_table(problem)
        entrants = [(search, listing, greedy, tight), (subtables, listing, None, roomy)]
    else:
        listing, settings = expand(problem), trial.rng.choice([roomy, roomy, tight])
        entrants = [(symbolic, problem, algorithm_u, settings), (boxes, problem, None, settings)]
    if not isinstance(problem, Table) and sampled.supports(problem, goal):
        entrants.append((sampled, problem, None, roomy))
    else:
        entrants.append((search, listing, None, roomy))
    trial.facts |= {"tree": kind.value, "memory": None, "kilobytes": tight.memory}
    bounds = {}
    for engine, subject, starter, settings in entrants:
        if engine.supports(subject, goal):
            name = engine.__name__.split(".")[1] + ", tiny cache" * (settings is tight)
            run = Run(goal, checker_for(problem), Deadline(SECONDS), settings)
            run.deadline.run(partial(_pursue, engine, starter, subject, run))
            upper = inf if run.upper is None else run.upper
            bounds[name] = inf if run.infeasible else run.lower, upper
            trial.facts[name] = "proved" if run.finished else "bounded"
            # For most goals the symbolic engine promises only bounds.
            if engine is not symbolic and not run.finished:
                assert run.deadline.reason != "finished", f"{name} gave up"
                trial.is_proved = False
    return bounds


def _pursue(engine, starter, subject, run):
    if starter:
        starter.start(subject, run)
    try:
        if not run.finished:
            engine.run(subject, run)
    except OutOfRoom:
        run.deadline.stop(Stop.MEMORY_LIMIT)
