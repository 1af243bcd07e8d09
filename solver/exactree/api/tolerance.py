"""From a caller's options on errors and leaves to the table and the goal that they state."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from exactree.api.refusals import whole_number
from exactree.io.arguments import Amount, ClassWeights
from exactree_models.costs import Cost, Goal, LeafRules, Uncertainty
from exactree_models.errors import InputError, choose
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Conflicts, Table
from exactree_models.values import Exact, exact


@dataclass(frozen=True)
class Tolerance:
    """The options as they were given. `solve` says what each means."""

    max_errors: Amount | None = None
    leaf_price: Amount | None = None
    min_leaf: int = 1
    class_weights: ClassWeights | None = None
    uncertainty: str | None = None
    alpha: Amount | None = None

    @property
    def is_given(self) -> bool:
        """Whether any option has other than its default."""
        # A pandas series of weights cannot be compared as a whole.
        return self.class_weights is not None or self != Tolerance()

    def priced(self, costs: Sequence[Cost]) -> list[Cost]:
        """The costs, with the price of the leaves added to the errors."""
        if self.leaf_price is None:
            return list(costs)
        if not any(cost.counts_errors for cost in costs):
            raise InputError("--leaf-price is added to the errors, so it needs --minimize errors")
        return [Cost.PENALIZED_ERRORS if cost is Cost.ERRORS else cost for cost in costs]

    def applied(self, problem: Problem, goal: Goal, costs: Sequence[Cost]) -> tuple[Problem, Goal]:
        """The problem and the goal under these options, where all of `costs` will be minimized."""
        allows_errors = any(cost.counts_errors for cost in costs)
        if not (allows_errors or self.is_given):
            return problem, goal
        allows_errors |= self.max_errors is not None or self.uncertainty is not None
        goal = replace(goal, leaf_rules=self.leaf_rules(), allows_errors=allows_errors)
        if not (goal.is_ordinary or goal.is_plain):
            what = "errors are" if allows_errors else "--min-leaf is"
            raise InputError(f"{what} defined for deterministic trees that ask attributes")
        if not isinstance(problem, Table):
            problem = _as_table(problem, goal)
        if problem.is_many_valued:
            raise InputError(
                "errors, --min-leaf and --class-weights need one decision for each row;"
                " leave out --conflicts any, and a set such as {1, 2} is a class of its own"
            )
        if self.class_weights is not None:
            from exactree.api.weights import with_class_weights

            problem = with_class_weights(problem, self.class_weights)
        if self.max_errors is not None:
            goal = replace(goal, caps={**goal.caps, Cost.ERRORS: _cap(self.max_errors, problem)})
        if allows_errors and problem.conflicts is not Conflicts.SET:
            # Each row counts by itself, so no conflict is settled or refused.
            problem = copy.copy(problem)
            problem.conflicts = Conflicts.SET
        elif not (allows_errors or goal.is_plain) and _has_only_weighty_errors(problem):
            # Put this way, the goal suits the tuned engine.
            goal = replace(goal, caps={**goal.caps, Cost.ERRORS: 0}, allows_errors=True)
        return problem, goal

    def leaf_rules(self) -> LeafRules:
        price = 0 if self.leaf_price is None else exact(self.leaf_price, "the price of a leaf")
        rules = LeafRules(price, whole_number(self.min_leaf, "--min-leaf", 1))
        if (self.uncertainty is None) != (self.alpha is None):
            raise InputError("--uncertainty and --alpha go together, as in me and 0.1")
        if self.uncertainty is None:
            return rules
        if (alpha := exact(self.alpha, "alpha")) > 1:
            raise InputError(f"alpha must be from 0 to 1, not {self.alpha}")
        measure = choose(Uncertainty, self.uncertainty, "uncertainty called")
        return replace(rules, uncertainty=measure, alpha=alpha)


def amount_or_share(given: Amount, whole: Exact, what: str) -> Fraction:
    """An amount as it is, or a share such as "5%" of `whole`."""
    if isinstance(given, str) and (text := given.rstrip()).endswith("%"):
        return exact(text[:-1], what) / 100 * whole
    return exact(given, what)


def _cap(max_errors: Amount, table: Table) -> Fraction:
    total = int(table.weights.sum()) * table.weight_unit
    cap = amount_or_share(max_errors, total, "the cap on errors")
    if cap > total and "%" in str(max_errors):
        raise InputError(f"the cap on errors must be at most 100%, not {max_errors}")
    return cap


def _as_table(system: RuleSystem, goal: Goal) -> Table:
    from exactree.api.inputs import table_of_inputs

    if system.samples and not goal.allows_errors:
        raise InputError(
            "a tree for rules is right on all inputs, not only on the samples;"
            " with samples, --min-leaf and --class-weights need errors to be allowed"
        )
    return table_of_inputs(system)


def _has_only_weighty_errors(table: Table) -> bool:
    """Whether a tree is right exactly when its errors weigh 0."""
    return bool(table.weights.all()) and not table.groups.conflicting.any()
