"""Where only prices count, features that are paid for as one may as well be read as one."""

from dataclasses import replace

import numpy as np

from exactree.engines.greedy.tables import greedy_tree
from exactree.runtime.deadline import Deadline
from exactree_models.features import Feature, OneOf
from exactree_models.listing import Listing
from exactree_models.tree import Ask, Leaf, Tree, TreeBuilder


class PriceGroups:
    """`merged` is a listing with one categorical feature for each `paid_as`."""

    def __init__(self, listing: Listing, deadline: Deadline) -> None:
        self._listing, self._deadline = listing, deadline
        members: dict[str, list[int]] = {}
        for at, feature in enumerate(listing.features):
            members.setdefault(feature.paid_as or feature.name, []).append(at)
        #: For each merged feature, its members, and their codes for each of its values.
        self._groups: dict[str, Listing] = {}
        features, codes = [], np.empty((len(listing), len(members)), listing.codes.dtype)
        for column, (name, indices) in zip(codes.T, members.items(), strict=True):
            deadline.check()
            own = tuple(listing.features[at] for at in indices)
            if len(own) == 1:
                features.append(own[0])
                column[:] = listing.codes[:, indices[0]]
                continue
            rows, column[:] = np.unique(listing.codes[:, indices], axis=0, return_inverse=True)
            features.append(Feature(name, tuple(map(str, range(len(rows)))), None, own[0].price))
            self._groups[name] = Listing(own, rows, np.zeros(len(rows), np.int32), (), None)
        self.merged = replace(listing, features=tuple(features), codes=codes)

    def apart(self, tree: Tree) -> Tree:
        """A tree for `merged` as a tree for the listing, at no higher prices."""
        if not self._groups:
            return tree
        builder = TreeBuilder(self._listing.features)
        built: list[int] = []
        for node in tree.stored:
            if not isinstance(node, Ask):
                built.append(builder.add(node))
            elif node.feature in self._groups:
                built.append(self._ask_members(builder, node, built))
            else:
                built.append(builder.ask(node.feature, [(t, built[to]) for t, to in node.edges]))
        return builder.tree(built[tree.roots[0]])

    def _ask_members(self, builder: TreeBuilder, node: Ask, built: list[int]) -> int:
        """Grows a tree of the members whose answers are the subtrees, and puts those in."""
        values = [int(test.values[0]) for test, _ in node.edges if isinstance(test, OneOf)]
        subtrees, labels = np.unique([built[to] for to in node.children], return_inverse=True)
        choice = replace(
            self._groups[node.feature].subset(np.array(values)),
            labels=labels.astype(np.int32),
            choices=tuple((subtree,) for subtree in subtrees.tolist()),
        )
        tree, placed = greedy_tree(choice, "entropy", self._deadline), list[int]()
        for part in tree.stored:
            if isinstance(part, Ask):
                placed.append(builder.ask(part.feature, [(t, placed[to]) for t, to in part.edges]))
            else:
                assert isinstance(part, Leaf) and isinstance(part.answer, int)
                placed.append(part.answer)
        return placed[tree.roots[0]]
