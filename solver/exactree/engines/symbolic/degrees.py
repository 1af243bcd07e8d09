"""Least depth for any task on the rules, pruned by the degree of the answer's polynomial.

Give each answer a number. The answer is then a polynomial in the features, and a tree of depth d
gives it a degree of at most d. Where the degree equals the questions left, the next question must
be in every monomial of that degree. Only the highest monomials are ever worked out.

The numbers are random, so that terms seldom cancel. A term that does only weakens a bound.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from operator import and_
from random import Random

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.budget import Budget
from exactree_models.bitmasks import members
from exactree_models.features import Question
from exactree_models.outlines import CERTAIN, END, Outline, OutlineStep
from exactree_models.values import answer_key

# Coefficients by the mask of their features.
Polynomial = dict[int, int]

# A feature in one more undecided rule is this much less likely to end up not mattering.
DISCOUNT_PER_RULE = 0.3
BYTES_PER_STATE = 1000


class DegreeSearch:
    """Raises `OutOfEffort` or `OutOfRoom` past its budget, and keeps what it has learnt."""

    def __init__(self, residuals: Residuals, budget: Budget) -> None:
        self.residuals, self.budget = residuals, budget
        rng = Random(0)
        self._numbers: dict[Hashable, int] = defaultdict(lambda: rng.getrandbits(60))
        self._weights: dict[tuple[int, int], int] = defaultdict(lambda: rng.getrandbits(30) + 1)
        #: For each state, a degree and all its monomials from that degree up.
        self._tops: dict[RuleState, tuple[int, Polynomial]] = {}
        self._held = 0
        self._lower: dict[RuleState, int] = {}
        #: For each state, the best step found and its depth.
        self._upper: dict[RuleState, tuple[int, int]] = {}
        self._steps: list[OutlineStep] = []

    def _spend_on(self, state: RuleState) -> None:
        self.budget.spend(1 + state.rules.bit_count() // 64)
        self.budget.hold((len(self._steps) + len(self._lower)) * BYTES_PER_STATE)
        if self._held * BYTES_PER_STATE > self.budget.memory:
            self._tops, self._held = {}, 0  # These can be worked out again.

    def degree_from(self, state: RuleState, least: int) -> int:
        """A state's degree if it is at least `least`, and otherwise 0."""
        return max(map(int.bit_count, unwound(self._top(state, least))), default=0)

    def outline_within(self, depth: int) -> tuple[Outline, int] | None:
        """An outline within a depth, and its own depth."""
        found = unwound(self._fits(self.residuals.root, depth))
        return None if found is None else (Outline(self._steps, found[0]), found[1])

    def _ranked(self, state: RuleState) -> list[int]:
        """The features, first those whose every value brings others closest to not mattering."""
        residuals = self.residuals
        features = members(state.features)
        hanging = [members(residuals.hanging_on(state, feature)) for feature in features]
        weights, lengths = defaultdict[int, float](float), defaultdict[int, int](int)
        for rules in hanging:
            promise = DISCOUNT_PER_RULE ** min(len(rules), 12)
            for rule in rules:
                weights[rule] += promise
                lengths[rule] += 1
        # A rule that comes to apply can take away the say of many others.
        bonus = float(not residuals.is_family and residuals.task.skips_rules)
        scores = {}
        for feature, rules in zip(features, hanging, strict=True):
            own, spread = DISCOUNT_PER_RULE ** min(len(rules), 12), 0.0
            for mask in residuals.branches(state, residuals.questions(state, feature)[0]):
                failing, gain = residuals.effect(feature, mask)[0], 1e-9
                for rule in rules:
                    if failing >> rule & 1:
                        gain += weights[rule] - own
                    else:
                        gain += bonus * DISCOUNT_PER_RULE ** (lengths[rule] - 1)
                spread += 1 / gain
            scores[feature] = spread
        return sorted(features, key=scores.__getitem__)

    def _top(self, state: RuleState, least: int) -> Recursion[Polynomial]:
        """The monomials of at least a degree."""
        if state.features.bit_count() < least:
            return {}
        if not state.rules:
            return {0: self._numbers[answer_key(self.residuals.answers(state))]}
        least = max(least, 0)
        if (known := self._tops.get(state)) and known[0] <= least:
            return {m: c for m, c in known[1].items() if m.bit_count() >= least}
        self._spend_on(state)
        feature = self._ranked(state)[0]
        first, *others = members(self.residuals.possible(state, feature))
        base = yield self._top(self.residuals.after(state, feature, 1 << first), least - 1)
        terms: Polynomial = defaultdict(
            int, {m: c for m, c in base.items() if m.bit_count() >= least}
        )
        for code in others:
            branch = yield self._top(self.residuals.after(state, feature, 1 << code), least - 1)
            weight = self._weights[feature, code] if len(others) > 1 else 1
            for monomial in branch.keys() | base.keys():
                change = branch.get(monomial, 0) - base.get(monomial, 0)
                terms[monomial | 1 << feature] += weight * change
        top = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
        self._tops[state] = least, top
        self._held += 1 + len(top) // 8
        self.budget.spent += len(top) // 64
        return top

    def _fits(self, state: RuleState, depth: int) -> Recursion[tuple[int, int] | None]:
        """A step with the most questions from there, if those can be kept within a depth."""
        residuals = self.residuals
        best = self._upper.get(state) or (END, residuals.most_questions(state))
        if best[1] <= depth:
            return best
        if self._lower.get(state, 0) > depth:
            return None
        self._spend_on(state)
        top = yield self._top(state, depth)
        degree = max(map(int.bit_count, top), default=0)
        if degree == depth == 0:
            return CERTAIN, 0
        # No tree is shallower than its degree. Where the two are equal, a question that is not in
        # some highest monomial leaves that monomial in a branch, with one question too few.
        useful = reduce(and_, top, state.features) if degree <= depth else 0
        for feature in self._ranked(state) if useful else ():
            for question in residuals.questions(state, feature) if useful >> feature & 1 else ():
                if found := (yield self._question_fits(state, question, depth)):
                    self._upper[state] = found
                    return self._upper[state]
        # Every question that could start a tree within the depth has failed.
        self._lower[state] = max(degree, depth + 1)
        return None

    def _question_fits(
        self, state: RuleState, question: Question, depth: int
    ) -> Recursion[tuple[int, int] | None]:
        children = self.residuals.children(state, question)
        reached = {branch: child for branch, child in enumerate(children) if child}
        order = sorted(reached, key=lambda branch: -self.residuals.most_questions(reached[branch]))
        steps, most = [END] * len(children), 0
        for branch in order:
            if not (found := (yield self._fits(reached[branch], depth - 1))):
                return None
            steps[branch], most = found[0], max(most, found[1])
        self._steps.append(OutlineStep(*question, steps))
        return len(self._steps) - 1, 1 + most

    def descent(self) -> list[RuleState]:
        """Ever smaller states that keep as many features as they can, the smallest first."""
        residuals, states = self.residuals, [self.residuals.root]
        while (state := states[-1]).rules:
            self.budget.deadline.check()
            features = members(state.features)
            feature = min(features, key=lambda at: residuals.hanging_on(state, at).bit_count())
            codes = members(residuals.possible(state, feature))
            children = (residuals.after(state, feature, 1 << code) for code in codes)
            states.append(
                max(children, key=lambda c: (c.features.bit_count(), c.rules.bit_count()))
            )
        return states[::-1]
