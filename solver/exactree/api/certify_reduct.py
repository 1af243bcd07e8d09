"""Certifies the bound of a reduct's result, and checks such a certificate again."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from exactree.api.bound_verdicts import CHECK, BoundVerdict
from exactree.api.certify import checked, extended, prover_deadline, rungs, saved, within
from exactree.api.results import Bounds, Status
from exactree.checker.reduct_proofs import flaw
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.prover import derive
from exactree.engines.reducts.run import ReductRun
from exactree.io.files import Location
from exactree.reducts.arguments import as_reduction, attribute_set
from exactree.runtime.budget import Budget
from exactree_models.bitmasks import members
from exactree_models.bound_proofs import Derivation, ReductProof
from exactree_models.costs import Cost
from exactree_models.errors import WrongAnswerError
from exactree_models.problems import Problem
from exactree_models.values import Exact

if TYPE_CHECKING:
    from exactree.api.reduct_results import ReductResult


def certified(
    result: "ReductResult", run: ReductRun, checker: ReductChecker, certify: bool | Location
) -> "ReductResult":
    """The result with its bound checked. That of a stopped run falls to what is derived in time."""
    reduction, memory = run.reduction, run.settings.memory_bytes
    is_proved = result.value == result.lower_bound
    proving = prover_deadline(run.deadline, is_proved=is_proved)
    found: list[tuple[Exact | None, Derivation]] = [(0, Derivation(0, ()))]

    def work() -> None:
        run.evidence.deadline = proving
        beyond_all = sum(run.elements.prices) + 1
        for units in rungs(beyond_all if run.obstacle else run.lower, is_proved=is_proved):
            derivation = derive(run.evidence, int(units or 0), Budget(proving, memory=memory // 2))
            if derivation is None:
                raise WrongAnswerError("a reduct beats an engine's bound")
            found[0] = None if run.obstacle else reduction.price(int(units or 0)), derivation

    if result.lower_bound != 0 and hasattr(run, "evidence"):
        within(proving, work)
    [(bound, derivation)] = found
    result = replace(result, timing=extended(result.timing, proving))
    if is_proved and bound != result.lower_bound:
        return replace(result, uncertified=f"the prover stopped: {proving.reason}")
    result = checked(result, memory, partial(flaw, checker, bound, derivation))
    if not result.certified:
        return result
    limits = result.preserve, result.included, result.excluded
    proof = ReductProof(bound, *limits, result.reduct, derivation)
    return saved(replace(result, lower_bound=bound), proof, certify)


def reduct_proof_verdict(problem: Problem, proof: ReductProof, budget: Budget) -> BoundVerdict:
    reduction = as_reduction(problem, proof.preserve, proof.included, proof.excluded)
    reduction.require_pairs("a certificate")
    checker, bound, value = ReductChecker(reduction), proof.lower_bound, None
    if proof.reduct is not None:
        chosen = attribute_set(reduction.table, proof.reduct)
        if reason := _why_no_reduct(checker, chosen):
            return BoundVerdict(False, CHECK, reason=reason)
        value = reduction.price(reduction.elements.cost(chosen))
    if reason := flaw(checker, bound, proof.derivation, budget):
        return BoundVerdict(False, CHECK, reason=f"the bound is not proved: {reason}")
    forced = {"included": list(proof.included), "excluded": list(proof.excluded)}
    return BoundVerdict(
        True,
        CHECK,
        status=Status.of(value, bound, infeasible=bound is None),
        bounds=(Bounds(Cost.COST, bound, value),),
        within={"preserve": proof.preserve.value} | {k: v for k, v in forced.items() if v},
    )


def _why_no_reduct(checker: ReductChecker, chosen: int) -> str | None:
    reduction = checker.reduction
    if reduction.included & ~chosen or reduction.excluded & chosen:
        return "its reduct lacks an included attribute, or has an excluded one"
    if rows := checker.clash(chosen):
        return f"its reduct does not tell rows {rows[0] + 1} and {rows[1] + 1} apart"
    for column in members(chosen & ~reduction.included):
        if not checker.clash(chosen ^ 1 << column):
            return f"its reduct can spare {reduction.table.names[column]}"
    return None
