"""The `search` engine for rule systems whose inputs are not listed."""

from contextlib import suppress
from dataclasses import replace
from math import prod

from exactree.checker.outlines import check_outline, check_parts
from exactree.engines.implied_bounds import prove_depth, prove_leaves
from exactree.engines.symbolic.bounds import prove_degree, prove_quick_bounds, widest_in
from exactree.engines.symbolic.degrees import DegreeSearch
from exactree.engines.symbolic.families import (
    MOST_TOTAL_PRICE,
    Certificates,
    FamilySearch,
    whole_prices,
)
from exactree.engines.symbolic.policies import by_parts, by_rule
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.sizes import FewestLeaves, packing_bound
from exactree.engines.symbolic.strategies import Outlined, offer_outline, offer_tree
from exactree.engines.symbolic.tracer import Tracer
from exactree.runtime.budget import OutOfEffort, OutOfRoom
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.expansion import can_expand, expand
from exactree_models.outlines import Outline
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask, Task

FIRST_FUEL = 1000
# A search that has used this much fuel, and one unit for so many subcubes, makes way for a table.
LONG_SEARCH, SUBCUBES_PER_FUEL = 8000, 16_000
# Past so many inputs, this engine finds a depth sooner than the listing can be made and searched.
FEW_INPUTS = 2**12
# With a cap on a second cost it has only bounds, but past so many features no engine has more.
MANY_FEATURES = 30
# With more features, a short search for the degree only holds up the first tree.
MOST_FOR_A_SHORT_SEARCH = 200


def supports(system: RuleSystem, goal: Goal) -> bool:
    """A deterministic goal gets true bounds. Depth, and a family's cost and leaves, are exact."""
    if not isinstance(system.task, Task) or goal.queries is not Queries.ATTRIBUTES:
        return False
    return goal.kind is TreeKind.DDT or (goal.costs == {Cost.DEPTH} and _is_game(system, goal))


def is_preferred(system: RuleSystem, goal: Goal) -> bool:
    """Whether it is quicker than the engines that list the inputs or work on boxes."""
    if (
        not supports(system, goal)
        or system.input_count <= FEW_INPUTS
        or (len(goal.costs) > 1 and len(system.features) <= MANY_FEATURES)
    ):
        return False
    assert isinstance(system.task, Task)
    if goal.cost is Cost.DEPTH:
        return _reads_whole(system) and not system.task.has_free_choices
    if goal.cost.is_average or not _is_game(system, goal):
        return False
    is_binary = all(feature.size <= 2 for feature in system.features)
    return goal.cost is not Cost.NODES or is_binary or not can_expand(system)


def _reads_whole(system: RuleSystem) -> bool:
    return not any(feature.is_number and feature.size > 1 for feature in system.features)


def _is_game(system: RuleSystem, goal: Goal) -> bool:
    total = sum(whole_prices(system, priced=goal.cost.is_priced)[0])
    return isinstance(system.task, FamilyTask) and _reads_whole(system) and total < MOST_TOTAL_PRICE


def run(system: RuleSystem, run: Run) -> None:
    residuals, goal = Residuals(system, forgetful=True), run.goal
    if not any(cost.is_average for cost in goal.costs):
        offer_outline(run, system, Outline())
    prove_quick_bounds(system, run)
    if goal.cost is not Cost.DEPTH and Cost.DEPTH in goal.caps and not run.best:
        _meet_depth_cap(system, run)
    if run.infeasible:
        return
    if goal.cost.is_worst_case and _is_game(system, goal):
        strategy = _play_game(system, residuals, run)
    elif goal.cost is Cost.DEPTH and not residuals.task.has_free_choices:
        strategy = _search_by_degree(system, residuals, run)
    else:
        strategy = _bound_otherwise(system, residuals, run)
    if strategy and not run.infeasible:
        offer_tree(run, strategy)
    if goal.cost.is_average and not run.best and not can_expand(system):
        expand(system)  # Raises the error that names the limit.


def _meet_depth_cap(system: RuleSystem, outer: Run) -> None:
    """Offers a shallowest strategy, whose other costs are at most those of asking everything."""
    goal = Goal(caps={Cost.DEPTH: outer.goal.caps[Cost.DEPTH]})
    run(system, inner := Run(goal, outer.check, outer.deadline, outer.settings))
    if inner.infeasible:
        outer.refute()
    elif inner.best:
        strategy, verdict = inner.best
        costs = {**check_outline(system, Outline(), outer.goal.costs).costs, **verdict.costs}
        if outer.goal.costs <= costs.keys():
            outer.accept(strategy, replace(verdict, costs=costs))


