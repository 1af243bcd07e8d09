"""Algorithm U, which is also the `greedy` engine for rule systems."""

from collections.abc import Callable
from copy import copy
from enum import StrEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from exactree.engines.greedy.functions import function_of, is_built_in
from exactree.engines.greedy.heuristics import unlike_pairs
from exactree.engines.greedy.measures import Measure, MeasurePath
from exactree.engines.greedy.paths import PairPath, RowPath
from exactree.engines.symbolic.bounds import prove_quick_bounds
from exactree.engines.symbolic.paths import GammaPath, RulePath
from exactree.engines.symbolic.policies import (
    Policy,
    Tracer,
    by_gamma,
    by_gamma_on_any_cut,
    by_parts,
    by_rule,
    sharing_policy,
)
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.strategies import Outlined, can_outline, offer_outline, offer_tree
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries
from exactree_models.errors import InputError, LimitError, choose
from exactree_models.expansion import can_expand, expand, require_expandable
from exactree_models.features import questions_of
from exactree_models.listing import list_table
from exactree_models.outlines import Outline
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask, Task
from exactree_models.tree import Strategy
from exactree_models.values import Answer

# The pair measure counts on the expansion, while inputs times questions stay within this.
MOST_PAIR_COUNTS = 2**22
STARTING_EFFORT = 40_000

#: Each system's path with no measure given. It takes longer to set up than to walk.
known_paths: "WeakKeyDictionary[RuleSystem, Strategy]" = WeakKeyDictionary()


class MeasureName(StrEnum):
    GAMMA_W = "gamma-w"
    PAIRS = "pairs"
    HEURISTIC = "heuristic"
    USER = "user"


class GreedyFacts(NamedTuple):
    #: Exactly the depth of U's tree, or None where that was not established.
    depth: int | None
    measure: MeasureName
    #: γ(∅) and |W|, where they have a meaning.
    initial: float | None = None
    family_size: int | None = None
    #: Why depth ≤ h^a·ln γ(∅) + 1 is not claimed, or None if it is.
    why_not: str | None = None


def gamma_of(given: Measure | str) -> Measure | str:
    """A measure's own name, or the user's function."""
    if is_built_in(given):
        return choose(MeasureName, str(given), "measure").value
    return function_of(given, "a measure γ")


def measure_kind(system: RuleSystem, measure: Measure | str | None = None) -> MeasureName:
    task = system.task
    if callable(measure):
        return MeasureName.USER
    usable = [MeasureName.GAMMA_W] if isinstance(task, FamilyTask) else []
    if can_expand(system) and not (isinstance(task, Task) and task.has_free_choices):
        is_cheap = system.input_count * len(questions_of(system.features)) <= MOST_PAIR_COUNTS
        usable += [MeasureName.PAIRS] if is_cheap or measure or not isinstance(task, Task) else []
    usable.append(MeasureName.HEURISTIC)
    kind = usable[0] if measure is None else choose(MeasureName, measure, "measure")
    if kind not in usable:
        raise InputError(f"the measure {kind} does not serve this system; try {usable[0]}")
    return kind


def supports(system: RuleSystem, goal: Goal) -> bool:
    return goal.queries is Queries.ATTRIBUTES and (
        isinstance(system.task, Task) or can_expand(system)
    )


def offer_bisection(system: RuleSystem, run: Run) -> bool:
    """Offers the strategy that reads all it may need, if its costs can be told without a tree."""
    if not isinstance(system.task, Task) or not can_outline(run.goal):
        return False
    offer_outline(run, system, Outline())
    return True


def start(system: RuleSystem, run: Run) -> None:
    """Offers the strategy with bounds that take little or no search."""
    if not offer_bisection(system, run) or (can_expand(system) and not run.finished):
        return
    prove_quick_bounds(system, run)
    if run.upper == run.lower:  # No engine will run, so the tree is stored here if it fits.
        offer_tree(run, Outlined(system))
    elif not run.goal.cost.is_worst_case:
        residuals = Residuals(system, forgetful=True)
        policy = sharing_policy(residuals)
        tracer = Tracer(residuals, policy, run.deadline, STARTING_EFFORT)
        outline = tracer.whole()
        if tracer.is_exact:
            offer_outline(run, system, outline, policy)
            if run.upper == run.lower:
                offer_tree(run, Outlined(system, [outline], policy=policy))


def run(system: RuleSystem, run: Run) -> None:
    """Algorithm U, but with γ_W it bisects numbers, so that its tree is never a long chain."""
    if system.has_numbers and measure_kind(system) is MeasureName.GAMMA_W:
        _trace(system, run, by_gamma)
        return
    is_listed = run_u(system, run).measure is MeasureName.PAIRS
    if is_listed and run.best and isinstance(run.best.strategy, Outlined):
        offer_tree(run, run.best.strategy)  # Bisection has beaten U, and is not yet stored.


