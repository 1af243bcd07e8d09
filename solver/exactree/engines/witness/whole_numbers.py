"""Where only prices count, reading a number whole is as good as any run of its thresholds.

A feature is paid once per path, so its further thresholds are free.
"""

from dataclasses import replace
from itertools import groupby

from exactree_models.features import Feature, OneOf
from exactree_models.listing import Listing
from exactree_models.tree import Ask, Node, Tree, TreeBuilder


def read_whole(listing: Listing) -> Listing:
    """The listing with each number as a categorical feature whose values are its codes."""
    features = tuple(
        Feature(f.name, tuple(map(str, range(f.size))), None, f.price) if f.is_number else f
        for f in listing.features
    )
    return replace(listing, features=features)


def with_thresholds(listing: Listing, tree: Tree) -> Tree:
    """A tree for `read_whole(listing)` as a tree for the listing, at the same prices."""
    builder = TreeBuilder(listing.features)
    numbers = {feature.name: feature for feature in listing.features if feature.is_number}
    built: list[int] = []
    node: Node
    for node in tree.stored:
        if not isinstance(node, Ask):
            built.append(builder.add(node))
        elif node.feature not in numbers:
            built.append(builder.ask(node.feature, [(test, built[to]) for test, to in node.edges]))
        else:
            codes = [(int(t.values[0]), built[to]) for t, to in node.edges if isinstance(t, OneOf)]
            built.append(_ask_number(builder, numbers[node.feature], codes))
    return builder.tree(built[tree.roots[0]])


def _ask_number(builder: TreeBuilder, number: Feature, branches: list[tuple[int, int]]) -> int:
    """Halves the (code, subtree) pairs by thresholds until the subtrees left are one."""
    missing = [to for code, to in branches if code >= number.intervals]
    present = branches[: len(branches) - len(missing)]
    runs = [list(run) for _, run in groupby(present, key=lambda branch: branch[1])]
    if len(runs) == 1 and not missing:
        return present[0][1]
    cut = min(runs[(len(runs) - 1) // 2][-1][0], number.intervals - 2)
    sides = [b for b in present if b[0] <= cut], [b for b in present if b[0] > cut]
    tests = number.tests(cut)
    edges = [
        (tests[at], _ask_number(builder, number, side)) for at, side in enumerate(sides) if side
    ]
    return builder.ask(number.name, edges + [(tests[2], to) for to in missing])
