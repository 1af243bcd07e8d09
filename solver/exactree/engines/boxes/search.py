"""One search of a listing, with the sample and the witnesses that it has gathered."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from exactree.engines.box_pool import LANES, blank_pool, blank_vectors, padded_count
from exactree.engines.boxes import kernels
from exactree.engines.boxes.state import (
    ABORTED,
    EFFORT,
    LEAF,
    NONE,
    PLANNED,
    ROOT_DEPTH,
    SAMPLED,
    WIDTH,
    DepthState,
)
from exactree.engines.even_cuts import coded_rows
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.kernels import Integers
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Tree, TreeBuilder

# A larger pool takes longer to go through than its older witnesses save.
MOST_SLOTS = 2048
FEWEST_LEVELS, SPARE_LEVELS = 10, 4
# A row's share of the plan, and of the arrays that have an entry for each row.
BYTES_PER_ROW = 100


class DepthOutcome(NamedTuple):
    #: No tree that the search looks at is shallower.
    depth: int
    tree: Tree | None = None
    is_out_of_effort: bool = False


def bytes_needed(listing: Listing, levels: int = FEWEST_LEVELS, slots: int = LANES) -> int:
    padded = padded_count(len(listing.features))
    rows = len(listing) * (BYTES_PER_ROW + 8 * levels + 8 * len(listing.features))
    return rows + 16 * padded * (slots + 2) * levels + 8 * LANES * len(listing.choices)


@dataclass
class DepthSearch:
    """`DepthState` explains the flags and the shares."""

    listing: Listing
    memory: int
    seed: int
    stop: Integers
    is_over: Integers = field(default_factory=lambda: np.zeros(1, np.int64))
    share: int = 0
    shares: int = 1
    #: With a width, a large node tries only so many features, and a failure proves nothing.
    width: int = NONE
    _state: DepthState | None = None

    def attempt(self, least_depth: int, most_depth: int, effort: float) -> DepthOutcome:
        """Tries these depths in turn. It may end before the last, and may raise `OutOfRoom`."""
        if self._state is None or least_depth >= len(self._state.frames):
            self._state = None  # Frees the old arrays first.
            self._state = self._new_state(max(FEWEST_LEVELS, least_depth + SPARE_LEVELS))
        state = self._state
        most_depth = min(most_depth, len(state.frames) - 1)
        state.control[EFFORT], state.control[WIDTH] = effort, self.width
        found = kernels.attempt(state, least_depth, most_depth)
        if found == NONE:
            return DepthOutcome(most_depth + 1)
        if found == ABORTED:  # The kernel has refuted every depth before the one it was at.
            return DepthOutcome(int(state.control[ROOT_DEPTH]), is_out_of_effort=True)
        tree = _planned_tree(self.listing, state.plan[: state.control[PLANNED]].tolist())
        return DepthOutcome(int(state.control[ROOT_DEPTH]), tree)

    def widen(self) -> None:
        """Forgets the witnesses that may owe to the old width."""
        assert self._state
        self.width *= 2
        self._state.pool.cursors[kernels.LARGE_DEPTH :] = 0

    @property
    def sample(self) -> Rows:
        """The rows of the listing that have joined the sample."""
        assert self._state
        return np.sort(self._order()[self._state.is_sampled > 0])

    def _order(self) -> Rows:
        """A listing is sorted, and the first conflicts that a scan meets should lie anywhere."""
        return np.random.default_rng(self.seed).permutation(len(self.listing))

    def _new_state(self, levels: int) -> DepthState:
        listing, slots = self.listing, MOST_SLOTS
        while bytes_needed(listing, levels, slots) > self.memory:
            if (slots := slots // 2) < LANES:
                raise OutOfRoom
        count, features = listing.codes.shape
        padded, order = padded_count(features), self._order()
        codes, labels = listing.codes.take(order, axis=0), listing.labels[order]
        sizes, intervals = np.zeros((2, padded), np.int32)
        sizes[:features] = [feature.size for feature in listing.features]
        intervals[:features] = [feature.intervals for feature in listing.features]
        whole = np.zeros(2 * padded, np.int32)
        whole[padded:] = np.where(intervals, intervals, sizes) - 1
        rows = np.empty((levels, count), np.int32)
        rows[0] = np.arange(count)
        return DepthState(
            padded,
            coded_rows(codes, labels, len(listing.choices), stride=features),
            sizes,
            intervals,
            rows,
            sample=np.empty((levels, count), np.int32),
            is_sampled=np.zeros(count, np.int32),
            frames=np.zeros((levels, SAMPLED + 1), np.int64),
            open=blank_vectors(levels, 2 * padded),
            witnesses=blank_vectors(levels, 2 * padded),
            whole=whole,
            spare=blank_vectors(1, 2 * padded)[0],
            pool=blank_pool(features, levels, slots),
            even_cuts=blank_vectors(levels, 2 * padded),
            firsts=np.empty((sizes - intervals).max() + kernels.SIDES + LANES, np.int32),
            plan=np.empty((2 * count, 4), np.int64),
            control=np.zeros(ROOT_DEPTH + 1, np.int64),
            share=self.share,
            shares=self.shares,
            stop=self.stop,
            is_over=self.is_over,
        )


def _planned_tree(listing: Listing, plan: list[list[int]]) -> Tree:
    builder = TreeBuilder(listing.features)
    children: list[list[tuple[int, int]]] = [[] for _ in plan]
    for at in reversed(range(len(plan))):
        parent, branch, index, cut_or_label = plan[at]
        if index == LEAF:
            node = builder.leaf(listing.choices[cut_or_label][0])
        else:
            feature = listing.features[index]
            tests, skipped = feature.tests(cut_or_label), 0 if feature.is_number else kernels.SIDES
            edges = [(tests[taken - skipped], to) for taken, to in sorted(children[at])]
            node = builder.ask(feature.name, edges)
        if at:
            children[parent].append((branch, node))
    return builder.tree(node)