def _play_game(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined | None:
    is_ndt = run.goal.kind is TreeKind.NDT
    search, best = FamilySearch(residuals, run, nondeterministic=is_ndt), list[Outline]()
    for lower, outlines in search.rounds():
        run.prove(lower)
        if run.infeasible:
            return None
        if outlines:
            best = outlines
            _offer_parts(system, run, outlines)
    shallow = search.deterministic_outlines() if is_ndt else best
    return None if shallow is None else Outlined(system, shallow)


def _offer_parts(system: RuleSystem, run: Run, outlines: list[Outline]) -> None:
    verdict = check_parts(system, outlines, run.goal.cost)
    if not verdict.valid or run.goal.costs <= verdict.costs.keys():
        run.accept((Outlined if verdict.deterministic else Certificates)(system, outlines), verdict)


def _search_by_degree(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    search = DegreeSearch(Residuals(system), run.deadline, run.settings.memory_bytes)
    best, lower, upper = Outline(), int(run.lower), residuals.most_questions(residuals.root)
    descent, fuel = search.descent(), FIRST_FUEL
    while lower < upper and not run.infeasible:
        search.fuel = fuel // 8
        with suppress(OutOfEffort):
            while descent and lower < upper:
                lower = max(lower, search.degree_from(descent[0], lower + 1))
                prove_degree(residuals, run, lower)
                descent.pop(0)
        search.fuel, before = fuel, best
        with suppress(OutOfEffort):
            while lower < upper:
                if found := search.outline_within(upper - 1):
                    best, upper = found
                else:
                    lower = upper
        if lower < upper and _is_time_for_subcubes(system, run, fuel):
            with run.deadline.loading():
                from exactree.engines.symbolic.subcubes import shallowest

            best, upper = shallowest(system, run.deadline)
            lower = upper
        prove_depth(run, lower)
        if best is not before:
            offer_outline(run, system, best)
        if search.is_full and lower < upper:
            run.deadline.stop(Stop.MEMORY_LIMIT)
        fuel *= 2
    return Outlined(system, [best])


def _is_time_for_subcubes(system: RuleSystem, run: Run, fuel: int) -> bool:
    if fuel < LONG_SEARCH or not can_expand(system) or any(f.is_number for f in system.features):
        return False
    subcubes = prod(feature.size + 1 for feature in system.features)
    return subcubes <= min(fuel * SUBCUBES_PER_FUEL, run.settings.memory_bytes * 3 // 4)


def _bound_otherwise(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    """A greedy strategy, and what a short search for the degree proves."""
    policy = by_parts if residuals.is_family else by_rule
    if not residuals.task.has_free_choices and len(system.features) <= MOST_FOR_A_SHORT_SEARCH:
        search = DegreeSearch(Residuals(system), run.deadline, run.settings.memory_bytes)
        search.fuel, lower = FIRST_FUEL, 0
        with suppress(OutOfEffort):
            for state in search.descent():
                lower = max(lower, search.degree_from(state, lower + 1))
                prove_degree(residuals, run, lower)
    if any(cost.is_average for cost in run.goal.costs):
        return Outlined(system, (), policy)
    offer_outline(run, system, Tracer(residuals, policy, run.deadline).whole(), policy)
    if residuals.is_family and run.goal.cost in (Cost.NODES, Cost.LEAVES) and not run.finished:
        return _fewest_leaves(system, residuals, run)
    return Outlined(system, (), policy)


def _fewest_leaves(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    search = FewestLeaves(residuals, run.deadline, run.settings.memory_bytes)
    parts = sorted(residuals.parts(residuals.root), key=lambda part: part.features.bit_count())
    bounds = [packing_bound(residuals, part) for part in parts]
    try:
        for index, part in enumerate(parts):
            bounds[index] = search.solve(part)
            prove_leaves(run, prod(bounds), widest_in(residuals))
    except OutOfRoom:
        run.deadline.stop(Stop.MEMORY_LIMIT)
    outline = Tracer(residuals, search.policy, run.deadline).whole()
    offer_outline(run, system, outline, by_parts)
    return Outlined(system, [outline], by_parts)
