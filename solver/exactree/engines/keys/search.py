"""One search of a key for one cost: its memo, its exact bounds and its trees."""

from fractions import Fraction
from math import ceil, inf
from typing import Any

import numpy as np

from exactree.engines.keys.branching import LEAF, follow, least, rehash
from exactree.engines.keys.layout import KeyLayout, KeyState
from exactree.engines.keys.states import (
    CHOICE,
    EFFORT,
    FREE_ENTRIES,
    HALT,
    MEMO_FULL,
    TOO_DEEP,
    UNLIMITED,
    KeySpace,
)
from exactree.engines.recursion import Recursion, unwound
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom
from exactree.runtime.deadline import Stop
from exactree_models.costs import Cost
from exactree_models.tree import Fork, Tree, TreeBuilder

# The search is recursive, and a thread's stack has room for this many questions on a path.
MOST_LEVELS = 1000
FIRST_ENTRIES, GROWTH = 2**10, 4
BYTES_PER_NODE = 1000
# Far more than all that underflow can add to a sum.
_TINY = Fraction(1, 2**800)


class _NoTree(Exception):
    """Ends the building of a tree."""


class KeySearch:
    """The least of an additive cost. With none, it is 0 wherever some tree fits the budgets.

    Its costs are whole numbers of `key.unit(cost)`. A search with a `width` tries only that many
    questions in each state, and so proves nothing. It ranks them with `toll` sixteenths of the mean
    price added to their own. Effort is counted in states.
    """

    def __init__(
        self,
        layout: KeyLayout,
        cost: Cost | None,
        budget: Budget,
        width: int = UNLIMITED,
        toll: int = 1,
    ) -> None:
        self.layout, self.budget, key = layout, budget, layout.key
        is_average = cost is not None and cost.is_average
        self._scale = key.denominator if is_average else 1
        codes, features = layout.first[-1], len(key.features)
        fan = max([2, *(len(feature.values) for feature in key.features)])
        words = len(layout.root({})) // 8
        level_bytes = 8 * (7 * codes + fan * (words + 3))
        levels = int(
            min(2 * layout.longest + 2, MOST_LEVELS, max(2, budget.memory / 4 / level_bytes))
        )
        # No term is negative, so each operation on the way to a value adds one rounding at most.
        self._error = Fraction(len(key) + 2 * codes + levels * (fan + 2), 2**48) * is_average
        self._space = KeySpace(
            **layout.arrays,
            per_leaf=int(cost in (Cost.NODES, Cost.LEAVES)),
            per_question=int(cost is Cost.NODES),
            averaged=int(is_average),
            priced=int(cost is Cost.AVERAGE_COST),
            toll=toll * max(1, sum(layout.prices) // max(1, features)),
            width=width,
            fan=fan,
            states=np.empty(((levels + 1) * fan, words), np.int64),
            questions=np.empty((levels, codes), np.int64),
            totals=np.empty((levels, codes)),
            ranks=np.empty((levels, codes)),
            floors=np.empty((levels, 2, codes)),
            own=np.empty((levels, codes)),
            branches=np.empty((levels, fan), np.int64),
            lower=np.empty((levels, fan)),
            turns=np.empty((levels, fan), np.int64),
            parts=np.empty((2, codes, layout.words), np.int64),
            chances=np.empty((2, codes)),
            entropies=np.empty((2, codes)),
            curves=np.empty((2, features + 1, 3)),
            is_telling=np.empty(features, np.int64),
            asked=np.empty(features, np.int64),
            lone=np.empty(layout.words, np.int64),
            rest=np.empty(layout.words, np.int64),
            **_memo(FIRST_ENTRIES, words),
            meter=np.zeros(4, np.int64),
            stop=budget.deadline.flag,
        )
        self._space.meter[FREE_ENTRIES] = FIRST_ENTRIES // 2

    def bound(self, state: KeyState, most: float = inf, first: int = -1) -> tuple[float, bool]:
        """What no tree for a state beats, and whether one was found that costs about that.

        Unless it is, the bound is above `most`. `first` fixes the tree's first question.
        """
        limit = inf
        if most < inf:
            # Rounding may hide a tree that costs `most` below a somewhat higher value.
            limit = float(
                (Fraction(int(most) + 1, self._scale) + 2 * _TINY) * (1 + 2 * self._error)
            )
        if (value := self._least(state, limit, first)) == inf:
            return inf, False
        exact = (Fraction(value) * (1 - self._error) - _TINY) * self._scale
        return max(0, ceil(exact)), value < limit

    def _least(self, state: KeyState, limit: float, first: int = -1) -> float:
        while True:
            self._enter(state)
            meter = self._space.meter
            meter[EFFORT] = effort = int(min(self.budget.left, UNLIMITED))
            value = least(self._space, limit, first)
            self.budget.spend(effort - int(meter[EFFORT]))
            if not meter[HALT]:
                return value
            if meter[HALT] == TOO_DEEP:
                is_fixed = len(self._space.questions) == MOST_LEVELS
                raise OutOfRoom(Stop.SIZE_LIMIT if is_fixed else Stop.MEMORY_LIMIT)
            if meter[HALT] != MEMO_FULL:
                raise OutOfEffort
            self._grow()

    def _enter(self, state: KeyState) -> None:
        self._space.states[0] = np.frombuffer(state, np.int64)
        self._space.meter[HALT] = 0

    def _grow(self) -> None:
        """Once the memo may grow no more, new entries take the places of old ones."""
        old, meter = self._space.memo, self._space.meter
        growth = next((g for g in (GROWTH, 2) if old.nbytes * (g + 1) <= self.budget.memory), 0)
        meter[FREE_ENTRIES] = len(old) * (growth - 1) // 2 if growth else UNLIMITED
        if growth:
            self._space = self._space._replace(**_memo(len(old) * growth, old.shape[1] - 2))
            rehash(self._space, old)

    def questions(self, state: KeyState) -> list[int]:
        """Those that may be of use in an uncertain state, the most promising first."""
        self._enter(state)
        count = follow(self._space, -1)
        order = np.argsort(self._space.ranks[0, :count], kind="stable")
        questions: list[int] = self._space.questions[0, order].tolist()
        return questions

    def fork(self, state: KeyState, question: int) -> Fork[KeyState]:
        self._enter(state)
        space, layout = self._space, self.layout
        count = follow(space, question)
        tests = layout.tests(state, question, space.branches[0, :count].tolist())
        children = [child.tobytes() for child in space.states[space.fan :][:count]]
        feature = layout.key.features[layout.feature_of(question)]
        return Fork(feature.name, list(zip(tests, children, strict=True)))

    def is_certain(self, state: KeyState) -> bool:
        self._least(state, 0.0)
        return bool(self._space.meter[CHOICE] == LEAF)

    def tree(self, root: KeyState, most_stored: float = inf) -> Tree | None:
        """The best tree. None if it is too large, or if a search with a width finds none."""
        builder, built = TreeBuilder(self.layout.key.features), dict[KeyState, int]()
        limit = inf if self._space.averaged or self._space.per_leaf else 1.0

        def node(state: KeyState) -> Recursion[int]:
            if len(builder) > most_stored or self._least(state, limit) == inf:
                raise _NoTree
            if (question := int(self._space.meter[CHOICE])) == LEAF:
                return builder.leaf(self.layout.answer(state))
            self.budget.hold(len(built) * (BYTES_PER_NODE + len(state)))
            fork = self.fork(state, question)
            for _, child in fork.branches:
                if child not in built:
                    built[child] = yield node(child)
            return builder.ask(fork.feature, [(test, built[to]) for test, to in fork.branches])

        try:
            return builder.tree(unwound(node(root)))
        except _NoTree:
            return None


def _memo(entries: int, words: int) -> dict[str, Any]:
    memo = np.zeros((entries, words + 2), np.int64)
    return {"memo": memo, "values": memo.view(np.float64)}
