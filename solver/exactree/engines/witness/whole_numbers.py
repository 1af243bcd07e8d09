"""Where only prices count, reading a number whole is as good as any run of its thresholds.

A feature is paid once per path, so its further thresholds are free.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np

from exactree.engines.plans import numbered_answers
from exactree.engines.witness.space import rows_by_node
from exactree.runtime.pointers import Matrix
from exactree_models.features import Feature, OneOf
from exactree_models.listing import Listing
from exactree_models.tree import Ask, Tree, TreeBuilder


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
    for node in tree.stored:
        if not isinstance(node, Ask):
            built.append(builder.add(node))
        elif node.feature not in numbers:
            built.append(builder.ask(node.feature, [(test, built[to]) for test, to in node.edges]))
        else:
            codes = [(int(t.values[0]), built[to]) for t, to in node.edges if isinstance(t, OneOf)]
            built.append(_ask_number(builder, numbers[node.feature], codes))
    return builder.tree(built[tree.roots[0]])


class WholeNumbers:
    """As `read_whole`, but the codes whose rows all have one and the same label are one value.

    Their branches are leaves with that label in every node, so no tree's prices change. A number
    whose values all differ then has a value for each label, not for each row.
    """

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        features, codes = list(listing.features), listing.codes.copy()
        for at, feature in enumerate(features):
            if feature.is_number:
                own, label_of = listing.codes[:, at], np.zeros(feature.size, np.int64)
                label_of[own] = listing.labels
                mixed = own[label_of[own] != listing.labels].astype(np.int64)
                label_of[mixed] = ~mixed
                values, codes[:, at] = np.unique(label_of[own], return_inverse=True)
                names = tuple(map(str, range(len(values))))
                features[at] = Feature(feature.name, names, None, feature.price)
        self.whole = replace(listing, features=tuple(features), codes=codes)

    def with_thresholds(self, plan: Matrix) -> Tree:
        """A plan for `whole` as a tree for the listing, at the same prices."""
        listing, answers = self._listing, numbered_answers(self._listing)[0]
        builder, reached = TreeBuilder(listing.features), rows_by_node(self.whole, plan)
        children: list[dict[int, int]] = [{} for _ in plan]
        for node, (parent, branch, label) in reversed(list(enumerate(plan.tolist()))):
            if label < 0:
                built = builder.leaf(answers[~label])
            elif (feature := listing.features[label]).is_number:
                codes, firsts = np.unique(listing.codes[reached[node], label], return_index=True)
                values = self.whole.codes[reached[node][firsts], label].tolist()
                subtrees = [children[node][value] for value in values]
                built = _ask_number(builder, feature, [*zip(codes.tolist(), subtrees, strict=True)])
            else:
                tests, edges = feature.tests(None), sorted(children[node].items())
                built = builder.ask(feature.name, [(tests[value], to) for value, to in edges])
            children[parent][branch] = built
        return builder.tree(built)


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
