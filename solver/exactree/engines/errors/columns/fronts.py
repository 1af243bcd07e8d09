"""Arithmetic on fronts, and on the trees that go with them.

A front has a cost for each size of tree. In a job of any size every tree has size 0, so a front is
one number. A front of *bounds* never rises: entry s holds for all trees of at most size s.
"""

from typing import NamedTuple

from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper

# A tree is its length and then its nodes in preorder. A node is a feature and a cut in one word.
LEAF = -1
CUT_BITS = 32
#: In place of a cut. The first is a category's question. The others ask a number or a category and
#: end in leaves: at its best cut, or so that only the missing numbers are set apart.
WHOLE, BEST_STUMP, MISSING_STUMP = range(2**CUT_BITS - 4, 2**CUT_BITS - 1)


class Trees(NamedTuple):
    """The cheapest known tree of each size. Where there is none, the cost is UNREACHED."""

    costs: Integers
    nodes: Integers


@helper(inline=True)
def tree_node(feature: int, cut: int) -> int:
    return feature << CUT_BITS | cut


@helper(inline=True)
def fill_from(front: Integers, size: int, cost: int) -> None:
    """The bounds of a part that has at least this size and cost."""
    for at in range(len(front)):
        front[at] = cost if at >= size else UNREACHED


@helper(inline=True)
def lower_from(front: Integers, size: int, cost: int) -> None:
    for at in range(size, len(front)):
        front[at] = min(front[at], cost)


@helper(inline=True)
def _is_corner(front: Integers, size: int) -> bool:
    """Any other entry is no cheaper than a smaller one, so it adds nothing to a sum."""
    return bool(front[size] < (front[size - 1] if size else UNREACHED))


@helper(inline=True)
def margin(first: Integers, second: Integers, third: Integers, cutoff: Integers) -> int:
    """By how much trees of three such parts miss the cutoff. It is negative if one may beat it."""
    if len(cutoff) == 1:
        return int(first[0] + second[0] + third[0] - cutoff[0])
    return _margin_over_sizes(first, second, third, cutoff)


@helper()
def _margin_over_sizes(first: Integers, second: Integers, third: Integers, cutoff: Integers) -> int:
    least = UNREACHED
    for k in range(len(cutoff)):
        if _is_corner(third, k):
            for j in range(len(cutoff) - k):
                if _is_corner(second, j):
                    for i in range(len(cutoff) - k - j):
                        if cutoff[i + j + k] > 0:
                            least = min(least, first[i] + second[j] + third[k] - cutoff[i + j + k])
    return least


@helper()
def allowance(first: Integers, second: Integers, cutoff: Integers, third: Integers) -> None:
    """Sets `third` to what a third part must cost less than, for the three to beat the cutoff."""
    for i in range(len(third)):
        third[i] = 0
    for k in range(len(cutoff)):
        if _is_corner(first, k):
            for j in range(len(cutoff) - k):
                if _is_corner(second, j):
                    for i in range(len(cutoff) - k - j):
                        third[i] = max(third[i], cutoff[i + j + k] - first[k] - second[j])


@helper()
def add_to(front: Integers, part: Integers) -> None:
    """Makes `front` the bounds for its own part and the other one together."""
    for size in range(len(front) - 1, -1, -1):
        least = UNREACHED
        for i in range(size + 1):
            least = min(least, front[i] + part[size - i])
        front[size] = least


@helper(inline=True)
def plant(trees: Trees, node: int, size: int, cost: int) -> None:
    """Leaves just one tree, of one node."""
    for at in range(len(trees.costs)):
        trees.costs[at] = UNREACHED
    if size < len(trees.costs):
        trees.costs[size] = cost
        trees.nodes[size, 0] = 1
        trees.nodes[size, 1] = node


@helper(inline=True)
def _copy_tree(source: Integers, target: Integers) -> None:
    for at in range(source[0] + 1):
        target[at] = source[at]


@helper()
def graft(trees: Trees, branch: Trees, width: int) -> None:
    """Gives unfinished trees their next branch: the cheapest pair for each size below `width`."""
    costs, nodes = trees
    for size in range(width - 1, -1, -1):
        least, own = UNREACHED, 0
        for i in range(max(0, size + 1 - len(branch.costs)), size + 1):
            if costs[i] + branch.costs[size - i] < least:
                least, own = costs[i] + branch.costs[size - i], i
        costs[size] = least
        if least < UNREACHED:
            tree, added = nodes[size], branch.nodes[size - own]
            _copy_tree(nodes[own], tree)
            for at in range(1, added[0] + 1):
                tree[tree[0] + at] = added[at]
            tree[0] += added[0]


@helper()
def offer(found: Trees, best: Trees, cutoff: Integers, tolerance: int) -> None:
    """Keeps the trees that beat the cutoff. The next must beat them by more than `tolerance`."""
    for size in range(len(cutoff)):
        # Workers that race to lower their shared cutoff may leave it above this one's best tree.
        if found.costs[size] < min(cutoff[size], best.costs[size]):
            best.costs[size] = found.costs[size]
            _copy_tree(found.nodes[size], best.nodes[size])
            lower_from(cutoff, size, max(0, found.costs[size] - tolerance))
