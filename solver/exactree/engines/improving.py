"""Improves a large tree piece by piece.

A subtree that uses few questions is solved anew with those and a few random others, which leaves
few enough places for an exact model. When that stops paying, larger subtrees are taken.
"""

from itertools import islice
from random import Random
from typing import NamedTuple

from exactree.engines.deciding import ByPlaces, Caps
from exactree.engines.turns import Work, Workshop
from exactree.run import Run
from exactree_models.costs import Cost
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets

FIRST_WIDTH = 4
# From this width on a piece takes longer than checking the whole tree, so each gain is offered.
SLOW_WIDTH = 10
FRUITLESS_SWEEPS = 4
EFFORT_PER_NODE = 1e-4


class _Subtree(NamedTuple):
    costs: dict[Cost, int]
    questions: frozenset[int]
    children: list[int]


_LEAF = _Subtree({Cost.DEPTH: 0, Cost.NODES: 1, Cost.LEAVES: 1}, frozenset(), [])


def improve(sets: RowSets, plan: Plan, caps: Caps, run: Run, shop: Workshop) -> Work[None]:
    """While the tree breaks a cap, that cost is the one to lower."""
    random, fruitless, width = Random(run.settings.seed), 0, FIRST_WIDTH
    while width <= len(sets.splits):
        subtrees = _measure(sets, plan)
        plan = {rows: plan[rows] for rows, subtree in subtrees.items() if subtree.children}
        yield len(subtrees) * EFFORT_PER_NODE
        whole = subtrees[sets.everything].costs
        cost = next((cost for cost in caps if whole[cost] > caps[cost]), run.goal.cost)
        depth = whole[cost] - 1 if cost is Cost.DEPTH else caps.get(Cost.DEPTH)
        fruitless += 1
        waiting = [(sets.everything, 0)]
        for rows, level in waiting:
            costs, used, children = subtrees[rows]
            if len(used) > width * 3 // 4:
                waiting += [(child, level + 1) for child in children]
                continue
            allowed = None if depth is None else max(depth - level, 0)
            if (cost is Cost.DEPTH and costs[cost] <= (allowed or 0)) or costs[Cost.DEPTH] < 2:
                continue
            others = random.sample(sets.splits, len(sets.splits))
            useful = (
                s
                for s in others
                if s.question not in used and len(sets.children(rows, s.question)) > 1
            )
            splits = [*map(sets.split, sorted(used)), *islice(useful, width - len(used))]
            places = yield from shop.explore(Places(sets, allowed, part=(rows, splits)))
            no_worse = {capped: costs[capped] - (capped is cost) for capped in (*caps, cost)}
            if better := (yield from _better(places, cost, no_worse, shop)):
                plan |= better
                fruitless = 0
                if width >= SLOW_WIDTH:
                    run.offer(sets.tree(plan))
        if not fruitless:
            run.offer(sets.tree(plan))
        elif fruitless == FRUITLESS_SWEEPS:
            fruitless, width = 0, width + 1


def _better(places: Places, cost: Cost, caps: Caps, shop: Workshop) -> Work[Plan | None]:
    model = ByPlaces(places, caps, shop)
    if cost is Cost.DEPTH:
        return (yield from model.decide())
    plans: list[Plan] = []
    yield from model.minimize(cost, plans.append, lambda _: None)
    return plans[-1] if plans else None


def _measure(sets: RowSets, plan: Plan) -> dict[int, _Subtree]:
    order, below = [sets.everything], {}
    for rows in order:
        below[rows] = [] if sets.is_settled(rows) else sets.children(rows, plan[rows])
        order += below[rows]
    subtrees: dict[int, _Subtree] = {}
    for rows in reversed(order):
        parts = [subtrees[child] for child in below[rows]]
        if not parts:
            subtrees[rows] = _LEAF
            continue
        costs = {
            Cost.DEPTH: 1 + max(part.costs[Cost.DEPTH] for part in parts),
            Cost.NODES: 1 + sum(part.costs[Cost.NODES] for part in parts),
            Cost.LEAVES: sum(part.costs[Cost.LEAVES] for part in parts),
        }
        questions = frozenset({plan[rows]}).union(*(part.questions for part in parts))
        subtrees[rows] = _Subtree(costs, questions, below[rows])
    return subtrees
