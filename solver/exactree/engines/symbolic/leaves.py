"""Fewest leaves for `all-rules`. Independent parts multiply, so each is solved alone."""

from math import prod

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.symbolic.bounds import packing_bound
from exactree.engines.symbolic.policies import by_gamma
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.budget import Budget
from exactree_models.bitmasks import members
from exactree_models.features import Question

BYTES_PER_PART = 500


class FewestLeaves:
    def __init__(self, residuals: Residuals, budget: Budget) -> None:
        self.residuals, self._budget = residuals, budget
        #: For each connected state that is solved, its leaves and its first question.
        self._solved: dict[RuleState, tuple[int, Question]] = {}

    def solve(self, part: RuleState) -> int:
        return unwound(self._leaves(part))

    def policy(self, residuals: Residuals, state: RuleState) -> Question:
        """The best question in the smallest part, if that part is solved."""
        part = residuals.smallest_part(state)
        return self._solved[part][1] if part in self._solved else by_gamma(residuals, part)

    def _leaves(self, part: RuleState) -> Recursion[int]:
        residuals = self.residuals
        if part in self._solved:
            return self._solved[part][0]
        self._budget.hold(len(self._solved) * BYTES_PER_PART)
        options = []
        for feature in members(part.features):
            self._budget.spend()
            for question in residuals.questions(part, feature):
                children = filter(None, residuals.children(part, question))
                branches = [list(residuals.parts(child)) for child in children]
                bound = sum(prod(map(self._bound, parts)) for parts in branches)
                options.append((bound, question, branches))
        best: tuple[int, Question] | None = None
        for bound, question, branches in sorted(options, key=lambda option: option[0]):
            if best and bound >= best[0]:
                break  # The questions that are left have no lower bound than this one.
            total = 0
            for parts in branches:
                leaves = 1
                for smaller in parts:
                    leaves *= yield self._leaves(smaller)
                total += leaves
            if not best or total < best[0]:
                best = total, question
        assert best
        self._solved[part] = best
        return best[0]

    def _bound(self, part: RuleState) -> int:
        if part in self._solved:
            return self._solved[part][0]
        return packing_bound(self.residuals, part)
