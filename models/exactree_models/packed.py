"""The one array form of a tree. It becomes Python nodes only when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Feature, Test
from exactree_models.tree import Counterexample, Hypothesis, Node, Tree, TreeBuilder
from exactree_models.values import Answer

NO_LEAF = -1
QUERIES_PER_CHECK = 256


class Packed(NamedTuple):
    """Queries, each before its children, so that the root is the first. They may share children.

    A literal is a branch of a question. Literals are numbered in the order of `questions_of`.
    """

    #: A query's edges are range(start, end), in the order of their literals.
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    is_guess: NDArray[np.bool_]
    #: queries × features: the codes of a guess.
    guess: NDArray[np.uint16]
    #: The index of the answer for a confirmed guess, or NO_LEAF.
    confirmed: NDArray[np.int64]
    #: For each edge, its literal.
    literal: NDArray[np.int32]
    #: For each edge, a query, or ~(the index of a leaf's answer).
    to: NDArray[np.int32]

    @classmethod
    def of_questions(
        cls, end: NDArray[np.integer], literal: NDArray[np.integer], to: NDArray[np.integer]
    ) -> Self:
        """A tree without guesses, where each query's edges follow those of the one before it."""
        return cls(
            start=np.append(0, end[:-1]),
            end=end.astype(np.int64),
            is_guess=np.zeros(len(end), np.bool_),
            guess=np.zeros((len(end), 0), np.uint16),
            confirmed=np.full(len(end), NO_LEAF),
            literal=literal.astype(np.int32),
            to=to.astype(np.int32),
        )


def question_counts(features: Sequence[Feature]) -> NDArray[np.int64]:
    """For each feature, how many questions there are on it."""
    return np.array([1 if f.cuts is None else len(f.cuts) for f in features], np.int64)


def branch_counts(features: Sequence[Feature]) -> NDArray[np.int64]:
    """For each feature, how many branches each of its questions has."""
    return np.array([len(f.values) + (0 if f.cuts is None else 2) for f in features], np.int64)


def first_literals(features: Sequence[Feature]) -> NDArray[np.int64]:
    """For each question its first literal, and then how many literals there are."""
    branches = np.repeat(branch_counts(features), question_counts(features))
    return np.cumulative_sum(branches, include_initial=True)


class PackedTree(Tree):
    """A tree with at least one query. Guesses come only with categorical features."""

    packed: Packed
    answers: list[Answer]

    def __new__(cls, *_: object, **fields: Any) -> Any:
        """`dataclasses.replace` passes a tree's fields, and gets a plain tree."""
        return Tree(**fields) if "stored" in fields else super().__new__(cls)

    def __init__(
        self, features: tuple[Feature, ...], answers: list[Answer], packed: Packed
    ) -> None:
        vars(self).update(features=features, answers=answers, packed=packed)

    @cached_property
    def stored(self) -> tuple[Node, ...]:
        return self.unpack()

    @property
    def roots(self) -> tuple[int, ...]:
        return (len(self.stored) - 1,)

    def unpack(self, deadline_check: Callable[[], None] = lambda: None) -> tuple[Node, ...]:
        """Makes the Python nodes now, with equal subtrees stored once."""
        packed, builder = self.packed, _NodeBuilder(self.features)
        leaves = np.union1d(~packed.to[packed.to < 0], packed.confirmed[packed.confirmed >= 0])
        built = {~answer: builder.leaf(self.answers[answer]) for answer in leaves.tolist()}
        starts, ends = packed.start.tolist(), packed.end.tolist()
        for done, query in enumerate(reversed(range(len(starts))), 1):
            if done % QUERIES_PER_CHECK == 0:
                deadline_check()
            edges = slice(starts[query], ends[query])
            children = map(built.__getitem__, packed.to[edges].tolist())
            branches = tuple(zip(packed.literal[edges].tolist(), children, strict=True))
            if packed.is_guess[query]:
                answer = packed.confirmed[query]
                confirmed = None if answer == NO_LEAF else built[~answer]
                built[query] = builder.hypothesis(packed.guess[query], confirmed, branches)
            else:
                built[query] = builder.question(branches)
        vars(self)["stored"] = builder.tree(built[0]).stored
        return self.stored


class _NodeBuilder(TreeBuilder):
    """Makes nodes of branches that are given as (literal, stored child)."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        super().__init__(features)
        self._widths: list[int] = branch_counts(features).tolist()
        literals = question_counts(features) * self._widths
        #: Each feature's first literal.
        self._offsets = np.cumsum(literals) - literals
        self._firsts: list[int] = self._offsets.tolist()
        # Numbers hash faster than nodes do, and one object serves each counterexample that recurs.
        self._asked: dict[tuple[tuple[int, int], ...], int] = {}
        self._tests: dict[int, tuple[str, Test]] = {}
        self._replies: dict[tuple[int, int], Counterexample] = {}

    def question(self, branches: tuple[tuple[int, int], ...]) -> int:
        if (node := self._asked.get(branches)) is None:
            name, _ = self._test(branches[0][0])
            edges = [(self._test(literal)[1], to) for literal, to in branches]
            node = self._asked[branches] = self.ask(name, edges)
        return node

    def hypothesis(
        self, codes: NDArray[np.uint16], confirmed: int | None, branches: Sequence[tuple[int, int]]
    ) -> int:
        for literal, to in set(branches).difference(self._replies):
            self._replies[literal, to] = Counterexample(*self._equations[literal], to)
        guess = tuple(map(self._equations.__getitem__, (codes + self._offsets).tolist()))
        replies = tuple(map(self._replies.__getitem__, branches))
        return self.add(Hypothesis(guess, confirmed, replies))

    @cached_property
    def _equations(self) -> list[tuple[str, str]]:
        """Each literal's feature and value, where all features are categorical."""
        return [(feature.name, value) for feature in self.features for value in feature.values]

    def _test(self, literal: int) -> tuple[str, Test]:
        """A number has very many literals, so only those of the questions asked are made."""
        if literal not in self._tests:
            index = bisect_right(self._firsts, literal) - 1
            feature = self.features[index]
            cut, branch = divmod(literal - self._firsts[index], self._widths[index])
            for each, test in enumerate(feature.tests(cut), literal - branch):
                self._tests[each] = feature.name, test
        return self._tests[literal]
