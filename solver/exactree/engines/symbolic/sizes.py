"""Fewest leaves for `all-rules`. Independent parts multiply, so each is solved alone."""

from math import prod

from exactree.engines.symbolic.policies import by_parts
from exactree.engines.symbolic.residuals import Residuals, State
from exactree.engines.symbolic.tracer import Recursion, unwound
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree_models.features import Question
from exactree_models.rules import codes_in

BYTES_PER_STATE = 500


def packing_bound(residuals: Residuals, state: State) -> int:
    """Rules with no feature in common are told apart alone, each by a leaf per way to fail."""
    taken, leaves = 0, 1
    groups = [residuals.open_features(state, rule) for rule in codes_in(state.rules)]
    for features in sorted(groups, key=int.bit_count):
        if not features & taken:
            taken, leaves = taken | features, leaves * (features.bit_count() + 1)
    return leaves


class FewestLeaves:
    def __init__(self, residuals: Residuals, deadline: Deadline, memory: int) -> None:
        self.residuals, self.deadline = residuals, deadline
        self._room = memory // BYTES_PER_STATE
        #: For each connected state that is solved, its leaves and its first question.
        self._solved: dict[State, tuple[int, Question]] = {}

    def solve(self, part: State) -> int:
        return unwound(self._leaves(part))

    def policy(self, residuals: Residuals, state: State) -> Question:
        """The best question in the smallest part, if that part is solved."""
        part = min(residuals.parts(state), key=lambda part: part.features.bit_count())
        return self._solved[part][1] if part in self._solved else by_parts(residuals, part)

    def _leaves(self, part: State) -> Recursion[int]:
        residuals = self.residuals
        if part in self._solved:
            return self._solved[part][0]
        if len(self._solved) > self._room:
            raise OutOfRoom
        options = []
        for feature in codes_in(part.features):
            self.deadline.check()
            for question in residuals.questions(part, feature):
                children = filter(None, residuals.children(part, question))
                branches = [list(residuals.parts(child)) for child in children]
                bound = sum(prod(map(self._bound, parts)) for parts in branches)
                options.append((bound, question, branches))
        best: tuple[int, Question] | None = None
        for bound, question, branches in sorted(options, key=lambda option: option[0]):
            if best and bound >= best[0]:
                break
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

    def _bound(self, part: State) -> int:
        return (
            self._solved[part][0] if part in self._solved else packing_bound(self.residuals, part)
        )
