"""Least depth of a listing's nondeterministic tree: the largest of its rows' smallest certificates.

Each row starts with its path in a greedy deterministic tree. Only the rows with the longest
certificates get another look, first a quick one and then an exact one. The least cost is found in
the same way, with a certificate's price as its size.
"""

from math import inf

import numpy as np

from exactree.engines.certificates.certifier import Certifier, CodedCertificate
from exactree.engines.certificates.path_trees import tree_of
from exactree.engines.certificates.rivals import ListedRivals
from exactree.engines.certificates.tariff import Tariff
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.hitting_set.methods import Hitting
from exactree.runtime.run import Run
from exactree_models.bitmasks import member_array
from exactree_models.certificates import Certificate
from exactree_models.features import Compare, Condition
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Ask, Leaf, Tree


class RowCertificates:
    """The shortest certificate known for each row."""

    def __init__(self, listing: Listing, run: Run) -> None:
        self.listing, self.run = listing, run
        self.rivals = ListedRivals(listing)
        self.tariff = Tariff.of(listing.features, run.goal.cost)
        self.sizes = np.full(len(listing), np.iinfo(np.int64).max, np.int64)
        self._positions = {feature.name: at for at, feature in enumerate(listing.features)}
        self._owners = np.zeros(len(listing), np.intp)
        self._certificates: list[Certificate] = []
        run.offer(tree := greedy_tree(listing, "entropy", run.deadline))
        self._add_paths(tree)

    def _add_paths(self, tree: Tree) -> None:
        """Of a path's bounds on one side of a number, only the last counts: it is the tightest."""
        waiting: list[tuple[int, Rows, dict[tuple[str, bool], Condition]]]
        waiting = [(tree.roots[0], np.arange(len(self.listing)), {})]
        while waiting:
            self.run.deadline.check()
            index, rows, path = waiting.pop()
            if isinstance(node := tree.stored[index], Leaf):
                self._add(Certificate(tuple(path.values()), node.answer), rows)
            elif isinstance(node, Ask):
                feature = tree.feature_named[node.feature]
                codes = self.listing.codes[rows, self._positions[node.feature]]
                for test, child in node.edges:
                    passing = member_array(feature.mask(test))
                    inside = rows[(codes >= passing[0]) & (codes <= passing[-1])]
                    side = node.feature, isinstance(test, Compare) and test.is_below
                    waiting.append((child, inside, {**path, side: Condition(node.feature, test)}))

    def _add(self, certificate: Certificate, rows: Rows) -> None:
        size = self.tariff.size([self._positions[name] for name, _ in certificate.conditions])
        gaining = rows[self.sizes[rows] >= size]
        self.sizes[gaining] = size
        self._owners[gaining] = len(self._certificates)
        self._certificates.append(certificate)

    def add(self, found: CodedCertificate) -> Rows:
        """Returns the rows that it covers."""
        rows = self.rivals.giving(found.replies)
        self._add(found.certificate(self.listing.features), rows)
        return rows

    def certifier(self, row: int) -> Certifier:
        self.run.deadline.check()
        return Certifier.of_row(self.rivals, row, self.tariff)

    def offer(self) -> None:
        used = (self._certificates[owner] for owner in np.unique(self._owners).tolist())
        self.run.offer(tree_of(self.listing.features, used, self.run.deadline))


def greedily(listing: Listing, run: Run) -> None:
    """Gives every row a certificate with no needless reply, those with the longest paths first."""
    cover = RowCertificates(listing, run)
    covered = np.zeros(len(listing), np.bool_)
    for row in np.argsort(-cover.sizes, kind="stable").tolist():
        if not covered[row]:
            covered[cover.add(cover.certifier(row).greedy(run.deadline))] = True
    cover.offer()


def least_depth(listing: Listing, run: Run, hitting: Hitting) -> Certifier | None:
    """Returns the certifier of the row that last raised the bound."""
    cover, hardest = RowCertificates(listing, run), None
    tried = np.zeros(len(listing), np.bool_)
    offered = inf if run.upper is None else cover.tariff.units(run.upper)
    while not run.finished:
        row = int(cover.sizes.argmax())
        if cover.sizes[row] < offered:
            offered = cover.sizes[row]
            cover.offer()
        elif not tried[row]:
            tried[row] = True
            cover.add(cover.certifier(row).greedy(run.deadline))
        else:
            certifier = cover.certifier(row)
            enough = cover.tariff.units(run.lower)
            for lower, best in certifier.narrow(enough, hitting, run.deadline):
                hardest = certifier if lower else hardest
                cover.add(best)
                # Some path must take this row, and every path is a certificate.
                run.prove(cover.tariff.amount(lower))
                if run.finished:
                    break
    return hardest
