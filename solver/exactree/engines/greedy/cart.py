"""A tree that grows as CART's does, by Gini impurity, and the trees that pruning it gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy import purity
from exactree.engines.greedy.heuristics import Chooser, me, rt
from exactree.engines.greedy.purity import NO_FEATURE, PUREST, RIGHTEST, ROW_BITS
from exactree.runtime.budget import OutOfRoom
from exactree_models.costs import Cost, LeafRules, Uncertainty
from exactree_models.labelled_rows import LabelledRows
from exactree_models.tree import Fork, Leaf, Tree, grown
from exactree_models.values import Exact

# Up to this many pairs of a code and a class, counting a feature's rows beats sorting them.
MOST_COUNTED = 256
# What the arrays of entries, the spare ones and the nodes take.
SCRATCH_BYTES_A_ROW = 80


class Split(NamedTuple):
    feature: int
    cut: int
    #: Each branch that has rows, with its node.
    children: list[tuple[int, "Bud"]]


@dataclass(eq=False, slots=True)
class Bud:
    """A node of the growing tree. Its `errors` are in whole weights, and are those as a leaf."""

    rows: NDArray[np.int32]
    #: Where its slice of the ranked rows begins.
    start: int
    depth: int
    label: int
    errors: int
    purity: float
    may_be_leaf: bool
    split: Split | None = None
    #: The one question that makes the fewest errors here, if that is not the purest one.
    stump: Split | None = None


class Grower:
    """Makes buds, and finds their splits."""

    def __init__(
        self, table: LabelledRows, rules: LeafRules, most_branches: int, memory: int
    ) -> None:
        self._table, self._rules = table, rules
        sizes = np.array([feature.size for feature in table.features], np.int64)
        is_ranked = sizes * len(table.classes) > MOST_COUNTED
        if len(table) * (8 * int(is_ranked.sum()) + SCRATCH_BYTES_A_ROW) > memory:
            raise OutOfRoom
        self._ranked = purity.RankedRows(
            table.codes,
            table.labels,
            table.weights,
            has_unit_weights=bool((table.weights == 1).all()),
            sizes=sizes,
            intervals=np.array([feature.intervals for feature in table.features], np.int64),
            slots=np.where(is_ranked, np.cumsum(is_ranked) - 1, -1),
            ranked=_ranked(table, np.flatnonzero(is_ranked)),
            least_rows=rules.least_rows,
            most_branches=most_branches,
        )
        kinds = (np.int32, np.int32, np.int64, np.int64, np.float64, np.int64)
        lists = [np.empty(max(len(table), MOST_COUNTED), kind) for kind in kinds]
        self._entries = purity.Entries._make([*lists, np.zeros(len(table.classes), np.int64)])
        self._best = purity.Choices(np.zeros(2), np.zeros(2, np.int64), np.zeros(2, np.int64))
        self._child_of_row = np.empty(len(table), np.int32)
        self._spare = np.empty(2 * len(table), np.int64)
        self._allowed = rules.alpha * self._uncertainty(table.labels)
        self.root = self._bud(np.arange(len(table), dtype=np.int32), 0, 0)

    def purest_split(self, bud: Bud) -> Split | None:
        """None if no question may split the bud. This also gives the bud its stump."""
        purity.choose_questions(self._ranked, bud.rows, bud.start, self._entries, self._best)
        questions = list(zip(self._best.features.tolist(), self._best.cuts.tolist(), strict=True))
        if questions[PUREST][0] == NO_FEATURE:
            return None
        if questions[RIGHTEST] != questions[PUREST]:
            bud.stump = self._split(bud, *questions[RIGHTEST])
        return self._split(bud, *questions[PUREST])

    def chosen_split(self, bud: Bud, chooser: Chooser) -> Split | None:
        """A heuristic's question, in place of the purest. It has no stump to fall back on."""
        question = chooser.question(bud.rows)
        return question and self._split(bud, *question)

    def open(self, split: Split) -> None:
        """Comes before the first look at a split's children."""
        if len(self._ranked.ranked):
            buds = [bud for _, bud in split.children]
            for child, bud in enumerate(buds):
                self._child_of_row[bud.rows] = child
            bounds = np.array([*(bud.start for bud in buds), buds[-1].start + len(buds[-1].rows)])
            purity.distribute(self._ranked.ranked, self._child_of_row, bounds, self._spare)

    def has_equal_rows(self, bud: Bud) -> bool:
        return not any(np.ptp(codes[bud.rows]) for codes in self._table.codes)

    def _split(self, bud: Bud, feature: int, cut: int) -> Split:
        children, start = [], bud.start
        for branch, rows in self._table.parts(feature, cut, bud.rows):
            children.append((branch, self._bud(rows, start, bud.depth + 1)))
            start += len(rows)
        return Split(feature, cut, children)

    def _bud(self, rows: NDArray[np.int32], start: int, depth: int) -> Bud:
        labels = self._table.labels[rows]
        # A table's total weight is exact as a float.
        tally = np.bincount(labels, self._table.weights[rows])
        label, weight = int(tally.argmax()), int(tally.sum())
        errors, squares = weight - int(tally[label]), float(tally @ tally)
        may_be_leaf = self._uncertainty(labels) <= self._allowed
        return Bud(rows, start, depth, label, errors, squares / max(weight, 1), may_be_leaf)

    def _uncertainty(self, labels: NDArray[np.int32]) -> int:
        if self._rules.uncertainty is None:
            return 0
        measure = me if self._rules.uncertainty is Uncertainty.ME else rt
        return int(measure(np.bincount(labels)[None]))


