"""Where only prices count, reading a number whole is as good as any run of its thresholds.

A feature is paid once per path, so its further thresholds are free.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np

from exactree_models.features import Feature
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Ask, Tree, TreeBuilder


class WholeNumbers:
    """`whole` is the listing with each number as a categorical feature.

    The codes whose rows all have one and the same label are one value. Their branches are leaves
    with that label in every node, so no tree's prices change. A number whose values all differ then
    has a value for each label, not for each row.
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

    def with_thresholds(self, tree: Tree) -> Tree:
        """A tree for `whole` as a tree for the listing, at the same prices."""
        listing, whole = self._listing, self.whole
        positions = {feature.name: at for at, feature in enumerate(listing.features)}
        # Which codes a merged value stands for depends on the rows, so each path gets its own copy.
        visits = [(tree.stored[tree.roots[0]], np.arange(len(listing)))]
        children: list[dict[int, int]] = []
        for node, rows in visits:
            children.append({})
            if isinstance(node, Ask):
                index = positions[node.feature]
                values, targets = whole.codes[rows, index], dict(node.edges)
                tests = whole.features[index].tests(None)
                for value in np.unique(values).tolist():
                    children[-1][value] = len(visits)
                    visits.append((tree.stored[targets[tests[value]]], rows[values == value]))
        builder, built = TreeBuilder(listing.features), dict[int, int]()
        for at, (node, rows) in reversed(list(enumerate(visits))):
            if isinstance(node, Ask):
                subtrees = {value: built[child] for value, child in children[at].items()}
                built[at] = self._ask(builder, positions[node.feature], rows, subtrees)
            else:
                built[at] = builder.add(node)
        return builder.tree(built[0])

    def _ask(self, builder: TreeBuilder, index: int, rows: Rows, subtrees: dict[int, int]) -> int:
        """A node for these rows, given the subtree for each of the feature's values in `whole`."""
        feature = self._listing.features[index]
        if not feature.is_number:
            tests = feature.tests(None)
            return builder.ask(feature.name, [(tests[value], to) for value, to in subtrees.items()])
        codes, firsts = np.unique(self._listing.codes[rows, index], return_index=True)
        targets = [subtrees[value] for value in self.whole.codes[rows[firsts], index].tolist()]
        return _ask_number(builder, feature, [*zip(codes.tolist(), targets, strict=True)])


def _ask_number(builder: TreeBuilder, number: Feature, branches: list[tuple[int, int]]) -> int:
    """Halves the (code, subtree) pairs by thresholds until the subtrees left are one."""
    missing = [to for code, to in branches[-1:] if code >= number.intervals]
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
