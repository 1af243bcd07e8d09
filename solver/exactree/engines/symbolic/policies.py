"""Policies pick the next question in a state without looking ahead, and a tracer outlines them.

Only a policy that bisects numbers may be followed past the end of an outline, since the checker
counts on that. All do, but for `by_gamma_on_any_cut`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.budget import Budget, OutOfEffort
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import lowest, members
from exactree_models.features import Question
from exactree_models.outlines import END, Outline, OutlineStep
from exactree_models.tasks import First

Policy: TypeAlias = Callable[[Residuals, RuleState], Question]

# The heuristic looks for its rule among so many of the first undecided ones.
RULES_IN_VIEW = 64
# How many questions a trace may choose, times the features that each choice looks at.
TRACE_EFFORT = 2_000_000


def by_gamma_on_any_cut(residuals: Residuals, state: RuleState) -> Question:
    """Algorithm U with γ_W, the number of unmet conditions in the members that may still apply."""
    return _most_gain(residuals, state, residuals.questions)


def by_gamma(residuals: Residuals, state: RuleState) -> Question:
    """The same as algorithm U where no feature is a number. It asks only the cuts that bisect."""
    return _most_gain(residuals, state, residuals.bisections)


def _most_gain(
    residuals: Residuals, state: RuleState, questions: Callable[[RuleState, int], list[Question]]
) -> Question:
    """The first question whose worst branch takes most off γ_W."""
    features = members(state.features)
    # Bit i of each rule's number of unmet conditions, as a mask of rules.
    digits = [0] * len(features).bit_length()
    for feature in features:
        carry, place = residuals.hanging_on(state, feature), 0
        while carry:
            digits[place], carry, place = digits[place] ^ carry, digits[place] & carry, place + 1
    counted = [(place, rules) for place, rules in enumerate(digits) if rules]
    best, chosen = -1, Question(-1)
    for feature in features:
        concerned = residuals.hanging_on(state, feature)
        for question in questions(state, feature):
            gains = []
            for mask in filter(None, residuals.branches(state, question)):
                failing, hanging = residuals.effect(feature, mask)
                gain = (concerned & ~(failing | hanging)).bit_count()
                for place, rules in counted:
                    gain += (failing & rules).bit_count() << place
                gains.append(gain)
            if min(gains) > best:
                best, chosen = min(gains), question
    return chosen


def by_parts(residuals: Residuals, state: RuleState) -> Question:
    """As `by_gamma`, but finishing one independent part first: far more states then recur."""
    return by_gamma(residuals, residuals.smallest_part(state))


def by_rule(residuals: Residuals, state: RuleState) -> Question:
    """The heuristic: takes the first rule or the shortest, and asks its busiest feature."""
    if isinstance(residuals.task, First):
        features = residuals.open_features(state, lowest(state.rules))
    else:
        rules, options = state.rules, list[int]()
        while rules and len(options) < RULES_IN_VIEW:
            options.append(residuals.open_features(state, lowest(rules)))
            rules &= rules - 1
        features = min(options, key=int.bit_count)
    feature = max(members(features), key=lambda at: residuals.hanging_on(state, at).bit_count())
    questions = residuals.questions(state, feature)
    return questions[len(questions) // 2]


def usual_policy(residuals: Residuals) -> Policy:
    return by_gamma if residuals.is_family else by_rule


def sharing_policy(residuals: Residuals) -> Policy:
    """It has the depth and the leaves of the usual policy, and reaches far fewer states."""
    return by_parts if residuals.is_family else by_rule


class Tracer:
    """Follows a policy. Once its effort is spent every state is an end, and `is_exact` is False."""

    def __init__(
        self, residuals: Residuals, policy: Policy, deadline: Deadline, effort: int = TRACE_EFFORT
    ) -> None:
        self.residuals, self.policy = residuals, policy
        self._budget = Budget(deadline, effort)
        self._steps: list[OutlineStep] = []
        #: For each state, its step and the most questions from there.
        self._known: dict[RuleState, tuple[int, int]] = {}
        self._deepest = 0

    @property
    def is_exact(self) -> bool:
        return self._budget.left > 0

    def whole(self) -> Outline:
        root, _ = unwound(self._visit(self.residuals.root, None))
        return Outline(self._steps, root)

    def deepest_paths(self) -> Outline:
        """An outline that ends wherever bisection cannot outdo the longest path found."""
        root, _ = unwound(self._visit(self.residuals.root, 0))
        return Outline(self._steps, root)

    def _visit(self, state: RuleState, asked: int | None) -> Recursion[tuple[int, int]]:
        residuals = self.residuals
        known = self._known.get(state, (END, residuals.most_questions(state)))
        if asked is not None and not state.rules:
            self._deepest = max(self._deepest, asked)
        is_done = state in self._known if asked is None else asked + known[1] <= self._deepest
        if is_done or not state.rules or not self.is_exact:
            return known
        with suppress(OutOfEffort):  # The steps so far are kept, and `is_exact` ends the rest.
            self._budget.spend(state.features.bit_count() + 20)
        question = self.policy(residuals, state)
        children = residuals.children(state, question)
        results = {}
        for child in sorted(filter(None, children), key=residuals.most_questions, reverse=True):
            results[child] = yield self._visit(child, None if asked is None else asked + 1)
        self._steps.append(OutlineStep(*question, [results[c][0] if c else END for c in children]))
        self._known[state] = len(self._steps) - 1, 1 + max(most for _, most in results.values())
        return self._known[state]