def _ranked(table: LabelledRows, features: NDArray[np.intp]) -> NDArray[np.int64]:
    ranked, rows = np.empty((len(features), len(table)), np.int64), np.arange(len(table))
    for entries, feature in zip(ranked, features, strict=True):
        entries[:] = table.codes[feature]
        entries <<= ROW_BITS
        entries |= rows
        entries.sort()
    return ranked


class Pruned(NamedTuple):
    """What pruning can give: a bud as a leaf, or a split with a subtree for each child."""

    errors: int
    leaves: int
    nodes: int
    bud: Bud
    split: Split | None = None
    parts: tuple["Pruned", ...] = ()

    def tree(self, table: LabelledRows) -> Tree:
        def expand(subtree: Pruned) -> Leaf | Fork[Pruned]:
            if (split := subtree.split) is None:
                return Leaf(table.classes[subtree.bud.label])
            feature = table.features[split.feature]
            tests = feature.tests(split.cut)
            taken = [tests[branch] for branch, _ in split.children]
            return Fork(feature.name, list(zip(taken, subtree.parts, strict=True)))

        return grown(table.features, self, expand)


@dataclass(frozen=True)
class Pruner:
    """Finds the cheapest way to prune a grown tree, for each size or of any size."""

    #: Of a leaf, in whole weights.
    price: Exact = 0
    #: The sizes that tell trees apart, which may be leaves and nodes, each with its cap.
    sizes: Mapping[Cost, float] = field(default_factory=dict)
    uses_stumps: bool = True

    def trees(self, root: Bud) -> list[Pruned]:
        buds = [root]
        for bud in buds:
            buds += [child for split in self._splits(bud) for _, child in split.children]
        found: dict[Bud, list[Pruned]] = {}
        for bud in reversed(buds):
            options = [Pruned(bud.errors, 1, 1, bud)] * bud.may_be_leaf
            for split in self._splits(bud):
                partial = [Pruned(0, 0, 1, bud, split)]
                for _, child in split.children:
                    parts = found.pop(child)
                    partial = self._best(_joined(tree, part) for tree in partial for part in parts)
                options += partial
            found[bud] = self._best(options)
        return found[root]

    def _splits(self, bud: Bud) -> list[Split]:
        return [split for split in (bud.split, bud.stump if self.uses_stumps else None) if split]

    def _best(self, trees: Iterable[Pruned]) -> list[Pruned]:
        """The cheapest of each size within the caps."""
        by_leaves, by_nodes = Cost.LEAVES in self.sizes, Cost.NODES in self.sizes
        most_leaves, most_nodes = self.sizes.get(Cost.LEAVES, 0), self.sizes.get(Cost.NODES, 0)
        best: dict[tuple[int, int], Pruned] = {}
        for tree in trees:
            size = leaves, nodes = tree.leaves * by_leaves, tree.nodes * by_nodes
            if leaves <= most_leaves and nodes <= most_nodes:
                rival = best.setdefault(size, tree)
                if rival is not tree and self._rank(tree) < self._rank(rival):
                    best[size] = tree
        return list(best.values())

    def _rank(self, tree: Pruned) -> tuple[Exact, int]:
        return tree.errors + self.price * tree.leaves, tree.nodes


def _joined(tree: Pruned, part: Pruned) -> Pruned:
    errors, leaves, nodes, bud, split, parts = tree
    return Pruned(
        errors + part.errors, leaves + part.leaves, nodes + part.nodes, bud, split, (*parts, part)
    )