def run_u(system: RuleSystem, run: Run, measure: Measure | str | None = None) -> GreedyFacts:
    """Offers U's tree, or its strategy if the tree is too large, and says what is known of it."""
    kind, deadline = measure_kind(system, measure), run.deadline
    why_not = "the bound is for features that are read whole" if system.has_numbers else None
    if callable(measure):
        path = MeasurePath(system, measure)
        depth = run.offer(path.tree(deadline)).costs[Cost.DEPTH]
        return GreedyFacts(int(depth), kind, path.gamma({}), why_not=path.fault(deadline))
    if kind is MeasureName.PAIRS:
        with deadline.loading():
            from exactree.engines.greedy.tables import greedy_tree

        listing = expand(system, deadline.check)
        depth = run.offer(greedy_tree(listing, "pairs", deadline)).costs[Cost.DEPTH]
        pairs = int(unlike_pairs(np.bincount(listing.labels)))
        return GreedyFacts(int(depth), kind, pairs, why_not=why_not)
    if not isinstance(system.task, Task):
        require_expandable(system)
    if kind is MeasureName.HEURISTIC:
        why_not = "a heuristic stood in for the measure"
        return GreedyFacts(_trace(system, run, by_rule), kind, why_not=why_not)
    traced = _trace_any_cut(system, run) if system.has_numbers else _trace(system, run, by_gamma)
    lengths = [length for length in system.by_members().index.lengths if length >= 0]
    return GreedyFacts(traced, kind, sum(lengths), len(lengths), why_not)


def _trace(system: RuleSystem, run: Run, policy: Policy) -> int | None:
    """Offers a policy that bisects numbers. Returns its depth, if that is established."""
    depth = None
    if can_outline(run.goal):
        offer_outline(run, system, Outline(), policy)
        residuals = Residuals(system, forgetful=True)
        if run.goal.costs <= {Cost.DEPTH}:
            tracer = Tracer(residuals, policy, run.deadline)
            outline = tracer.deepest_paths()
        else:
            # Independent parts taken one by one give U's depth and leaves from far fewer states.
            tracer = Tracer(residuals, by_parts if policy is by_gamma else policy, run.deadline)
            outline = tracer.whole()
        verdict = offer_outline(run, system, outline, policy)
        depth = int(verdict.costs[Cost.DEPTH]) if tracer.is_exact else None
    stored = offer_tree(run, Outlined(system, policy=policy))
    return int(stored.costs[Cost.DEPTH]) if stored else depth


def _trace_any_cut(system: RuleSystem, run: Run) -> int | None:
    """U itself may be deeper than bisection, so only all of its tree tells its depth."""
    verdict = offer_tree(run, Outlined(system, policy=by_gamma_on_any_cut))
    if verdict is None:
        tracer = Tracer(Residuals(system, forgetful=True), by_gamma_on_any_cut, run.deadline)
        outline = tracer.whole()
        if not tracer.is_exact:
            return None
        verdict = offer_outline(run, system, outline)
    return int(verdict.costs[Cost.DEPTH])


class _EveryFeature(NamedTuple):
    """All that can be done for a Python function on too many inputs to list."""

    system: RuleSystem

    def walk(self, read: Callable[[str], object]) -> Answer:
        features = self.system.features
        return self.system.answer([f.code(read(f.name)) if f.size > 1 else 0 for f in features])


def greedy_path(system: RuleSystem, measure: Measure | str | None, deadline: Deadline) -> Strategy:
    """What follows U for one input at a time. With no `measure`, idle questions are left out."""
    if measure is not None:
        return _new_path(system, measure, deadline)
    if system not in known_paths:
        # The path holds a copy, or its own entry would keep the system alive.
        known_paths[system] = _new_path(copy(system), None, deadline)
    return known_paths[system]


def _new_path(system: RuleSystem, measure: Measure | str | None, deadline: Deadline) -> Strategy:
    kind = measure_kind(system, measure)
    if callable(measure):
        return MeasurePath(system, measure)
    if kind is MeasureName.PAIRS:
        return PairPath(expand(system, deadline.check), thrifty=measure is None)
    if not isinstance(system.task, Task):
        return _EveryFeature(system)
    if kind is MeasureName.HEURISTIC:
        is_quick = not system.has_numbers and RulePath.serves(system)
        return RulePath(system) if is_quick else Outlined(system, policy=by_rule)
    if system.has_numbers:
        return Outlined(system, policy=by_gamma_on_any_cut)
    try:
        return GammaPath(system)
    except LimitError:  # W is too large to list, but the applicable rules settle it too.
        if measure:
            raise
        return GammaPath(system, by_rules=True)


def instant_path(problem: Problem) -> Strategy:
    """For when time ran out before there was a strategy. One path needs no tree or expansion."""
    if not isinstance(problem, RuleSystem):
        return RowPath(list_table(problem))
    measure = None if isinstance(problem.task, FamilyTask) else MeasureName.HEURISTIC
    return _new_path(problem, measure, Deadline())
