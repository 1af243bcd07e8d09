"""A tree held in arrays, which becomes Python nodes only when they are asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Condition, Feature, questions_of
from exactree_models.tree import Counterexample, Hypothesis, Node, Tree, TreeBuilder
from exactree_models.values import Answer

NO_LEAF = -1


class Packed(NamedTuple):
    """Queries, each before its children, so that the root is the first."""

    #: A query's edges are range(start, end), in the order of their literals.
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    is_guess: NDArray[np.bool_]
    #: queries × features: the codes of a guess.
    guess: NDArray[np.uint16]
    #: The index of the answer for a confirmed guess, or NO_LEAF.
    confirmed: NDArray[np.int64]
    #: For each edge, an index into `literals_of(features)`.
    literal: NDArray[np.int32]
    #: For each edge, a query, or ~(the index of a leaf's answer).
    to: NDArray[np.int32]


def literals_of(features: tuple[Feature, ...]) -> list[Condition]:
    """Every branch of every question."""
    return [
        Condition(features[feature].name, test)
        for feature, cut in questions_of(features)
        for test in features[feature].tests(cut)
    ]


class PackedTree(Tree):
    """A tree with at least one query. Guesses come only with categorical features."""

    packed: Packed
    answers: list[Answer]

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
        packed, builder = self.packed, TreeBuilder(self.features)
        literals = literals_of(self.features)
        equations = [(f.name, value) for f in self.features for value in f.values]
        offsets = np.cumsum([0] + [len(feature.values) for feature in self.features[:-1]])
        leaves = np.union1d(~packed.to[packed.to < 0], packed.confirmed[packed.confirmed >= 0])
        built = {~answer: builder.leaf(self.answers[answer]) for answer in leaves.tolist()}
        replies: dict[tuple[int, int], Counterexample] = {}
        for query in reversed(range(len(packed.start))):
            deadline_check()
            edges = slice(packed.start[query], packed.end[query])
            targets = map(built.__getitem__, packed.to[edges].tolist())
            branches = list(zip(packed.literal[edges].tolist(), targets, strict=True))
            if not packed.is_guess[query]:
                tests = [(literals[literal].test, to) for literal, to in branches]
                built[query] = builder.ask(literals[branches[0][0]].feature, tests)
                continue
            # Most counterexamples recur, and one object serves them all.
            for literal, to in set(branches).difference(replies):
                name, value = equations[literal]
                replies[literal, to] = Counterexample(name, value, to)
            confirmed = packed.confirmed[query]
            guess = map(equations.__getitem__, (packed.guess[query] + offsets).tolist())
            built[query] = builder.add(
                Hypothesis(
                    tuple(guess),
                    None if confirmed == NO_LEAF else built[~confirmed],
                    tuple(map(replies.__getitem__, branches)),
                )
            )
        vars(self)["stored"] = builder.tree(built[0]).stored
        return self.stored
