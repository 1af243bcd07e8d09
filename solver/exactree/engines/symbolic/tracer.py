"""The outline of a policy: as much of its tree as it takes to know a cost."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

from exactree.engines.symbolic.policies import Policy
from exactree.engines.symbolic.residuals import Residuals, State
from exactree.runtime.deadline import Deadline
from exactree_models.outlines import END, Outline, Step

T = TypeVar("T")
# A recursive function, written as a generator that yields its calls and is sent their results.
Recursion: TypeAlias = Generator[Any, Any, T]

# How many questions a trace may choose, times the features that each choice looks at.
EFFORT = 2_000_000


def unwound(call: Recursion[T]) -> T:
    """The result of a recursion of any depth."""
    calls: list[Recursion[Any]] = [call]
    result: Any = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as returned:
            calls.pop()
            result = returned.value
    final: T = result
    return final


class Tracer:
    """Follows a policy. Once its effort is spent every state is an end, and `is_exact` is False."""

    def __init__(
        self, residuals: Residuals, policy: Policy, deadline: Deadline, effort: int = EFFORT
    ) -> None:
        self.residuals, self.policy, self.deadline = residuals, policy, deadline
        self._effort = effort
        self._steps: list[Step] = []
        #: For each state, its step and the most questions from there.
        self._known: dict[State, tuple[int, int]] = {}
        self._deepest = 0

    @property
    def is_exact(self) -> bool:
        return self._effort > 0

    def whole(self) -> Outline:
        root, _ = unwound(self._visit(self.residuals.root, None))
        return Outline(self._steps, root)

    def deepest_paths(self) -> Outline:
        """An outline that ends wherever the rest cannot outdo the longest path found."""
        root, _ = unwound(self._visit(self.residuals.root, 0))
        return Outline(self._steps, root)

    def _visit(self, state: State, asked: int | None) -> Recursion[tuple[int, int]]:
        residuals = self.residuals
        known = self._known.get(state, (END, residuals.most_questions(state)))
        if asked is not None and not state.rules:
            self._deepest = max(self._deepest, asked)
        is_done = state in self._known if asked is None else asked + known[1] <= self._deepest
        if is_done or not state.rules or not self.is_exact:
            return known
        self.deadline.check()
        self._effort -= state.features.bit_count() + 20
        question = self.policy(residuals, state)
        children = residuals.children(state, question)
        results = {}
        for child in sorted(filter(None, children), key=residuals.most_questions, reverse=True):
            results[child] = yield self._visit(child, None if asked is None else asked + 1)
        self._steps.append(Step(*question, [results[c][0] if c else END for c in children]))
        self._known[state] = len(self._steps) - 1, 1 + max(most for _, most in results.values())
        return self._known[state]
