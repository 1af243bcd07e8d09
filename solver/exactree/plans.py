"""Trees as kernels write them: one row of integers per node, parents before their children."""

from itertools import accumulate

import numpy as np

from exactree.bits import Integers
from exactree.deadline import Deadline
from exactree_models.features import Test
from exactree_models.listing import Listing
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Answer

# A plan's columns. LABEL is a question's index, or ~(an answer's index) at a leaf.
PARENT, BRANCH, LABEL = range(3)


def blank_plan(listing: Listing) -> Integers:
    """Room for any tree in which every question splits its rows."""
    return np.empty((2 * len(listing), 3), np.int64)


def numbered_answers(listing: Listing) -> tuple[list[Answer], Integers, Integers]:
    """The answers, and (starts, indices): a label's choices are indices[starts[label]:…]."""
    number: dict[Answer, int] = {}
    indices = [number.setdefault(answer, len(number)) for row in listing.choices for answer in row]
    starts = [0, *accumulate(map(len, listing.choices))]
    return list(number), np.array(starts, np.int64), np.array(indices, np.int64)


def planned_tree(
    listing: Listing, answers: list[Answer], plan: Integers, deadline: Deadline
) -> Tree:
    builder = TreeBuilder(listing.features)
    tests: dict[int, tuple[Test, ...]] = {}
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
                if label not in tests:
                    tests[label] = listing.tests(label)
                name = listing.features[listing.questions[label].feature].name
                node = builder.ask(name, [(tests[label][reply], to) for reply, to in below])
            built[key] = node
        children.setdefault(parent, []).append((branch, node))
    return builder.tree(children[-1][0][1])
