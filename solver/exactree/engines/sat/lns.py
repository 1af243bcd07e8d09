"""Large neighbourhood search: improves a large tree piece by piece.

A subtree that uses few questions is solved anew with those and a few random others, which leaves
few enough places for an exact model. When that stops paying, larger subtrees are taken.
"""

from functools import reduce
from itertools import islice
from operator import or_
from random import Random
from typing import NamedTuple

from exactree.engines.sat.backends import Backend
from exactree.engines.sat.tree_models import Caps, PlaceModel
from exactree.runtime.budget import Work
from exactree.runtime.run import Run
from exactree_models.bitmasks import members
from exactree_models.costs import Cost
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import PathPlan, Plan, RowSets, Split
from exactree_models.listing import Path

# A neighbourhood's width is how many questions it may use.
LEAST_WIDTH = 4
# From this width on a piece takes longer than checking the whole tree, so each gain is offered.
SLOW_WIDTH = 10
FRUITLESS_SWEEPS = 4
EFFORT_PER_NODE = 1e-4


class _Subtree(NamedTuple):
    depth: int
    nodes: int
    leaves: int
    #: A bit for each question that it asks.
    questions: int
    children: tuple[Path, ...]

    @property
    def costs(self) -> dict[Cost, int]:
        return {Cost.DEPTH: self.depth, Cost.NODES: self.nodes, Cost.LEAVES: self.leaves}


_SETTLED = _Subtree(0, 1, 1, 0, ())


def improve(sets: RowSets, plan: PathPlan, caps: Caps, run: Run, backend: Backend) -> Work[None]:
    """While the tree breaks a cap, that cost is the one to lower."""
    random, fruitless, width = Random(run.settings.seed), 0, LEAST_WIDTH
    while width <= len(sets.splits):
        subtrees = _measure(sets, plan)
        plan = {path: plan[path] for path, subtree in subtrees.items() if subtree.children}
        yield len(subtrees) * EFFORT_PER_NODE
        whole = subtrees[()].costs
        cost = next((cost for cost in caps if whole[cost] > caps[cost]), run.goal.cost)
        depth = whole[cost] - 1 if cost is Cost.DEPTH else caps.get(Cost.DEPTH)
        fruitless += 1
        waiting: list[Path] = [()]
        for path in waiting:
            if (subtree := subtrees[path]).questions.bit_count() > width * 3 // 4:
                waiting += subtree.children
                continue
            costs = subtree.costs
            allowed = None if depth is None else max(depth - len(path), 0)
            if (cost is Cost.DEPTH and costs[cost] <= (allowed or 0)) or costs[Cost.DEPTH] < 2:
                continue
            rows = sets.rows_at(path)
            splits = _neighbourhood(sets, rows, members(subtree.questions), width, random)
            places = yield from backend.explore(Places(sets, allowed, part=(rows, splits)))
            no_worse = {capped: costs[capped] - (capped is cost) for capped in (*caps, cost)}
            if better := (yield from _better(places, cost, no_worse, backend)):
                plan |= sets.by_path(better, path)
                fruitless = 0
                if width >= SLOW_WIDTH:
                    run.offer(sets.grown(plan))
        if not fruitless:
            run.offer(sets.grown(plan))
        elif fruitless == FRUITLESS_SWEEPS:
            fruitless, width = 0, width + 1


def _neighbourhood(
    sets: RowSets, rows: int, used: list[int], width: int, random: Random
) -> list[Split]:
    """The questions in use, and random others that split the rows."""
    others = (
        split
        for split in random.sample(sets.splits, len(sets.splits))
        if split.question not in used and len(sets.children(rows, split.question)) > 1
    )
    return [*map(sets.split, used), *islice(others, width - len(used))]


def _better(places: Places, cost: Cost, caps: Caps, backend: Backend) -> Work[Plan | None]:
    model = PlaceModel(places, caps, backend)
    if cost is Cost.DEPTH:
        return (yield from model.decide())
    plans: list[Plan] = []
    yield from model.minimize(cost, plans.append, lambda _: None)
    return plans[-1] if plans else None


def _measure(sets: RowSets, plan: PathPlan) -> dict[Path, _Subtree]:
    below: dict[Path, tuple[Path, ...]] = {}
    waiting: list[tuple[int, Path]] = [(sets.everything, ())]
    while waiting:  # Depth first, so that few sets of rows are held at once.
        rows, path = waiting.pop()
        branches = [] if sets.is_settled(rows) else sets.branches(rows, path, plan[path])
        below[path] = tuple(child for _, child in branches)
        waiting += branches
    subtrees: dict[Path, _Subtree] = {}
    for path, children in reversed(below.items()):
        if not (parts := [subtrees[child] for child in children]):
            subtrees[path] = _SETTLED
            continue
        subtrees[path] = _Subtree(
            1 + max(part.depth for part in parts),
            1 + sum(part.nodes for part in parts),
            sum(part.leaves for part in parts),
            reduce(or_, (part.questions for part in parts), 1 << plan[path]),
            children,
        )
    return subtrees
