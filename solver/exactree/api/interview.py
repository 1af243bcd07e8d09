"""Follows a strategy through a user's replies, which may be "don't know" or "back"."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from exactree.io.inputs import Reply, as_reply
from exactree_models import limits
from exactree_models.centring import with_used_cuts
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.many_valued import union
from exactree_models.preparations import Preparations
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Answer, symbol

MOST_GUESSES = 100_000
#: Each feature that was asked, in order, with its value, or with None where that is not known.
Replies = Mapping[str, str | None]


class _NotKnown(Exception):
    """A plan needs a feature whose value the user does not know."""


class _Back(Exception):
    """The user takes the last reply back."""


class Plan(Protocol):
    def possible(self, read: Callable[[str], str]) -> tuple[Answer, ...]:
        """The input's answer alone, or all the answers that its known values leave possible."""


class Interview:
    """Walks the latest plan from its start after each change. The replies so far are not asked
    again, so going back is just forgetting one."""

    def __init__(
        self,
        features: Sequence[Feature],
        look_up: Callable[[str], object],
        replan: Callable[[Sequence[Plan], Replies], Plan],
    ) -> None:
        self._features = {feature.name: feature for feature in features}
        self._look_up, self._replan = look_up, replan
        self.replies: dict[str, str | None] = {}
        #: Each plan, by the number of replies that it was made from.
        self._plans: dict[int, Plan] = {}

    @cached_property
    def _preparations(self) -> Preparations:
        return Preparations.of([*self._features.values()])

    @property
    def plan(self) -> Plan:
        return self._plans[max(self._plans)]

    def possible(self, first: Plan) -> tuple[Answer, ...]:
        self._plans[0] = first
        while True:
            try:
                return self.plan.possible(self._read)
            except _NotKnown:
                self._plans[len(self.replies)] = self._replan([*self._plans.values()], self.replies)
            except _Back:
                if self.replies:
                    self._plans.pop(len(self.replies), None)
                    self.replies.popitem()

    def _read(self, name: str) -> str:
        """Asks the prerequisites first, so that any strategy keeps their order."""
        has_order = self._features[name].prerequisites
        for each in self._preparations.with_prerequisites(name) if has_order else (name,):
            if each not in self.replies:
                if (given := self._look_up(each)) is Reply.BACK:
                    raise _Back
                self.replies[each] = as_reply(self._features[each], given)
            if (value := self.replies[each]) is None:
                raise _NotKnown
        assert value is not None
        return value


class Following(NamedTuple):
    """The plan of a strategy that can read every feature."""

    strategy: Strategy

    def possible(self, read: Callable[[str], str]) -> tuple[Answer, ...]:
        return (self.strategy.walk(read),)


class _Unread(Exception):
    """A walk has come to the feature with this name."""


@dataclass(frozen=True)
class Guessing:
    """Follows a strategy for each value that the unknown features may have, all at once.

    It asks what most of these walks wait for. It needs no problem, and lists no inputs.
    """

    strategy: Strategy
    features: Sequence[Feature]

    @classmethod
    def of(cls, strategy: Strategy, features: Sequence[Feature]) -> "Guessing":
        if not isinstance(strategy, Tree):
            return cls(strategy, features)
        # The value that stands for an interval may lie outside the allowed ranges.
        features = tuple(replace(each, ranges=()) for each in with_used_cuts(strategy).features)
        return cls(Tree(features, strategy.stored, strategy.roots), features)

    def possible(self, read: Callable[[str], str]) -> tuple[Answer, ...]:
        guesses, answers = [dict[str, str]()], list[Answer]()
        while waiting := list(self._advanced(guesses, answers)):
            [(name, _)] = Counter(name for name, _ in waiting).most_common(1)
            try:
                value = read(name)
                guesses = [guess | {name: value} for _, guess in waiting]
            except _NotKnown:
                guesses = [guess for other, guess in waiting if other != name]
                split = [guess for other, guess in waiting if other == name]
                values = self._values(name)
                count = len(guesses) + len(split) * len(values)
                limits.require_at_most(count, MOST_GUESSES, "combinations of unknown values")
                guesses += [guess | {name: value} for guess in split for value in values]
        if not answers:
            raise InputError("the tree has no branch for these values: no input is like that")
        return union([answers])

    def _advanced(
        self, guesses: list[dict[str, str]], answers: list[Answer]
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Each guess that needs another feature, after its name. The others give `answers`."""
        for guess in guesses:

            def read(name: str, guess: dict[str, str] = guess) -> str:
                if name not in guess:
                    raise _Unread(name)
                return guess[name]

            try:
                answers.append(self.strategy.walk(read))
            except _Unread as unread:
                yield unread.args[0], guess
            except InputError:
                if not isinstance(self.strategy, Tree):  # In a tree, no input is like the guess.
                    raise

    def _values(self, name: str) -> list[str]:
        feature = next(each for each in self.features if each.name == name)
        return [symbol(feature.example(code)) for code in range(feature.size)]
