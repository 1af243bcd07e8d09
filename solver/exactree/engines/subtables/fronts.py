"""The front of a graph of subtables for any list of costs, and the tree behind each point.

As an engine it takes any cost under any caps, by the least point of the front of all those costs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from exactree.engines.preparations import without_needless_questions
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables, bytes_in, enlarged
from exactree.engines.subtables.layout import ERRORS, ROOT
from exactree.engines.subtables.sweep import (
    DONE,
    EDGES,
    IDEAL,
    POINTS,
    POINTS_FULL,
    QUEUED,
    REASON,
    SCRATCH_FULL,
    SubtableFronts,
    SweepQueue,
    SweepScratch,
    sweep,
)
from exactree.runtime.budget import within_memory
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing
from exactree_models.packed import Packed
from exactree_models.tree import Tree
from exactree_models.values import Exact

FIRST_SCRATCH = 2**8


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.is_ordinary


def run(listing: Listing, run: Run) -> None:
    with within_memory(run.deadline):
        search(listing, run)


def search(listing: Listing, run: Run, most_subtables: int = MOST_SUBTABLES) -> None:
    """Finishes the run, or raises `OutOfRoom`."""
    goal, caps = run.goal, dict(run.goal.caps)
    if run.upper is not None:
        caps[goal.cost] = run.upper
    costs = [goal.cost, *sorted(goal.costs - {goal.cost})]
    for front in rising_fronts(listing, costs, caps, run, most_subtables):
        if not front.points:
            run.refute()  # Even with each open subtable at its least, every tree breaks a cap.
            return
        run.prove(front.points[0][0])  # The points rise on the first axis, and no tree beats one.
        if not run.finished and (tree := front.tree(0)):
            run.offer(tree)
        if run.finished:
            return
        del front  # The graph is about to need its memory.


def rising_fronts(
    listing: Listing,
    costs: Sequence[Cost],
    caps: Mapping[Cost, Exact],
    run: Run,
    most_subtables: int = MOST_SUBTABLES,
) -> Iterator["RootFront"]:
    """The front over ever more subtables. The last is exact, or else `OutOfRoom` follows it.

    The run's goal says what may be a leaf. Each of the `caps` is on one of the `costs`.
    """
    scale = CostScale(listing, costs, caps, run.goal.leaf_rules.price)
    subtables = Subtables(
        listing,
        run.deadline,
        run.settings.memory_bytes,
        priced=any(scale.axes.priced),
        goal=replace(run.goal, caps=caps),
        counts_errors=any(scale.axes.error),
    )
    for _ in subtables.rounds(most_subtables):
        yield RootFront(subtables, scale)


class RootFront:
    """The root's front, given the subtables listed so far. No tree beats one of its `points`."""

    def __init__(self, subtables: Subtables, scale: CostScale) -> None:
        self.subtables, self._axes = subtables, scale.axes
        count, axes = len(subtables), len(scale.units)
        self.subtables.require_room(8 * count * (3 + 3 * axes))
        self._fronts = SubtableFronts(
            np.empty((count, IDEAL + axes), np.int64), np.empty((count * 5 // 4, axes), np.int64)
        )
        self._scratch = self._new_scratch(FIRST_SCRATCH)
        self._sweep(_queue(subtables.children_first(), count, traced=0))
        places = range(*self._fronts.summary[ROOT, :IDEAL])
        found = {scale.exact(self._fronts.points[at].tolist()): at for at in places}
        #: Sorted, since the sweep leaves points that tie on the first axis in any order.
        self.points = sorted(found)
        self._root_points = [found[point] for point in self.points]

    @property
    def nbytes(self) -> int:
        return bytes_in(self._fronts, self._scratch)

    def of(self, subtable: int) -> list[list[int]]:
        """Any subtable's front, in the whole numbers of its `CostScale`."""
        start, end = self._fronts.summary[subtable, :IDEAL].tolist()
        points: list[list[int]] = self._fronts.points[start:end].tolist()
        return points

    def tree(self, index: int) -> Tree | None:
        """A tree with the costs `points[index]`, or None if it would reach an open subtable."""
        subtables = self.subtables
        rows = len(subtables.listing) * (1 + subtables.awaited)
        if (leaf := subtables.lone_leaf()) and self._is_the_leaf(self._root_points[index]):
            return leaf
        work = _queue(np.full(rows, ROOT), 1, traced=rows)
        work.points[0] = self._root_points[index]
        self._sweep(work)
        queries, edges = work.state[DONE], work.state[EDGES]
        if subtables.is_open(work.subtables[:queries]).any():
            return None
        packed = Packed.of_questions(work.end[:queries], work.literal[:edges], work.to[:edges])
        tree = subtables.tree(packed)
        return without_needless_questions(tree) if subtables.awaited else tree

    def _is_the_leaf(self, point: int) -> bool:
        """Whether a point has the costs of the root as a leaf."""
        errors = self.subtables.graph.own_leaf[ROOT, ERRORS] if any(self._axes.error) else 0
        own = np.add(self._axes.leaf, np.multiply(self._axes.error, errors))
        return np.array_equal(own, self._fronts.points[point])

    def _sweep(self, work: SweepQueue) -> None:
        subtables = self.subtables
        while True:
            subtables.deadline.check()
            arrays = subtables.literals, subtables.graph, self._axes, self._fronts, self._scratch
            sweep(*arrays, work, subtables.deadline.flag)
            if work.state[DONE] == work.state[QUEUED]:
                return
            if work.state[REASON] == POINTS_FULL:
                points = self._fronts.points
                length = len(points) * 3 // 2 + FIRST_SCRATCH
                held = bytes_in(work, self._fronts, self._scratch)
                self.subtables.require_room(held + points[0].nbytes * length)
                points = enlarged(points, work.state[POINTS], length)
                self._fronts = self._fronts._replace(points=points)
            elif work.state[REASON] == SCRATCH_FULL:
                self.subtables.require_room(
                    bytes_in(work, self._fronts) + 4 * bytes_in(self._scratch)
                )
                self._scratch = self._new_scratch(4 * len(self._scratch.steps))

    def _new_scratch(self, length: int) -> SweepScratch:
        axes = len(self._axes.cap)
        return SweepScratch(
            front=np.empty((length, axes + 1), np.int64),
            partial=np.empty((2, length, axes + 1), np.int64),
            steps=np.empty((length, 3), np.int64),
            point=np.empty(axes + 1, np.int64),
            charge=np.empty(axes, np.int64),
        )


def _queue(subtables: Integers, queued: int, traced: int) -> SweepQueue:
    """A queue with room to trace a tree over so many rows."""
    state = np.zeros(REASON + 1, np.int64)
    state[QUEUED] = queued
    per_query = np.empty((2, traced), np.int64)
    per_edge = np.empty((2, 2 * traced), np.int32)
    return SweepQueue(subtables, state, *per_query, *per_edge)
