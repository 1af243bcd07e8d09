"""How a kernel writes a tree that it grows from the root, and the numbers that it goes by.

A plan has a row of integers for each node. A parent comes before its children, and they come in the
order of their branches. Every plan ends as a packed tree.
"""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.listing import Listing
from exactree_models.packed import Packed, PackedTree
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, AnswerNumbers

# A plan's columns. LABEL is a question's index, or ~(an answer's index) at a leaf.
PARENT, BRANCH, LABEL = range(3)
MOST_ENTRIES_LEFT_PACKED = 2**21


def blank_plan(rows: int) -> Integers:
    """Room for any tree in which every question splits its rows."""
    return np.empty((2 * rows, 3), np.int64)


def planned_tree(
    listing: Listing, answers: list[Answer], plan: Integers, deadline: Deadline
) -> Tree:
    features, labels = listing.features, plan[:, LABEL]
    if len(plan) == 1:
        return Tree(features, (Leaf(answers[~labels[0]]),), (0,))
    is_question = labels >= 0
    targets = np.where(is_question, np.cumsum(is_question) - 1, labels)
    # Each node but the root ends one edge, and a packed tree has a parent's edges together.
    children = 1 + np.argsort(plan[1:, PARENT], kind="stable")
    parents = plan[children, PARENT]
    first_literals = listing.arities.cumsum() - listing.arities
    packed = Packed.of_questions(
        end=np.cumsum(np.bincount(targets[parents])),
        literal=first_literals[labels[parents]] + plan[children, BRANCH],
        to=targets[children],
    )
    return packed_tree(listing, answers, packed, deadline, is_final=False)


def packed_tree(
    listing: Listing, answers: list[Answer], packed: Packed, deadline: Deadline, *, is_final: bool
) -> PackedTree:
    """Unpacking a very large tree takes long, so that is done now, under the deadline.

    After a tree that is not final the run may use up its time, which leaves still less for it.
    """
    tree = PackedTree(listing.features, answers, packed)
    most = MOST_ENTRIES_LEFT_PACKED if is_final else MOST_ENTRIES_LEFT_PACKED // 8
    if len(packed.to) + packed.guess.size > most:
        tree.unpack(deadline.check)
    return tree


def numbered(answers: Iterable[Answer]) -> tuple[list[Answer], list[int]]:
    """The distinct answers, and each given one's index among them."""
    numbers = AnswerNumbers[Answer]()
    indices = list(map(numbers.of, answers))
    return numbers.answers, indices


def numbered_answers(listing: Listing) -> tuple[list[Answer], Integers, Integers]:
    """The answers, and (starts, indices): a label's choices are indices[starts[label]:…]."""
    answers, indices = numbered(answer for row in listing.choices for answer in row)
    starts = [0, *accumulate(map(len, listing.choices))]
    return answers, np.array(starts, np.int64), np.array(indices, np.int64)
