"""The `search` engine for rule systems whose inputs are not listed."""

from contextlib import suppress
from dataclasses import replace
from math import prod

from exactree.engines.implied_bounds import prove_depth, prove_leaves
from exactree.engines.symbolic.bounds import (
    packing_bound,
    prove_degree,
    prove_quick_bounds,
    widest_in,
)
from exactree.engines.symbolic.degrees import DegreeSearch
from exactree.engines.symbolic.families import FamilySearch, whole_prices
from exactree.engines.symbolic.leaves import FewestLeaves
from exactree.engines.symbolic.policies import Tracer, by_parts, sharing_policy
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.strategies import (
    Outlined,
    OutlinedCertificates,
    can_outline,
    offer_outline,
    offer_tree,
)
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, rounds, within_memory
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.expansion import can_expand, require_expandable
from exactree_models.outlines import Outline
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask, Task

FIRST_DEGREE_EFFORT = 1000
# A search that has used this much effort, and one unit for so many subcubes, makes way for a table.
LONG_SEARCH, SUBCUBES_PER_DEGREE_EFFORT = 8000, 16_000
# Past so many inputs, this engine finds a depth sooner than the listing can be made and searched.
MOST_INPUTS_TO_LIST = 2**12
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
        or system.input_count <= MOST_INPUTS_TO_LIST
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
    if not (isinstance(system.task, FamilyTask) and _reads_whole(system)):
        return False
    return whole_prices(system, priced=goal.cost.is_priced) is not None


def run(system: RuleSystem, run: Run) -> None:
    residuals, goal = Residuals(system, forgetful=True), run.goal
    if can_outline(goal):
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
    if goal.cost.is_average and not run.best:
        require_expandable(system)


def _meet_depth_cap(system: RuleSystem, outer: Run) -> None:
    """Offers a shallowest strategy, so that the run has one within its cap on depth."""
    goal = Goal(caps={Cost.DEPTH: outer.goal.caps[Cost.DEPTH]})
    run(system, inner := Run(goal, outer.check, outer.deadline, outer.settings))
    if inner.infeasible:
        outer.refute()  # No tree meets this one of its caps.
    elif inner.best:
        strategy = inner.best.strategy
        if not isinstance(strategy, Outlined):
            outer.accept(*inner.best)
        elif can_outline(outer.goal):
            outer.offer(replace(strategy, costs=outer.goal.costs))


def _play_game(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined | None:
    is_ndt = run.goal.kind is TreeKind.NDT
    search, best = FamilySearch(residuals, run, nondeterministic=is_ndt), list[Outline]()
    for lower, outlines in search.progress():
        run.prove(lower)
        if run.infeasible:
            return None
        best = outlines or best
        if outlines and can_outline(run.goal):
            kind = OutlinedCertificates if is_ndt else Outlined
            run.offer(kind(system, outlines, run.goal.costs))
    shallow = search.deterministic_outlines() if is_ndt else best
    return None if shallow is None else Outlined(system, shallow)


def _degree_search(system: RuleSystem, run: Run) -> DegreeSearch:
    return DegreeSearch(Residuals(system), Budget(run.deadline, memory=run.settings.memory_bytes))


def _search_by_degree(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    """Raises the degree from ever larger states, and lowers the depth, in rounds."""
    search = _degree_search(system, run)
    best, lower, upper = Outline(), int(run.lower), residuals.most_questions(residuals.root)
    descent = search.descent()
    for effort in rounds(FIRST_DEGREE_EFFORT):
        if lower >= upper or run.infeasible:
            break
        before, is_full = best, False
        search.budget.grant(effort // 8)
        with suppress(OutOfEffort, OutOfRoom):
            while descent and lower < upper:
                # A tree for the whole serves each state, so it is as deep as any state's degree.
                lower = max(lower, search.degree_from(descent[0], lower + 1))
                prove_degree(residuals, run, lower)
                descent.pop(0)
        search.budget.grant(effort)
        try:
            while lower < upper and (found := search.outline_within(upper - 1)):
                best, upper = found
            lower = upper  # The search has ruled out one question less.
        except (OutOfEffort, OutOfRoom) as error:
            is_full = isinstance(error, OutOfRoom)
        if lower < upper and _is_time_for_subcubes(system, run, effort):
            with run.deadline.loading():
                from exactree.engines.symbolic.subcubes import shallowest

            best, upper = shallowest(system, run.deadline)
            lower = upper  # The table holds the least depth of every subcube.
        prove_depth(run, lower)
        if best is not before:
            offer_outline(run, system, best)
        if is_full and lower < upper:
            run.deadline.stop(Stop.MEMORY_LIMIT)
    return Outlined(system, [best])


def _is_time_for_subcubes(system: RuleSystem, run: Run, effort: float) -> bool:
    if effort < LONG_SEARCH or not can_expand(system) or system.has_numbers:
        return False
    subcubes = prod(feature.size + 1 for feature in system.features)
    return subcubes <= min(effort * SUBCUBES_PER_DEGREE_EFFORT, run.settings.memory_bytes * 3 // 4)


def _bound_otherwise(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    """A greedy strategy, and what a short search for the degree proves."""
    policy = sharing_policy(residuals)
    if not residuals.task.has_free_choices and len(system.features) <= MOST_FOR_A_SHORT_SEARCH:
        search, lower = _degree_search(system, run), 0
        search.budget.grant(FIRST_DEGREE_EFFORT)
        with suppress(OutOfEffort, OutOfRoom):
            for state in search.descent():
                lower = max(lower, search.degree_from(state, lower + 1))
                prove_degree(residuals, run, lower)
    if not can_outline(run.goal):
        return Outlined(system, policy=policy)
    offer_outline(run, system, Tracer(residuals, policy, run.deadline).whole(), policy)
    if residuals.is_family and run.goal.cost in (Cost.NODES, Cost.LEAVES) and not run.finished:
        return _fewest_leaves(system, residuals, run)
    return Outlined(system, policy=policy)


def _fewest_leaves(system: RuleSystem, residuals: Residuals, run: Run) -> Outlined:
    search = FewestLeaves(residuals, Budget(run.deadline, memory=run.settings.memory_bytes))
    parts = sorted(residuals.parts(residuals.root), key=lambda part: part.features.bit_count())
    bounds = [packing_bound(residuals, part) for part in parts]
    with within_memory(run.deadline):
        for index, part in enumerate(parts):
            bounds[index] = search.solve(part)
            # Parts share no feature, so a tree has a leaf for each choice of their leaves.
            prove_leaves(run, prod(bounds), widest_in(residuals))
    outline = Tracer(residuals, search.policy, run.deadline).whole()
    offer_outline(run, system, outline, by_parts)
    return Outlined(system, [outline], policy=by_parts)
