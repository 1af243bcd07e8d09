"""Trees as kernels write them: one row of integers per node, parents before their children."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable
from itertools import accumulate

import numpy as np

from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.features import Test
from exactree_models.listing import Listing
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Answer, answer_key

# A plan's columns. LABEL is a question's index, or ~(an answer's index) at a leaf.
PARENT, BRANCH, LABEL = range(3)


def blank_plan(listing: Listing) -> Integers:
    """Room for any tree in which every question splits its rows."""
    return np.empty((2 * len(listing), 3), np.int64)


def numbered(answers: Iterable[Answer]) -> tuple[list[Answer], list[int]]:
    """The distinct answers, and each given one's index among them."""
    known: dict[Hashable, tuple[int, Answer]] = {}
    indices = [known.setdefault(answer_key(answer), (len(known), answer))[0] for answer in answers]
    return [answer for _, answer in known.values()], indices


def numbered_answers(listing: Listing) -> tuple[list[Answer], Integers, Integers]:
    """The answers, and (starts, indices): a label's choices are indices[starts[label]:…]."""
    answers, indices = numbered(answer for row in listing.choices for answer in row)
    starts = [0, *accumulate(map(len, listing.choices))]
    return answers, np.array(starts, np.int64), np.array(indices, np.int64)


def question_starts(listing: Listing) -> list[int]:
    """Each feature's first index in `listing.questions`, which is slow to build; then the count."""
    counts = (1 if feature.cuts is None else len(feature.cuts) for feature in listing.features)
    return list(accumulate(counts, initial=0))


def planned_tree(
    listing: Listing, answers: list[Answer], plan: Integers, deadline: Deadline
) -> Tree:
    builder = TreeBuilder(listing.features)
    starts = question_starts(listing)
    asked: dict[int, tuple[str, tuple[Test, ...]]] = {}
    children: dict[int, list[tuple[int, int]]] = {}
    built: dict[object, int] = {}
    for at, (parent, branch, label) in reversed(list(enumerate(plan.tolist()))):
        if at % 20_000 == 19_999:
            deadline.check()
        below = sorted(children.pop(at, ()))
        # Numbers hash faster than nodes do.
        if (node := built.get(key := (label, *below))) is None:
            if label < 0:
                node = builder.leaf(answers[~label])
            else:
                if label not in asked:
                    feature = listing.features[index := bisect_right(starts, label) - 1]
                    asked[label] = feature.name, feature.tests(label - starts[index])
                name, tests = asked[label]
                node = builder.ask(name, [(tests[reply], to) for reply, to in below])
            built[key] = node
        children.setdefault(parent, []).append((branch, node))
    return builder.tree(children[-1][0][1])
