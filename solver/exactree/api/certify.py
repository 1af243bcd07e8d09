"""Certifies a result's bounds: a prover derives them, and the checker judges its steps."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from exactree.api.results import Bounds
from exactree.api.routes import DEPTH_OF_NUMBERS, routes_for
from exactree.api.routing import Router
from exactree.api.solve_results import Result
from exactree.io.files import Location, require_writable, saving
from exactree.io.problems import expanded
from exactree.runtime.budget import Budget, within_memory
from exactree.runtime.deadline import Deadline, Timing
from exactree.runtime.run import Run
from exactree_models.bound_proofs import BoundClaim, Derivation, ReductProof, TreeProof, claim_of
from exactree_models.costs import Cost, Goal, Splits
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.expansion import can_expand
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.values import Exact

if TYPE_CHECKING:
    from exactree.api.reduct_results import ReductResult
    from exactree.engines.witness.logbook import LoggedSearch

T = TypeVar("T")
R = TypeVar("R", Result, "ReductResult")

# Of a time limit, the search gets the first share. The prover must end within the second.
SEARCH_SHARE, PROVER_SHARE = 0.6, 0.9
# Where something else has stopped the search, the prover may take as long, and at least this.
LEAST_PROVER_SECONDS = 1.0
# The bound of a stopped run is approached in these parts, each far quicker than the next.
RUNGS = (Fraction(1, 2), Fraction(3, 4), Fraction(7, 8), Fraction(1))
# On a large table of numbers, two kinds of proof get only this share of the memory: those of a
# stopped run, and those of an average, whose steps name so many rows that checking takes longest.
LARGE_TABLE_SHARE = 1 / 32


def require_destination(certify: object) -> None:
    if not isinstance(certify, bool):
        if not isinstance(certify, str | os.PathLike):
            raise InputError(f"certify takes True, False or a path, not {certify!r}")
        require_writable(certify)


def _lack_of_rules(problem: Problem, goal: Goal, costs: Sequence[Cost]) -> str | None:
    """Why the goal has no certificate, if it has none."""
    if len(costs) > 2:
        return "goals of more than two costs have none yet"
    if not goal.is_plain:
        return "trees with errors or with a least size of leaf have none yet"
    if not goal.is_ordinary:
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

        with saving(result):
            write_proof(proof, certify)
    return result


def checked(result: R, memory: int, find_flaw: Callable[[Budget], str | None]) -> R:
    """The result once the checker has judged its proof. No time limit stops that."""
    checking = Deadline()
    outcome = within(checking, lambda: [find_flaw(Budget(checking, memory=memory))])
    result = replace(result, timing=extended(result.timing, checking))
    if outcome is None:
        return replace(result, uncertified=f"the check stopped: {checking.reason}")
    if flaw := outcome[0]:
        raise WrongAnswerError(f"the certificate of an engine's bound is wrong: {flaw}")
    return replace(result, certified=True)


class Certification:
    """What `solve` does besides when it is to certify. It shortens the deadline of the search."""

    def __init__(
        self, router: Router, goal: Goal, costs: Sequence[Cost], destination: bool | Location
    ) -> None:
        require_destination(destination)
        self._router, self._destination = router, destination
        self._lack = _lack_of_rules(router.problem, goal, costs)
        self._searches: list[LoggedSearch] = []
        #: Each cost's highest bound so far, with its derivation.
        self._derived: dict[Cost, tuple[Exact | None, Derivation]] = {}
        if not self._lack:
            router.deadline.limit *= SEARCH_SHARE

    def logged(self, work: Callable[[Run], None], run: Run) -> None:
        """Does the work on a run, and keeps the logs of its witness searches."""
        if not self._lack:
            with run.deadline.loading():
                from exactree.engines.witness.logbook import logbook
            logbook.set(self._searches)  # This holds only in the run's own thread.
        work(run)

    def applied(self, result: Result, memory: int) -> Result:
        """The result with its bounds checked. A stopped run's fall to what is derived in time."""
        if self._lack:
            return replace(result, uncertified=self._lack)
        is_proved = result.status.is_proved
        self._router.deadline = proving = prover_deadline(
            self._router.deadline, is_proved=is_proved
        )
        with proving.loading():
            from exactree.api.bound_verdicts import tree_proof_flaw
        # Where no tree is within the caps, there is no second cost to bound.
        claimed = result.bounds[: 1 if result.lower_bound is None else 2]
        self._derived = {each.cost: (0, Derivation(0, ())) for each in claimed}
        within(proving, partial(self._derive, result, claimed, memory))
        self._searches.clear()
        result = replace(result, timing=extended(result.timing, proving))
        bounds = {cost: bound for cost, (bound, _) in self._derived.items()}
        if is_proved and any(bounds[each.cost] != each.lower_bound for each in claimed):
            return replace(result, uncertified=f"the prover stopped: {proving.reason}")
        derivations = [derivation for _, derivation in self._derived.values()]
        proof = TreeProof(bounds, result.goal.caps, result.tree, derivations)
        value = result.value if result.tree else None
        result = checked(
            result, memory, partial(tree_proof_flaw, expanded(result.problem), proof, value)
        )
        if not result.certified:
            return result
        derived = tuple(each._replace(lower_bound=bounds.get(each.cost)) for each in result.bounds)
        return saved(replace(result, bounds=derived), proof, self._destination)

    def _rows_for(self, claim: BoundClaim, budget: Budget) -> Listing:
        """The prover needs a bitset for each threshold, so of a numeric table it gets few rows."""
        router = self._router
        is_on_boxes = routes_for(router.problem, Goal()) is DEPTH_OF_NUMBERS
        if not is_on_boxes or claim.caps.keys() != {Cost.DEPTH}:
            return router.listing
        with budget.deadline.loading():
            from exactree.engines.boxes.engine import refuting_sample
        depth = int(claim.caps[Cost.DEPTH]) - (claim.strict is Cost.DEPTH)
        return refuting_sample(router.listing, depth, budget)

    def _derive(self, result: Result, claimed: Iterable[Bounds], memory: int) -> None:
        deadline, searches, derived = self._router.deadline, self._searches, self._derived
        with deadline.loading():
            from exactree.engines.witness.prover import derive, recall
            from exactree.engines.witness.space import is_large
        listing, known = self._router.listing, result.verdict.costs if result.verdict else None
        for search in searches:
            search.forget()
        logged = sum(search.bytes_logged for search in searches)
        # An eighth is for the derivations that are done.
        budget = Budget(deadline, memory=max(memory // 8, memory * 7 // 8 - logged))
        has_average = any(each.cost.is_average for each in result.bounds)
        if (has_average or not result.status.is_proved) and is_large(listing):
            budget = budget.share(LARGE_TABLE_SHARE)
        caps = dict(result.goal.caps)
        for cost, target, value in claimed:
            if derivation := recall(listing, claim_of(cost, target, caps), searches, budget):
                derived[cost] = target, derivation
            for bound in rungs(target, is_proved=result.status.is_proved or target == value):
                if bound != 0 and derived[cost][0] != target:
                    claim = claim_of(cost, bound, caps)
                    derivation = derive(self._rows_for(claim, budget), claim, known, budget)
                    if derivation is None:
                        raise WrongAnswerError(f"a tree beats an engine's bound on {cost}")
                    derived[cost] = bound, derivation
            caps[cost] = value if result.tree and value is not None else target or 0
