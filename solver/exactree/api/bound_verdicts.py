"""What `verify` finds in a certificate: whether its answer is right and its bounds are derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from exactree.api.goals import require_every_question
from exactree.api.precision import within_precision
from exactree.api.results import Bounds, Staged, Status, as_json
from exactree.checker.bound_proofs import flaw
from exactree.checker.splits import is_multiway
from exactree.runtime.budget import Budget
from exactree_models.bound_proofs import TreeProof, claim_of
from exactree_models.costs import Cost, Goal
from exactree_models.expansion import can_expand
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.tree import Tree
from exactree_models.values import Exact, exact_text
from exactree_models.verdict import Verdict

CHECK = "certificate"


@dataclass(frozen=True)
class BoundVerdict(Staged, Verdict):
    """What `verify` returns for a certificate. Only a valid one has a `status` and `bounds`.

    Attributes
    ----------
    status
        "optimal", "feasible", "infeasible" or "unknown", as the certificate shows it.
    value, lower_bound
        The first cost of the certificate's tree or reduct, and what no other can beat.
    bounds
        The `cost`, `lower_bound` and `value` of each cost.
    within
        What the bounds are limited to: the caps, or what a reduct preserves, has and lacks.
    """

    status: Status | None = None
    bounds: tuple[Bounds, ...] = ()
    within: Mapping[str, object] = field(default_factory=dict)

    def __str__(self) -> str:
        if not self.valid:
            return super().__str__()
        shown = "" if self.lower_bound is None else f": {self._bounds_text()}"
        limits = (f"{name} {_limit_text(limit)}" for name, limit in self.within.items())
        return "\n  ".join([f"valid ({self.check} check)", f"{self.status}{shown}", *limits])

    def to_json(self) -> dict[str, object]:
        fields = {"status": self.status, "value": None, "lower_bound": None, **self._bounds_json()}
        return super().to_json() | as_json({**fields, "within": self.within})


def _limit_text(limit: object) -> str:
    if isinstance(limit, list):
        return ", ".join(limit)
    return limit if isinstance(limit, str) else f"at most {exact_text(limit)}"  # type: ignore[arg-type]


def tree_proof_flaw(
    problem: Problem, proof: TreeProof, value: Exact | None, budget: Budget
) -> str | None:
    """Why the bounds are not proved, or None. `value` is the first cost of the proof's tree."""
    if not isinstance(problem, Table) and not can_expand(problem):
        return "the rule system has too many inputs to list"
    require_every_question(problem, Goal(caps=proof.caps), proof.lower_bounds)
    caps = dict(proof.caps)
    for (cost, bound), derivation in zip(
        proof.lower_bounds.items(), proof.derivations, strict=True
    ):
        # No cost is below 0.
        if bound != 0 and (found := flaw(problem, claim_of(cost, bound, caps), derivation, budget)):
            return f"the bound on {cost} is not proved: {found}"
        caps[cost] = (bound or 0) if value is None else value
    return None


def tree_proof_verdict(
    problem: Problem, proof: TreeProof, check: Callable[[Problem, Tree], Verdict], budget: Budget
) -> BoundVerdict:
    # The steps are about trees that are right on every row.
    if any(cost.counts_errors for cost in (*proof.lower_bounds, *proof.caps)):
        return BoundVerdict(False, CHECK, reason="no certificate bounds trees with errors")
    problem = within_precision(problem, list(proof.lower_bounds))
    verdict = check(problem, proof.tree) if proof.tree else Verdict(True, CHECK)
    if not verdict.valid:
        return BoundVerdict(False, CHECK, verdict.counterexample, verdict.reason)
    costs, first = verdict.costs, next(iter(proof.lower_bounds))
    if proof.tree and not (
        _meets_goal(proof, verdict) and is_multiway(problem.features, proof.tree)
    ):
        return BoundVerdict(False, CHECK, reason="its tree is not one of those that it bounds")
    if reason := tree_proof_flaw(problem, proof, costs.get(first), budget):
        return BoundVerdict(False, CHECK, reason=reason)
    bounds = tuple(Bounds(c, bound, costs.get(c)) for c, bound in proof.lower_bounds.items())
    return BoundVerdict(
        True,
        CHECK,
        costs=costs,
        total_path_length=verdict.total_path_length,
        status=Status.of_stages(bounds, has_tree=proof.tree is not None),
        bounds=bounds,
        within={Cost(cost).value: cap for cost, cap in proof.caps.items()},
    )


def _meets_goal(proof: TreeProof, verdict: Verdict) -> bool:
    costs = verdict.costs
    has_costs = costs.keys() >= {*proof.lower_bounds, *proof.caps}
    is_within = has_costs and all(costs[cost] <= cap for cost, cap in proof.caps.items())
    return is_within and verdict.deterministic
