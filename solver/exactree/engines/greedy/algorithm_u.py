"""Algorithm U, which is also the `greedy` engine for rule systems."""

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from exactree.engines.greedy.measures import Measure, MeasurePath
from exactree.engines.greedy.paths import GammaPath, PairPath
from exactree.engines.greedy.rule_paths import RulePath
from exactree.engines.symbolic.bounds import prove_quick_bounds
from exactree.engines.symbolic.policies import by_parts, by_rule, usual_policy
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.strategies import Outlined, offer_outline, offer_tree
from exactree.engines.symbolic.tracer import Tracer
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries
from exactree_models.errors import InputError, LimitError, choose
from exactree_models.expansion import can_expand, expand
from exactree_models.features import questions_of
from exactree_models.outlines import Outline
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask, Task
from exactree_models.tree import Strategy
from exactree_models.values import Answer

if TYPE_CHECKING:
    pass

# The pair measure counts on the expansion, while inputs times questions stay within this.
MOST_PAIR_COUNTS = 2**22
STARTING_EFFORT = 40_000


class Kind(StrEnum):
    GAMMA_W = "gamma-w"
    PAIRS = "pairs"
    HEURISTIC = "heuristic"
    USER = "user"


class Greedy(NamedTuple):
    #: Exactly the depth of U's tree, or None where that was not established.
    depth: int | None
    measure: Kind
    #: γ(∅) and |W|, where they have a meaning.
    initial: float | None = None
    family_size: int | None = None
    #: Why depth ≤ h^a·ln γ(∅) + 1 is not claimed, or None if it is.
    why_not: str | None = None

    @property
    def has_bound(self) -> bool:
        return self.why_not is None


def measure_kind(system: RuleSystem, measure: Measure | str | None = None) -> Kind:
    task = system.task
    if callable(measure):
        return Kind.USER
    usable = [Kind.GAMMA_W] if isinstance(task, FamilyTask) else []
    if can_expand(system) and not (isinstance(task, Task) and task.has_free_choices):
        is_cheap = system.input_count * len(questions_of(system.features)) <= MOST_PAIR_COUNTS
        usable += [Kind.PAIRS] if is_cheap or measure or not isinstance(task, Task) else []
    usable.append(Kind.HEURISTIC)
    kind = usable[0] if measure is None else choose(Kind, measure, "measure")
    if kind not in usable:
        raise InputError(f"the measure {kind} does not serve this system; try {usable[0]}")
    return kind


def supports(system: RuleSystem, goal: Goal) -> bool:
    return goal.queries is Queries.ATTRIBUTES and (
        isinstance(system.task, Task) or can_expand(system)
    )


def offer_bisection(system: RuleSystem, run: Run) -> bool:
    """Offers the strategy that reads all it may need, if its costs can be told without a tree."""
    if not isinstance(system.task, Task) or any(cost.is_average for cost in run.goal.costs):
        return False
    offer_outline(run, system, Outline())
    return True


def start(system: RuleSystem, run: Run) -> None:
    """Offers the strategy with bounds that take little or no search."""
    if not offer_bisection(system, run) or can_expand(system):
        return
    prove_quick_bounds(system, run)
    if run.upper == run.lower:  # No engine will run, so the tree is stored here if it fits.
        offer_tree(run, Outlined(system))
    elif not run.goal.cost.is_worst_case:
        residuals = Residuals(system, forgetful=True)
        policy = by_parts if residuals.is_family else by_rule
        tracer = Tracer(residuals, policy, run.deadline, STARTING_EFFORT)
        outline = tracer.whole()
        if tracer.is_exact:
            offer_outline(run, system, outline, policy)


def run(system: RuleSystem, run: Run) -> None:
    run_u(system, run)


def run_u(system: RuleSystem, run: Run, measure: Measure | str | None = None) -> Greedy:
    """Offers U's tree, or its strategy if the tree is too large, and says what is known of it."""
    kind, deadline = measure_kind(system, measure), run.deadline
    whole = not any(feature.is_number for feature in system.features)
    why_not = None if whole else "the bound is for features that are read whole"
    if callable(measure):
        path = MeasurePath(system, measure)
        depth = run.offer(path.tree(deadline)).costs[Cost.DEPTH]
        return Greedy(int(depth), kind, path.gamma({}), why_not=path.fault(deadline))
    if kind is Kind.PAIRS:
        with deadline.loading():
            from exactree.engines.greedy.tables import greedy_tree

        listing = expand(system, deadline.check)
        depth = run.offer(greedy_tree(listing, "pairs", deadline)).costs[Cost.DEPTH]
        pairs = (len(listing) ** 2 - int((np.bincount(listing.labels) ** 2).sum())) // 2
        return Greedy(int(depth), kind, pairs, why_not=why_not)
    if not isinstance(system.task, Task):
        expand(system)  # Raises the error that names the limit.
    traced = _trace(system, run, kind)
    if kind is Kind.HEURISTIC:
        return Greedy(traced, kind, why_not="a heuristic stood in for the measure")
    members = [box for box in system.by_members().masks if all(box.values())]
    return Greedy(traced, kind, sum(map(len, members)), len(members), why_not)


def _trace(system: RuleSystem, run: Run, kind: Kind) -> int | None:
    residuals = Residuals(system, forgetful=True)
    policy = by_rule if kind is Kind.HEURISTIC else usual_policy(residuals)
    depth = None
    if not any(cost.is_average for cost in run.goal.costs):
        offer_outline(run, system, Outline(), policy)
        if run.goal.costs <= {Cost.DEPTH}:
            tracer = Tracer(residuals, policy, run.deadline)
            verdict = offer_outline(run, system, tracer.deepest_paths(), policy)
        else:
            # Independent parts taken one by one give U's depth and leaves from far fewer states.
            tracer = Tracer(residuals, policy if policy is by_rule else by_parts, run.deadline)
            verdict = offer_outline(run, system, tracer.whole(), policy)
        depth = int(verdict.costs[Cost.DEPTH]) if tracer.is_exact else None
    stored = offer_tree(run, Outlined(system, (), policy))
    return int(stored.costs[Cost.DEPTH]) if stored else depth


class _EveryFeature(NamedTuple):
    """All that can be done for a Python function on too many inputs to list."""

    system: RuleSystem

    def walk(self, read: Callable[[str], object]) -> Answer:
        features = self.system.features
        return self.system.answer([f.code(read(f.name)) if f.size > 1 else 0 for f in features])


def greedy_path(system: RuleSystem, measure: Measure | str | None, deadline: Deadline) -> Strategy:
    """What follows U for one input at a time. With no `measure`, idle questions are left out."""
    kind = measure_kind(system, measure)
    if callable(measure):
        return MeasurePath(system, measure)
    if kind is Kind.PAIRS:
        return PairPath(expand(system, deadline.check), thrifty=measure is None)
    if not isinstance(system.task, Task):
        return _EveryFeature(system)
    is_whole = not any(feature.is_number for feature in system.features)
    if kind is Kind.HEURISTIC and is_whole and RulePath.serves(system):
        return RulePath(system)
    if kind is Kind.GAMMA_W and is_whole:
        try:
            return GammaPath(system)
        except LimitError:  # W is too large to list, but the applicable rules settle it too.
            if measure:
                raise
            return GammaPath(system, by_rules=True)
    return Outlined(system, (), by_rule if kind is Kind.HEURISTIC else None)
