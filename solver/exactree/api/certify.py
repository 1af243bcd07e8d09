"""Certifies a result's bounds: a prover derives them anew, and the checker judges its steps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TypeAlias, TypeVar

from exactree.api.results import Result
from exactree.api.routing import Router
from exactree.io.files import SAVE_FAULTS, Location, SaveError, require_writable
from exactree.runtime.budget import Budget, within_memory
from exactree.runtime.deadline import Deadline, Timing
from exactree.runtime.run import Settings
from exactree_models.bound_proofs import Derivation, ReductProof, TreeProof, claim_of
from exactree_models.costs import Cost, Goal, Queries, Splits, TreeKind
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.expansion import can_expand
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.values import Exact

T = TypeVar("T")
_Derived: TypeAlias = dict[Cost, tuple[Exact | None, Derivation]]

# Of a time limit, the search gets the first share. The prover must end within the second.
SEARCH_SHARE, PROVER_SHARE = 0.4, 0.85
# Where something else has stopped the search, the prover may take as long, and at least this.
LEAST_PROVER_SECONDS = 1.0
# The bound of a stopped run is approached in these parts, each far quicker than the next.
RUNGS = (Fraction(1, 2), Fraction(3, 4), Fraction(7, 8), Fraction(1))


def require_destination(certify: object) -> None:
    if not isinstance(certify, bool):
        if not hasattr(certify, "__fspath__") and not isinstance(certify, str):
            raise InputError(f"certify takes True, False or a path, not {certify!r}")
        require_writable(certify)  # type: ignore[arg-type]


def lack_of_rules(problem: Problem, goal: Goal, costs: Iterable[Cost]) -> str | None:
    """Why the goal has no certificate, if it has none."""
    if not goal.is_plain:
        return "trees with errors or with a least size of leaf have none yet"
    if goal.kind is not TreeKind.DDT or goal.queries is not Queries.ATTRIBUTES:
        return "nondeterministic trees and trees with hypotheses have none yet"
    if goal.splits is not Splits.MULTIWAY:
        return "trees with binary splits have none yet"
    if isinstance(problem, Table):
        return None
    if not can_expand(problem):
        return "a rule system with too many inputs to list has none yet"
    if any(cost.is_average for cost in costs) and any(f.is_number for f in problem.features):
        return "an average over the samples of a rule system with numbers has none yet"
    return None


def search_deadline(time_limit: float | None) -> Deadline:
    deadline = Deadline(time_limit)
    deadline.limit *= SEARCH_SHARE
    return deadline


def prover_deadline(search: Deadline, *, is_proved: bool) -> Deadline:
    """The time for the prover, once the search has ended within its share of the limit."""
    left = max(0.0, search.limit / SEARCH_SHARE * PROVER_SHARE - min(search.seconds, search.limit))
    return Deadline(left if is_proved else min(left, max(search.seconds, LEAST_PROVER_SECONDS)))


def rungs(bound: Exact | None, *, is_proved: bool) -> Iterator[Exact | None]:
    """The bounds to derive in turn. Whole ones stay whole."""
    if is_proved or bound is None:
        yield bound
    else:
        parts = (bound * part // 1 if bound.denominator == 1 else bound * part for part in RUNGS)
        yield from dict.fromkeys(parts)


def within(deadline: Deadline, work: Callable[[], T]) -> T | None:
    """What the work returns, or None if it is stopped or runs out of memory."""

    def guarded() -> T | None:
        with within_memory(deadline):
            return work()
        return None

    return deadline.run(guarded)


def extended(timing: Timing, later: Deadline) -> Timing:
    seconds, loading = (
        timing.seconds + later.seconds,
        timing.loading_seconds + later.loading_seconds,
    )
    return Timing(timing.stopped, seconds, loading)


def saved(result: T, proof: TreeProof | ReductProof, certify: bool | Location) -> T:
    if not isinstance(certify, bool):
        from exactree.io.bound_proofs import write_proof

        try:
            write_proof(proof, certify)
        except SAVE_FAULTS as fault:
            raise SaveError.of(fault, result) from fault
    return result


def certified(
    result: Result, router: Router, settings: Settings, certify: bool | Location
) -> Result:
    """The result with its bounds checked. A stopped run's fall to what is derived in time."""
    proving = prover_deadline(router.deadline, is_proved=result.status.is_proved)
    with proving.loading():
        from exactree.api.bound_verdicts import tree_proof_flaw
    router.deadline = proving
    found: _Derived = {cost: (0, Derivation(0, ())) for cost, _, _ in _claimed(result)}
    within(proving, partial(_derive, result, router, settings, found))
    timing, checking = extended(result.timing, proving), Deadline()
    if result.status.is_proved and any(found[c][0] != bound for c, bound, _ in _claimed(result)):
        return replace(result, timing=timing, uncertified=f"the prover stopped: {proving.reason}")
    bounds = {cost: bound for cost, (bound, _) in found.items()}
    proof = TreeProof(bounds, result.goal.caps, result.tree, [each for _, each in found.values()])
    budget = Budget(checking, memory=settings.memory_bytes)
    value = result.value if result.tree else None
    outcome = within(checking, lambda: [tree_proof_flaw(result.problem, proof, value, budget)])
    result = replace(result, timing=extended(timing, checking))
    if outcome is None:
        return replace(result, uncertified=f"the check stopped: {checking.reason}")
    if flaw := outcome[0]:
        raise WrongAnswerError(f"the certificate of an engine's bound is wrong: {flaw}")
    checked = tuple(each._replace(lower_bound=bounds.get(each.cost)) for each in result.bounds)
    return saved(replace(result, bounds=checked, certified=True), proof, certify)


def _claimed(result: Result) -> Iterator[tuple[Cost, Exact | None, Exact | None]]:
    """Where no tree is within the caps, there is no second cost to bound."""
    yield from result.bounds[: 1 if result.lower_bound is None else 2]


def _derive(result: Result, router: Router, settings: Settings, found: _Derived) -> None:
    """Puts each cost's highest bound so far in `found`, with its derivation."""
    with router.deadline.loading():
        from exactree.engines.witness.prover import derive
    known = result.verdict.costs if result.verdict else None
    # The derivation of one bound is kept while the next is sought.
    budget = Budget(router.deadline, memory=settings.memory_bytes * 7 // 8)
    caps = dict(result.goal.caps)
    for cost, target, value in _claimed(result):
        for bound in rungs(target, is_proved=result.status.is_proved or target == value):
            if bound != 0:
                derivation = derive(router.listing, claim_of(cost, bound, caps), known, budget)
                if derivation is None:
                    raise WrongAnswerError(f"a tree beats an engine's bound on {cost}")
                found[cost] = bound, derivation
        caps[cost] = value if result.tree and value is not None else target or 0
